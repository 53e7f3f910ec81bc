// Package fleet starts wireproof on other hosts over ssh, and has it leave with
// the command. Requests and evidence travel over ssh; the nodes dial each other
// for the test itself. A Runner runs jobs at whichever host dials, which may be this one.
package fleet

import (
	"context"
	"fmt"
	"sync"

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
	port       int
	sudo       bool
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
)

func newFleet(end run.End, o Options, test settings.Test, destinations []string) (f *fleet, err error) {
	const spare = 64 + 4*loginsAtOnce
	if need, limit := descriptorsEach*len(destinations)+spare, transport.DescriptorLimit(); need > limit {
		err := fmt.Errorf("%d hosts need %d file descriptors, and the limit is %d", len(destinations), need, limit)
		return nil, hint.With(err, "raise 'ulimit -n'")
	}
	end.Token = session.NewToken()
	f = &fleet{
		end: end, port: o.Port, sudo: o.Sudo, addressing: addressing{family: test.Family()}, client: newClient(o, test),
	}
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
	where := f.hosts[0].String()
	if len(f.hosts) > 1 {
		where = phrase.Counted(len(f.hosts), "host")
	}
	f.end.Events.Emit(event.Stamp(&event.Notice{Message: "starting wireproof on " + where + " over ssh"}))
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
	err = h.shell.start(answer, f.programs, f.sudo, f.client.silence)
	if err == nil {
		err = h.setUp(s, f.client.silence)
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
}
