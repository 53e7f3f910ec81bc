// Package fleet starts wireproof on other hosts over ssh, and has it leave with
// the command. Requests and evidence travel over ssh; the nodes dial each other
// for the test itself. A Runner runs jobs at whichever host dials, which may be this one.
package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// fleet is the nodes of one command.
type fleet struct {
	end        run.End
	port       int
	hosts      []*host
	client     *client
	programs   *programs
	addressing addressing
}

const (
	// loginsAtOnce keeps logins from timing out while they wait for the processor or for ssh-agent.
	loginsAtOnce = 32
	// descriptorsEach are one ssh's three pipes and its process.
	descriptorsEach = 4
	// leastConnectTime is for a jump host or a tunnel, which take longer than a receiver to answer.
	leastConnectTime = 10 * time.Second
	leastSilence     = 5 * time.Second
)

func newFleet(end run.End, o Options, test settings.Test, destinations []string) (f *fleet, err error) {
	const spare = 64 + 4*loginsAtOnce
	if need, limit := descriptorsEach*len(destinations)+spare, transport.DescriptorLimit(); need > limit {
		err := fmt.Errorf("%d hosts need %d file descriptors, and the limit is %d", len(destinations), need, limit)
		return nil, hint.With(err, "raise 'ulimit -n'")
	}
	end.Token = session.NewToken()
	f = &fleet{end: end, port: o.Port, addressing: addressing{family: test.Family()}, client: &client{
		line: o.line(), terminal: o.Terminal,
		connectTime: max(leastConnectTime, test.ConnectTimeout.Std()),
		silence:     max(leastSilence, test.StallTimeout.Std()),
	}}
	for _, text := range destinations {
		if err := CheckDestination(text); err != nil {
			return nil, err
		}
		f.hosts = append(f.hosts, &host{destination: destination(text)})
	}
	f.addressing.networks, err = o.networks()
	if err != nil {
		return nil, err
	}
	f.programs, err = findPrograms(o.Binaries)
	return f, err
}

// start brings up every host, or gives it its failure.
func (f *fleet) start(ctx context.Context, adjust func(*host, *setup)) {
	f.end.Events.Emit(event.Stamp(&event.Notice{Message: startingOverSSH(len(f.hosts), f.hosts[0].String())}))
	eachWorking(f.hosts, func(h *host) {
		s := setup{Token: f.end.Token, Name: h.name(), Listen: true, Port: f.port}
		adjust(h, &s)
		switch err := f.startOne(ctx, h, s); {
		case ctx.Err() != nil:
			h.failure = fmt.Errorf("stopped while starting on %s", h)
		case isUnreachable(err):
			h.failure = transport.Mark(fmt.Errorf("cannot reach %s: %w", h, err), transport.ErrUnreachable)
		case err != nil:
			h.failure = fmt.Errorf("cannot start on %s: %w", h, err)
		}
	})
}

// eachWorking visits the hosts that have not failed, several at once.
func eachWorking(hosts []*host, visit func(*host)) {
	var visits errgroup.Group
	visits.SetLimit(loginsAtOnce)
	for _, h := range hosts {
		if h.failure == nil {
			visits.Go(func() error {
				visit(h)
				return nil
			})
		}
	}
	_ = visits.Wait()
}

func (f *fleet) startOne(ctx context.Context, h *host, s setup) error {
	answer, err := f.client.login(ctx, h)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = h.shell.Reset() })()
	err = h.shell.start(answer, f.programs, f.client.silence)
	if err == nil {
		err = h.setUp(s, f.client.silence)
	}
	if err != nil {
		_ = h.shell.Close()
		return h.shell.Quote(err)
	}
	return nil
}

// address chooses where each receiver is dialled: from here, or by the other nodes.
func (f *fleet) address(ctx context.Context, receivers []*host, fromHere bool) {
	if fromHere {
		f.addressing.add(thisMachine())
	}
	for _, h := range f.hosts {
		if h.failure == nil {
			f.addressing.add(h.ready.Machine)
		}
	}
	eachWorking(receivers, func(h *host) { f.addressOne(ctx, h, fromHere) })
}

// addressOne prefers, from here, the address that ssh reached: a cloud VM knows only its private one.
func (f *fleet) addressOne(ctx context.Context, h *host, fromHere bool) {
	addresses := f.addressing.own(h.ready)
	if fromHere {
		addresses = append(f.client.outside(ctx, h.destination), addresses...)
	} else if _, err := f.addressing.choose(addresses); err != nil {
		addresses = append(addresses, f.client.outside(ctx, h.destination)...)
	}
	chosen, err := f.addressing.choose(unique(addresses))
	if err != nil {
		h.failure = fmt.Errorf("cannot test %s: %w", h, err)
		return
	}
	h.address = netip.AddrPortFrom(chosen, uint16(h.ready.Port)).String()
}

func unique(addresses []netip.Addr) (once []netip.Addr) {
	for _, address := range addresses {
		if !slices.Contains(once, address) {
			once = append(once, address)
		}
	}
	return once
}

func (f *fleet) close() {
	var closing sync.WaitGroup
	for _, h := range f.hosts {
		closing.Go(h.close)
	}
	closing.Wait()
}

// startingOverSSH tells of the wait before a test, given the first of the hosts.
func startingOverSSH(hosts int, first string) string {
	if hosts == 1 {
		return fmt.Sprintf("starting wireproof on %s over ssh", first)
	}
	return fmt.Sprintf("starting wireproof on %d hosts over ssh", hosts)
}
