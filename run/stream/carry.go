package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/packet"
	"wireproof/internal/settings"
	"wireproof/internal/turn"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/sender"
)

const (
	// explainTime is how far the status that explains a reset may trail it.
	explainTime = 100 * time.Millisecond
	// inspectTimeout is short, as without an answer the view from the handshake will do.
	inspectTimeout = 2 * time.Second
	// maxBulkReaders is where transport.BulkReader stops paying: at 256 connections it is slower.
	maxBulkReaders = 32
)

// carry is a stream's goroutine, which sends or verifies it to its end.
func (c *Carrier) carry(s *stream) {
	defer c.retire(s)
	defer s.end(transport.Conn.Close)
	// Data may arrive before the word to begin does.
	if c.Watch != nil {
		s.beforeEnd(c.Watch(Connection{Conn: s.conn.Conn, Plan: s.Plan.Plan, Sockets: s.sockets(s.sending)}))
	}
	if !c.Run.AwaitBegin() {
		return
	}
	turn.Yield()
	lifetime := c.Run.Stopping
	if !s.isFirst() {
		lifetime = c.Run.Connected
	}
	ctx, cancel := context.WithCancel(lifetime)
	defer cancel()
	if s.Duration > 0 {
		defer time.AfterFunc(s.Duration, cancel).Stop()
	}
	work := c.receive
	if s.sending {
		work = c.send
	}
	if s.Wait > 0 && s.isFirst() && !s.sending {
		defer c.settle(s)
	}
	switch err := work(ctx, s); {
	case err == nil:
	case s.Wait > 0 && !errors.Is(err, sender.ErrStrayBytes):
		s.cutShort = !s.abandoned.Load()
		s.reset()
	case errors.Is(err, errTimedOut):
		c.abandon(s, timedOut)
	case !s.abandoned.Load() && s.sending && c.peerExplainsReset():
		s.reset()
	default:
		c.abandon(s, transport.Ending(err))
	}
}

// peerExplainsReset says whether the peer has a loss of its own, for which it gave a stream up.
func (c *Carrier) peerExplainsReset() bool {
	ctx, cancel := c.Run.Within(explainTime)
	defer cancel()
	return c.Run.Await(ctx, func(now core.Snapshot) bool { return now.Theirs.Stop && len(now.Theirs.Reasons) > 0 })
}

// abandon gives a stream up, and with it the run's chance to be intact.
func (c *Carrier) abandon(s *stream, ending string) {
	if !s.abandoned.Load() {
		c.Run.Lose(c.reason(s, ending))
	}
	s.reset()
}

func (c *Carrier) reason(s *stream, ending string) string {
	return fmt.Sprintf("connection %d at %s %s", s.ID.Connection, c.Run.Local.Node().Name, ending)
}

// retire moves the counts of a stream that has ended into the run's.
func (c *Carrier) retire(s *stream) {
	view := s.view()
	c.Recording.Remove(s.ID, s.tap)
	c.Run.AddSocket(view)
	if !s.sending && s.isFirst() {
		c.Run.AddFlow(core.FlowResult{
			Connection: s.ID.Connection, Direction: s.Direction, MSS: s.peerView.MSS, FlowLabel: s.peerLabel,
			SourcePort: event.SourcePort(s.Direction, s.peerView, view), BytesVerified: s.verified(),
			Lasted: time.Since(s.opened),
		})
	}
	c.streams.retire(s)
}

func (c *Carrier) send(ctx context.Context, s *stream) error {
	config, err := c.Run.Sending(s.Plan.Plan, c.formatOf(s.ID))
	if err != nil {
		return err
	}
	config.Window, config.AfterBatch = s.window, s.tap.KeepUp
	if test := &c.Run.Test; test.Bytes > 0 && s.isFirst() && !test.Shape.Churns() {
		config.Cede = func(left int64) int64 { return c.Run.Cede(c.Peer, s.Direction, left) }
	}
	if unsent := c.Run.Test.Unsent(); unsent > 0 {
		transport.LimitUnsent(s.conn.Conn, unsent)
	}
	if s.Shape == settings.AllShapes {
		turns := c.turnsOf(s)
		config.ShapeNow = func() settings.Shape { return turns.shapeAfter(s.sent.Payload.Load()) }
	}
	if err := c.beforeSending(ctx, s); err != nil {
		return err
	}
	s.sent.IdleSince(s.opened)
	trailer, err := sender.Send(ctx, s.conn.Conn, config, &s.sent)
	s.carried = s.sent.Payload.Load()
	if s.sent.Copied.Load() {
		c.Run.Note("The kernel at " + c.Run.Local.Node().Name + " copied some or all of what --write zerocopy " +
			"lent it, so this run may not have tested the zero-copy path.")
	}
	if !s.sent.Closed.Load() {
		return err
	}
	if err == nil {
		err = sender.AwaitClose(s.conn)
	}
	s.ending = &frame.Ending{Trailer: trailer, Normal: err == nil}
	if errors.Is(err, sender.ErrStrayBytes) {
		return err
	}
	// Every byte has left, so the receiver alone knows whether all arrived.
	return nil
}

