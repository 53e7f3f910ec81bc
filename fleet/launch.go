// Package fleet starts wireproof on other hosts, over ssh or in pods, and has it leave with
// the command. Requests and evidence travel over the login; the nodes dial each other
// for the test itself. A Runner runs jobs at whichever host dials, which may be this one.
package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/run"
)

// fleet is the nodes of one command.
type fleet struct {
	end        run.End
	test       settings.Test
	options    Options
	hosts      []*host
	launcher   launcher
	relays     relays
	programs   *programs
	addressing addressing
}

// launcher is all that differs between ssh and kubectl.
type launcher interface {
	// prepare makes the hosts ready for a login, or gives them their failure.
	prepare(context.Context, []*host) error
	// login gives a host its shell.
	login(context.Context, *host) (greeting, error)
	// outside lists a host's addresses that may not be its own.
	outside(context.Context, destination) []netip.Addr
	// close removes what prepare made.
	close(event.Sink)
}

// timeouts are those of a login: connectTime bounds its dial, and silence each later wait.
type timeouts struct{ connectTime, silence time.Duration }

func timeoutsOf(test settings.Test) timeouts {
	// A jump host or a tunnel takes longer than a receiver to answer.
	const leastConnectTime, leastSilence = 10 * time.Second, 5 * time.Second
	return timeouts{max(leastConnectTime, test.ConnectTimeout.Std()), max(leastSilence, test.StallTimeout.Std())}
}

const (
	// loginsAtOnce keeps logins from timing out while they wait for the processor or for ssh-agent.
	loginsAtOnce = 32
	// descriptorsEach are one login's three pipes and its process.
	descriptorsEach = 4
)

func newFleet(end run.End, o Options, test settings.Test, destinations []string) (f *fleet, err error) {
	end.Token = session.NewToken()
	f = &fleet{end: end, test: test, options: o, addressing: addressing{family: test.Family()}}
	if o.InKube() {
		f.launcher, f.relays.limit = newPods(o, test), directPods
	} else {
		f.launcher, f.relays.limit = newClient(o, test), len(destinations)
	}
	const spare = 64 + 4*loginsAtOnce
	if need, limit := descriptorsEach*f.relays.limit+spare, transport.DescriptorLimit(); need > limit {
		err := fmt.Errorf("%d hosts need %d file descriptors, and the limit is %d", len(destinations), need, limit)
		return nil, hint.With(err, "raise 'ulimit -n'")
	}
	for _, text := range destinations {
		if err := o.CheckHost(text); err != nil {
			return nil, err
		}
		f.hosts = append(f.hosts, &host{destination: destination(text), preferred: destination(text).typed()})
	}
	f.addressing.networks, err = o.networks()
	if err != nil {
		return nil, err
	}
	f.programs, err = findPrograms(o.Binaries)
	return f, err
}

// start brings up every host, or gives it its failure. An error is no one host's.
func (f *fleet) start(ctx context.Context, adjust func(*host, *setup)) error {
	where := f.hosts[0].String()
	if len(f.hosts) > 1 {
		where = phrase.Counted(len(f.hosts), "host")
	}
	f.end.Events.Emit(event.Stamp(&event.Notice{
		Message: "starting wireproof on " + where + " over " + f.options.program(),
	}))
	if err := f.launcher.prepare(ctx, f.hosts); err != nil {
		return err
	}
	eachWorking(f.hosts, func(h *host) {
		s := setup{Token: f.end.Token, Name: h.name(), Labels: h.labels, Listen: true, Port: f.options.Port}
		adjust(h, &s)
		if err := f.startOne(ctx, h, s); ctx.Err() != nil {
			h.failure = fmt.Errorf("stopped while starting on %s", h)
		} else if err != nil {
			h.fail(err)
		}
	})
	return nil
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
	answer, err := f.launcher.login(ctx, h)
	if err != nil {
		return err
	}
	shell, silence := h.shell, timeoutsOf(f.test).silence
	defer context.AfterFunc(ctx, func() { _ = shell.Reset() })()
	err = shell.start(answer, f.programs, f.options.Sudo, silence)
	if err == nil {
		err = h.setUp(s, f.options.program(), silence)
	}
	if err == nil {
		err = f.handOver(ctx, h)
	}
	if isUnreachable(err) {
		_ = h.shell.Reset()
	}
	if err != nil {
		_ = h.shell.Close()
		return h.shell.Quote(err)
	}
	return nil
}

func (f *fleet) close() {
	var closing sync.WaitGroup
	for _, h := range f.hosts {
		closing.Go(h.close)
	}
	closing.Wait()
	f.launcher.close(f.end.Events)
}
