package run

import (
	"errors"
	"time"

	"wireproof/internal/control"
	"wireproof/internal/datagram"
	"wireproof/internal/hint"
	"wireproof/internal/payload"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// newDatagrams joins this end's datagrams to the run's payload, faults and capture.
func (r *run) newDatagrams(s setup) *datagram.End {
	test := r.Test
	end := &datagram.End{
		Test: test, Outward: r.outward(), Port: s.port, Payloads: r.source.forDatagrams,
		AwaitBegin: func() bool { return r.state.await(r.state.begun) }, Failed: r.state.stop,
		Lifetime: r.state.stopping, TimeLeft: func() time.Duration { return datagram.Forever },
		Base: datagram.Config{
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
		return payload.NewGenerator(s.test.Pattern, s.test.Seed, datagram.Largest, s.addresses), nil
	} else if payloads := s.payloads(); payloads != nil {
		return payloads, nil
	}
	return nil, errNoFile
}

// openDatagrams takes the place of the data connections under -u.
func (c *client) openDatagrams() error {
	flows := control.Flows{Parallel: c.Test.Parallel, Directions: c.Test.Directions()}
	err := c.flows.Open(c.state.stopping, flows, c.job.ports())
	if _, tooLong := errors.AsType[*datagram.TooLongError](err); tooLong {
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
	blocked := errors.Is(err, datagram.ErrBlocked)
	if blocked {
		c.state.note(say.OpenUDP(int(c.flows.Remote.Port()), c.hosts.peer.Host.Node))
	}
	return blocked
}
