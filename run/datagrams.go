package run

import (
	"errors"
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/udp"
)

// newDatagrams joins this end's datagrams to the run's payload, faults and capture.
func (r *run) newDatagrams(s setup) *udp.End {
	test := r.Test
	end := &udp.End{
		Test: test, Outward: r.outward(), Port: s.port, Payloads: r.source.forDatagrams,
		AwaitBegin: func() bool { return r.state.await(r.state.begun) }, Failed: r.state.stop,
		Lifetime: r.state.stopping, TimeLeft: func() time.Duration { return udp.Forever },
		Base: udp.Config{
			Token: string(s.Token), Secret: s.secret, Inject: s.inject,
			Options: transport.Options{Bind: test.Bind, Device: test.BindDevice, Tuning: tuning(test)},
			Damaged: r.reportDatagram, Routed: r.recordDatagrams,
		},
	}
	if !test.UDP {
		// A follow-up shares -b with the streams. It may outlast them, but not --max-time.
		end.Lifetime, end.Base.Sending = r.state.alive, r.source.pacer.Charge
		if s.maxTime > 0 {
			end.TimeLeft = func() time.Duration { return s.maxTime.Std() - r.state.snapshot().elapsed() }
		}
	}
	return end
}

// forDatagrams differs from the streams' payloads, as a datagram's length is not -l's.
func (s *source) forDatagrams() (payload.Source, error) {
	if !s.test.UDP || s.test.PayloadFile == "" {
		return payload.NewGenerator(s.test.Pattern, s.test.Seed, udp.Largest, s.addresses), nil
	} else if payloads := s.payloads(); payloads != nil {
		return payloads, nil
	}
	return nil, errNoFile
}

// openDatagrams takes the place of the data connections under -u.
func (c *client) openDatagrams() error {
	flows := control.Flows{Parallel: c.Test.Parallel, Directions: c.Test.Directions()}
	err := c.flows.Open(c.state.stopping, flows, c.job.ports())
	if _, tooLong := errors.AsType[*udp.TooLongError](err); tooLong {
		return hint.With(err, "leave -l out to fill the MTU")
	} else if c.noteIfBlocked(err) {
		return transport.Mark(err, transport.ErrUnreachable)
	}
	return err
}

// carryDatagrams runs the flows of -u to their end.
func (c *client) carryDatagrams() {
	if err := c.flows.Send(); err != nil {
		c.noteIfBlocked(err)
		c.state.lose(err.Error())
	}
}

func (c *client) noteIfBlocked(err error) bool {
	blocked := errors.Is(err, udp.ErrBlocked)
	if blocked {
		c.state.note(openUDP(int(c.flows.Remote.Port()), c.hosts.peer.Host.Node))
	}
	return blocked
}

// openUDP notes how to let datagrams through.
func openUDP(port int, at event.Node) string {
	return fmt.Sprintf("TCP gets through, but -u also needs UDP port %d open to %s, and its answers let back. "+
		"Proxies, and some IPv6 firewalls, pass no datagram without a checksum.", port, at.Name)
}
