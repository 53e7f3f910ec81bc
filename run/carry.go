package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/internal/turn"
	"wireproof/receiver"
	"wireproof/sender"
)

const (
	// explainTime is how far the status that explains a reset may trail it.
	explainTime = 100 * time.Millisecond
	// maxBulkReaders is where transport.BulkReader stops paying: at 256 connections it is slower.
	maxBulkReaders = 32
)

// carrier is a stream's goroutine, which sends or verifies it.
type carrier struct {
	*stream
	run *run
}

// carry runs a stream to its end.
func (r *run) carry(s *stream) {
	defer r.streams.retire(s)
	defer s.end(transport.Conn.Close)
	if !r.state.await(r.state.begun) {
		return
	}
	turn.Yield()
	ctx, cancel := context.WithCancel(r.state.stopping)
	defer cancel()
	if s.ID.Attempt > 0 {
		ctx = r.state.alive
	} else if s.Duration > 0 {
		defer time.AfterFunc(s.Duration, cancel).Stop()
	}
	c := carrier{s, r}
	c.checkBuffer()
	work := c.receive
	if s.sending {
		work = c.send
	}
	err := work(ctx)
	switch {
	case err == nil:
	case errors.Is(err, errTimedOut):
		r.abandon(s, TimedOut)
	case !s.abandoned.Load() && s.sending && r.state.awaitFor(r.state.peerLost, explainTime):
		// The peer reset the stream, and its reason is the cause.
		s.reset()
	default:
		r.abandon(s, transport.Ending(err))
	}
}

// abandon gives a stream up, and with it the run's chance to be intact.
func (r *run) abandon(s *stream, ending string) {
	if !s.abandoned.Load() {
		r.state.lose(connectionLost(s.ID.Connection, r.hosts.self.Host.Node, ending))
	}
	s.reset()
}

func (c carrier) checkBuffer() {
	wanted := c.run.Test.Window
	if wanted == 0 {
		return
	}
	if got := settings.Size(transport.Window(c.conn.Conn, c.sending)); got > 0 && got < wanted {
		c.run.state.note(windowCut(c.run.hosts.self.Host.Node, int64(wanted), int64(got), c.sending))
	}
}

func (c carrier) send(ctx context.Context) error {
	test, source := c.run.Test, c.run.source
	payloads, pool, err := source.forSending()
	if err != nil {
		return err
	}
	if unsent := test.Unsent(); unsent > 0 {
		transport.LimitUnsent(c.conn.Conn, unsent)
	}
	c.sent.IdleSince(c.opened)
	trailer, err := sender.Send(ctx, c.conn.Conn, sender.Config{
		Format: c.format, Connection: c.ID.Connection, First: c.First, Bytes: c.Bytes, Window: c.window,
		Source: payloads, Pool: pool, Pacer: source.pacer, Buffers: source.buffers, Turn: test.Turn(),
		Shape: c.Shape, Mode: test.Write, WriteSize: test.LargestWrite(),
		AfterBatch: c.tap.KeepUp,
	}, &c.sent)
	c.carried = c.sent.Payload.Load()
	if c.sent.Copied.Load() {
		c.run.state.note(zerocopyCopied(c.run.hosts.self.Host.Node))
	}
	if !c.sent.Closed.Load() {
		return err
	}
	if err == nil {
		err = sender.AwaitClose(c.conn)
	}
	c.ending = &receiver.Ending{Trailer: trailer, Normal: err == nil}
	if errors.Is(err, sender.ErrStrayBytes) {
		return err
	}
	// Every byte has left, so the receiver alone knows whether all arrived.
	return nil
}

func (c carrier) receive(ctx context.Context) error {
	c.arriving = c.conn
	if c.run.Test.Connections() <= maxBulkReaders {
		c.arriving = transport.BulkReader(c.conn.Conn)
	}
	var source io.Reader = c.stream
	if c.Shape == settings.SlowReader {
		source = receiver.Slowly(ctx, c.stream)
	}
	payloads := c.run.source.payloads()
	reader := receiver.NewReader(source, c.format, c.First, c.run.source.buffers, c.run.Test.Turn())
	for {
		frame, damage, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			c.end(transport.CloseLast)
			return nil
		case damage != nil:
			c.read.due.Store(reader.Due().Offset)
			if err := c.examine(damage); err != nil {
				return err
			}
		default:
			c.read.verified[payload.PatternOf(payloads, c.ID.Connection, frame.Mark)].Add(int64(len(frame.Payload)))
			c.carried += int64(len(frame.Payload))
			if c.mismatches > 0 {
				c.read.due.Store(reader.Due().Offset)
			}
		}
	}
}

// examine reports damage that is certain. It returns an error if the
// connection was lost, with or without damage before that.
func (c carrier) examine(damage *receiver.Damage) error {
	var ending *receiver.Ending
	loss := damage.Cause
	if damage.EndedCleanly() {
		ending, loss = c.askAboutCut()
	}
	found := c.judge().Examine(damage, ending)
	if found == nil {
		return loss
	}
	c.carried += found.PayloadBytes
	c.report(&found.Fault, payload.PatternOf(c.run.source.payloads(), c.ID.Connection, damage.Due))
	if c.run.Test.OnMismatch == settings.Retry && c.ID.Attempt == 0 {
		c.retryFrames(damage.Due, found)
	}
	return loss
}

func (c carrier) judge() receiver.Judge {
	judge := c.run.source.judge(c.format, c.ID.Connection)
	judge.Rebuild = c.run.rebuilder(c.ID.Connection)
	return judge
}

// connectionLost is the reason when one data connection is.
func connectionLost(connection uint32, at event.Node, ending string) string {
	return fmt.Sprintf("connection %d at %s %s", connection, at.Name, ending)
}

// TimedOut is an ending for ConnectionLost.
const TimedOut = "was closed early, after it had waited or been idle; the likely cause is a proxy's time-out"

// windowCut notes a socket buffer that is smaller than -w.
func windowCut(at event.Node, wanted, got int64, sending bool) string {
	buffer, limit := "receive", "net.core.rmem_max"
	if sending {
		buffer, limit = "send", "net.core.wmem_max"
	}
	return fmt.Sprintf("-w asked for %s, and %s cut its %s buffers to %s. On Linux, the sysctl %s is the limit.",
		phrase.Size(wanted), at.Name, buffer, phrase.Size(got), limit)
}

// zerocopyCopied notes that the kernel copied data in spite of --write zerocopy.
func zerocopyCopied(at event.Node) string {
	return "The kernel at " + at.Name + " copied some or all of what --write zerocopy lent it, " +
		"so this run may not have tested the zero-copy path."
}
