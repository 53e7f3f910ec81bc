// Package run is one test, for either end.
//
// A run is one control channel and many data streams, all opened by the client.
// Each stream carries data one way and has one goroutine at each end. The ends
// differ only in who dials (client.go, server.go), and share the rest.
// docs/architecture.md follows a frame through it.
package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/receiver/recording"
	"wireproof/run/udp"
)

// End is what one process brings to its runs.
type End struct {
	Name   string
	Labels event.Labels
	Token  session.Token
	// Events is called from many goroutines.
	Events event.Sink
	Dumps  evidence.Store
}

// run is one end of a test. It only joins its parts, each of which owns its state.
type run struct {
	control.Open
	role       event.Role
	events     event.Sink
	channel    *control.Channel
	hosts      *hosts
	state      *state
	streams    *streams
	source     *source
	faults     *evidence.Pipeline
	recording  *recording.Recording
	badRecords *evidence.BadRecords
	datagrams  *udp.End
	// resend has a retry stream opened and run to its end.
	resend     func(control.Plan) error
	background sync.WaitGroup
}

// setup is what the two ends know once the listener has accepted.
type setup struct {
	End
	open    control.Open
	role    event.Role
	conn    *session.Conn
	channel *control.Channel
	secret  uint64
	hosts   *hosts
	maxTime settings.Duration
	// Only the dialler has these, and only the listener a port.
	file   []byte
	inject udp.Injector
	port   *udp.Port
}

func newRun(s setup) *run {
	r := &run{Open: s.open, role: s.role, channel: s.channel, hosts: s.hosts, state: newState()}
	r.events = event.SinkFunc(func(e event.Event) {
		e.Head().Run, e.Head().Parent = r.Run, r.Parent
		s.Events.Emit(event.Stamp(e))
	})
	r.badRecords = new(evidence.BadRecords)
	dialer, listener := inOrder(s.role, s.hosts.self, s.hosts.peer)
	r.source = newSource(s.open, s.file, dialer.Socket, listener.Socket)
	r.streams = newStreams(s.open, s.secret, r.outward(), s.conn.RoundTrip)
	r.recording = &recording.Recording{
		Asked: r.Test.Capture, Channel: r.channel, Self: r.hosts.self, Peer: r.hosts.peer,
		Note: r.state.note, Find: r.streams.tapOf,
	}
	r.streams.recording, r.datagrams = r.recording, r.newDatagrams(s)
	r.faults = evidence.NewPipeline(s.Dumps, r.events, s.open.Test.MaxDumps, r.forward)
	return r
}

// outward is the direction of what this end sends.
func (r *run) outward() event.Direction {
	if r.role == event.Dialer {
		return event.Forward
	}
	return event.Reverse
}

// start sets the run's own goroutines going. The end of ctx drains the run.
func (r *run) start(ctx context.Context) {
	r.captureIfAsked()
	r.channel.OnFault(r.reportControl)
	r.background.Go(r.listen)
	r.background.Go((&heartbeat{run: r}).beat)
	r.background.Go((&watchdog{run: r}).watch)
	r.background.Go(r.watchChecksums)
	r.background.Go((&intervals{run: r}).report)
	r.background.Go(func() {
		r.state.awaitStop(ctx)
		<-r.state.alive.Done()
		r.streams.resetAll()
	})
}

// begin starts the clock, once every connection is open.
func (r *run) begin() {
	_, listener := inOrder(r.role, r.hosts.self, r.hosts.peer)
	r.state.begin(func() { r.events.Emit(r.Start(r.role, listener.Host.Node)) })
}

// listen handles the peer's messages. The run dies with the channel.
func (r *run) listen() {
	defer r.state.die()
	control.Asking.Handle(r.channel, func(q control.Question) (*control.Answer, error) { return r.answer(&q), nil })
	control.PayloadFile.Handle(r.channel, r.FileSize, r.source.receiveFile)
	err := r.channel.ListenLegacy(r.handle)
	loss, lost := errors.AsType[*control.Loss](err)
	// Some proxies answer a half-close by closing both ways, and lose the
	// trailer. After the peer's last message, that is no loss.
	if (!lost || loss.BetweenFrames) && r.state.isOver() {
		return
	}
	if !lost {
		err = errors.New("it left before the run was over")
	}
	r.state.losePeer(Lost(r.hosts.peer.Host.Node, err))
}

func (r *run) handle(m *control.Legacy) {
	switch {
	case m.Status != nil:
		r.streams.advance(m.Status)
		r.state.hear(m.Status)
		if m.Status.Failure != "" {
			r.background.Go(r.channel.Close)
		}
	case m.Fault != nil:
		r.adopt(m.Fault)
	case r.role == event.Dialer: // the rest are for the listener
	case m.BadRecord != nil:
		r.adoptBadRecord(m.BadRecord)
	case m.Streams != nil:
		r.takeUp(m.Streams)
	case r.state.begun.isOpen(): // the rest come before the run begins
	case m.Begin:
		r.begin()
	}
}

// takeUp runs the data connections that the client has confirmed.
func (r *run) takeUp(plans []control.Plan) {
	for _, plan := range plans {
		s, err := r.streams.confirm(plan)
		if s != nil {
			go r.carry(s)
		}
		if err != nil {
			r.state.lose(err.Error())
		}
	}
}

// send gives the run up if a message cannot be sent, as the peer would never know of it.
func (r *run) send(m *control.Legacy) {
	if err := r.channel.Send(m); err != nil {
		r.state.lose(err.Error())
	}
}

// finalise waits for this end's streams and faults, and sends its final counts.
func (r *run) finalise() {
	r.streams.close()
	flows := r.datagrams.Close()
	if !r.Itemised || !r.Test.UDP {
		flows = nil
	}
	r.recording.Finish(r.counts())
	r.faults.Wait()
	counts, facts, results := r.counts(), r.facts(), slices.Concat(flows, r.streams.history().results)
	r.state.update(func(s *control.Status) { s.Counts, s.Final, s.Streams = counts, &facts, results })
	r.send(&control.Legacy{Status: new(r.status())})
}

// conclude ends the run, and gives its summary or why it could not be set up.
func (r *run) conclude() (*event.Summary, error) {
	r.awaitLastFaults()
	r.channel.Close()
	r.background.Wait()
	r.channel.Wait()
	r.faults.Wait()
	r.recording.Close()
	r.source.release()
	summary := r.summary()
	if err := r.state.failure(); err != nil && summary.Verdict != event.Corrupt {
		return nil, err
	}
	return summary, nil
}
