package control

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
)

// This file is a channel's two goroutines, which write and read its frames.
// Neither waits for anything but the connection.

const (
	// Heartbeat is the longest that an end is silent, unless the channel is idle.
	Heartbeat = 250 * time.Millisecond
	// firstProbe is how soon a frame follows a chunk that has no ack. A damaged
	// frame shows only once the next header has come.
	firstProbe = 10 * time.Millisecond
	maxSegment = maxChunk + 128
)

var buffers = &wire.Buffers{Size: wire.HeaderSize + 2*maxSegment}

// Loss is a channel that ended without being closed.
type Loss struct {
	Cause error
	// BetweenFrames says that the connection ended with no frame half sent.
	BetweenFrames bool
}

func (l *Loss) Error() string { return l.Cause.Error() }

func (c *Channel) write(format wire.Format) {
	var (
		next   wire.Mark
		buffer = make([]byte, wire.HeaderSize)
		beat   = min(Heartbeat, c.timeout/4)
		pause  = beat
		timer  = time.NewTimer(pause)
	)
	defer timer.Stop()
	for due := false; ; {
		s, send, last := c.nextSegment(due)
		if send {
			buffer = s.append(buffer[:wire.HeaderSize])
			length := len(buffer) - wire.HeaderSize
			buffer = append(buffer, buffer[wire.HeaderSize:]...)
			format.Seal(buffer, next, length)
			next = format.After(next, length)
			// A write that fails shows as a read that fails.
			n, _ := c.Conn.Write(buffer)
			c.written.Add(int64(n))
			pause = c.pauseAfter(s, due, pause, beat)
			timer.Reset(pause)
		}
		if last {
			format.PutHeader(buffer, wire.Header{Mark: next})
			_, _ = c.Conn.Write(buffer[:wire.HeaderSize])
			_ = c.Conn.CloseWrite()
			return
		}
		due = false
		if len(s.bytes) == 0 {
			select {
			case <-c.wake:
			case <-c.done:
			case <-timer.C:
				due = true
			}
		}
	}
}

// nextSegment says whether the segment is worth sending, and whether the trailer follows it.
func (c *Channel) nextSegment(due bool) (s segment, send, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last = c.err != nil || c.closing && !c.out.holds(urgent) && !c.out.holds(bulk)
	if !last {
		s.chunk, send = c.out.next()
	}
	if send {
		c.changed.Broadcast()
	}
	s.sent, s.ack = c.out.sent, c.in.ack
	send, c.owed = send || due || last || c.owed, false
	return s, send, last
}

// pauseAfter lets an idle channel on a sound path beat ever more slowly, since a coordinator may have thousands.
func (c *Channel) pauseAfter(s segment, due bool, pause, beat time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered, sound := len(c.out.inFlight) == 0, c.in.damaged+c.theirDamaged == 0
	switch {
	case answered && sound && due:
		return max(beat, min(2*pause, c.timeout/8))
	case answered || sound && len(s.bytes) == 0:
		return beat
	case len(s.bytes) > 0:
		return min(beat, firstProbe+c.Conn.RoundTrip)
	default:
		return min(beat, 2*pause)
	}
}

// timedReader gives up on a peer that is silent, or of whose frames none is whole.
type timedReader struct {
	*Channel
	// unusable is when bytes first came that have made no whole frame since. It is zero if there are none.
	unusable time.Time
}

var errAllDamaged = errors.New("control messages are damaged each time that they are sent")

func (r *timedReader) Read(buffer []byte) (int, error) {
	_ = r.Conn.SetReadDeadline(time.Now().Add(r.timeout))
	n, err := r.Conn.Read(buffer)
	if r.unusable.IsZero() {
		r.unusable = time.Now()
	} else if err == nil && time.Since(r.unusable) > 2*r.timeout {
		err = errAllDamaged
	}
	return n, err
}

// read returns why the channel ended.
func (c *Channel) read(format wire.Format) error {
	defer close(c.firstDamage)
	source := &timedReader{Channel: c}
	reader := frame.NewReader(source, format, wire.Mark{}, buffers, readWindow)
	stream := frame.Stream{Format: format}
	for {
		intact, damage, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return ErrClosed
		}
		body, certain := intact.Payload, false
		if damage != nil {
			if e := stream.Examine(damage, nil); e != nil {
				c.noteDamage(e)
				body, certain = e.Healed, true
			}
		}
		if body != nil {
			source.unusable = time.Time{}
			if err := c.take(body); err != nil {
				return &Loss{Cause: err}
			}
		}
		if damage != nil && damage.Cause != nil {
			return &Loss{Cause: c.explain(damage.Cause), BetweenFrames: certain || len(damage.Received) == 0}
		}
	}
}

func (c *Channel) take(body []byte) error {
	s, err := parseSegment(body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.changed.Broadcast()
	defer c.wakeWriter()
	c.owed = c.owed || s.sent > c.in.seen
	c.theirDamaged = s.damaged
	if c.out.acknowledge(s.ack) > c.timeout {
		return errAllDamaged
	}
	return c.in.add(s)
}

func (c *Channel) explain(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it stalled, with no heartbeat for %v", c.timeout)
	case errors.Is(err, errAllDamaged):
		return err
	default:
		return errors.New("the control connection " + transport.Ending(err))
	}
}

// noteDamage counts a damaged frame, and passes on only the first. Its report
// crosses the same path, and reporting the damage to that would never end.
func (c *Channel) noteDamage(e *frame.Evidence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.in.damaged++; c.in.damaged == 1 {
		e.Mismatch.Frames, e.Mismatch.Layout = 1, []event.Stretch{{Region: event.RegionControl}}
		e.Original, e.Changed = bytes.Clone(e.Original), bytes.Clone(e.Changed)
		c.firstDamage <- e
	}
}

// FirstDamage gives the first damage to the frames that this end reads. It is closed when reading has ended.
func (c *Channel) FirstDamage() <-chan *frame.Evidence { return c.firstDamage }

// Damaged counts the frames that arrived changed, here and at the other end.
func (c *Channel) Damaged() (here, there int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.in.damaged), int64(c.theirDamaged)
}