func (c *Carrier) receive(ctx context.Context, s *stream) error {
	s.arriving = s.conn
	if c.Run.Test.Connections() <= maxBulkReaders {
		s.arriving = transport.BulkReader(s.conn.Conn)
	}
	if s.Shape == settings.AllShapes {
		s.arriving = c.turnsOf(s).reader(ctx, s.arriving)
	}
	beforeReading(ctx, s)
	frames := c.framesOf(s.ID)
	err := c.Run.Verify(ctx, s, s.Plan.Plan, frames, &s.tally, func(damage *frame.Damage) error {
		return c.examine(s, frames, damage)
	})
	s.carried += s.verified()
	if err == nil {
		s.end(transport.CloseLast)
	}
	return err
}

// examine reports damage that is certain. It returns an error if the
// connection was lost, with or without damage before that.
func (c *Carrier) examine(s *stream, frames frame.Stream, damage *frame.Damage) error {
	var ending *frame.Ending
	loss := damage.Cause
	if damage.EndedCleanly() {
		ending, loss = c.askAboutCut(s)
	}
	found := frames.Examine(damage, ending)
	if found == nil {
		return loss
	}
	if loss == nil && frames.OnlyCut(damage) {
		if recurs, err := c.isTruncation(s, *ending, found.PayloadBytes); err != nil {
			return err
		} else if !recurs {
			s.carried += found.PayloadBytes
			return nil
		}
	}
	s.carried += found.PayloadBytes
	extent := core.ExtentOf(damage.Due, found)
	s.attempt = core.Attempt{Damaged: true, Signature: extent.Signature}
	c.report(evidence.FaultOf(found), s.Plan.Plan, s.socket, damage.Due)
	if c.Run.WantsRetry(s.Plan.Plan) {
		c.Run.Retry(c.Peer, s.Plan.Plan, frames.Format, extent, func(plan core.Plan) core.Attempt {
			return c.sendAgain(Plan{Plan: plan})
		})
	}
	return loss
}

// sendAgain has a stream carried over a connection of its own, while the one that it repeats waits.
func (c *Carrier) sendAgain(plan Plan) core.Attempt {
	if err := c.resend(plan); err != nil {
		c.Run.Lose("a frame could not be sent again: " + err.Error())
		return core.Attempt{}
	}
	again := c.streams.find(plan.ID)
	if again == nil {
		return core.Attempt{}
	}
	<-again.done
	return core.Attempt{
		Intact: again.verified() == plan.Bytes, Damaged: again.attempt.Damaged, Signature: again.attempt.Signature,
	}
}

// report takes damage to a connection's frames, from its reader or from a capture.
func (c *Carrier) report(f *evidence.Fault, plan core.Plan, on *socket, at wire.Mark) {
	c.Run.Describe(f, plan, c.framesOf(plan.ID), at)
	addPackets := func(f *evidence.Fault) { c.Recording.Collect(f, plan.ID) }
	addSender := func(f *evidence.Fault) {
		ctx, cancel := c.Run.Within(inspectTimeout)
		defer cancel()
		if view, _ := inspecting.Call(ctx, c.Channel, plan.ID); view != nil {
			f.Mismatch.Flow.Sender = *view
		}
	}
	c.Run.Report(c.Peer, f, on.sockets(false), addPackets, addSender)
}

// newSocket takes a data connection, and says how to rebuild its frames should it be captured.
func (c *Carrier) newSocket(id frame.StreamID, conn *session.Conn, peerView event.Socket) *socket {
	on, frames := &socket{conn: conn, peerView: peerView, opened: time.Now().UTC()}, c.framesOf(id)
	_, bare := transport.Raw(conn.Conn)
	on.tap = &capture.Tap{Opaque: !bare, FlowSpec: capture.FlowSpec{
		Local: conn.LocalAddr().String(), Remote: conn.RemoteAddr().String(), Protocol: packet.TCP,
		Stream: frames, Lone: id.Attempt > 0,
	}}
	if !c.Run.Test.IgnoreDiscarded {
		on.tap.OnDiscard = func(f *evidence.Fault, at wire.Mark) {
			// The segment may have come before the dialler confirmed its stream.
			plan := core.Plan{ID: id, Direction: c.Run.Inward()}
			if s := c.streams.find(id); s != nil {
				plan.Shape = s.Shape
			}
			f.Mismatch.Original = frames.Basis
			c.report(f, plan, on, at)
		}
	}
	return on
}
