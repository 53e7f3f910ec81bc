package run

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/internal/settings"
)

type relay = func(number int, dialler, listener transport.Conn)

// sendByDefault runs the default command of a relayed transport, at a rate that keeps the test small.
func (l *lab) sendByDefault(via settings.Via, flags string, want event.Verdict) *event.Summary {
	l.Helper()
	job := l.job("-b 40M -P 4 " + flags)
	job.Test = job.Test.Over(via, func(string) bool { return false })
	s, err := l.dial(l.Context(), job)
	if err != nil || s.Verdict != want {
		l.Fatalf("over %s, %s: want %s, got %v and %+v", via, flags, want, err, s)
	}
	return s
}

func overEachRelay(t *testing.T, name string, test func(*lab, settings.Via)) {
	t.Helper()
	for _, via := range []settings.Via{settings.ViaStream, settings.ViaCommand} {
		t.Run(name+" over a "+string(via), func(t *testing.T) { inLab(t, func(l *lab) { test(l, via) }) })
	}
}

func untestedShapes(s *event.Summary) (shapes []settings.Shape) {
	for _, untested := range s.Untested {
		if shape := settings.Shape(untested.Kind); shape.Churns() {
			shapes = append(shapes, shape)
		}
	}
	return shapes
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// closingAfterEOF passes a half-close on, and ends the connection a while later.
func closingAfterEOF(grace time.Duration) relay {
	return func(_ int, dialler, listener transport.Conn) {
		closeBoth := func() { _, _ = dialler.Close(), listener.Close() }
		way := func(to, from transport.Conn) {
			_, _ = faithfully(to, from), to.CloseWrite()
			time.AfterFunc(grace, closeBoth)
		}
		go way(listener, dialler)
		way(dialler, listener)
	}
}

// timingOut closes both sides when no byte has moved for a while.
func timingOut(idle time.Duration) relay {
	return func(_ int, dialler, listener transport.Conn) {
		timer := time.AfterFunc(idle, func() { _, _ = dialler.Close(), listener.Close() })
		defer timer.Stop()
		way := readingAhead(128, func(to io.Writer, data []byte, _ bool) error {
			_, err := to.Write(data)
			timer.Reset(idle)
			return err
		})
		transporttest.Relay(dialler, listener, way, way)
	}
}

// readingAhead buffers some reads, and tells write whether it has met the end of the stream.
func readingAhead(reads int, write func(to io.Writer, data []byte, ended bool) error) copier {
	return func(to io.Writer, from io.Reader) (err error) {
		var ended atomic.Bool
		queue := make(chan []byte, reads)
		go func() {
			defer close(queue)
			_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
				queue <- bytes.Clone(data)
				return len(data), nil
			}), from)
			ended.Store(true)
		}()
		for data := range queue {
			if err == nil {
				err = write(to, data, ended.Load())
			}
		}
		return err
	}
}

// afterHalfClose gives what follows the dialler's half-close to change.
func afterHalfClose(change copier) relay {
	return func(_ int, dialler, listener transport.Conn) {
		var closed atomic.Bool
		forward := func(to io.Writer, from io.Reader) error {
			defer closed.Store(true)
			return faithfully(to, from)
		}
		transporttest.Relay(dialler, listener, forward, func(to io.Writer, from io.Reader) error {
			for data := make([]byte, 32<<10); ; {
				n, err := from.Read(data)
				if err != nil {
					return nil //nolint:nilerr // this relay passes every end on as a half-close
				} else if closed.Load() && n > 2000 {
					return change(to, io.MultiReader(bytes.NewReader(data[:n]), from))
				}
				_, _ = to.Write(data[:n])
			}
		})
	}
}

// afterAStop drops reads once a write has blocked for 2 s: one in mid-stream, or all that are left at the end.
func afterAStop(atTheEnd bool) relay {
	return func(_ int, dialler, listener transport.Conn) {
		way := func() copier {
			blocked := false
			reads := map[bool]int{false: 0, true: 128}[atTheEnd]
			return readingAhead(reads, func(to io.Writer, data []byte, ended bool) error {
				if blocked && ended == atTheEnd {
					blocked = atTheEnd
					return nil
				}
				began := time.Now()
				_, err := to.Write(data)
				blocked = time.Since(began) > 2*time.Second
				return err
			})
		}
		transporttest.Relay(dialler, listener, way(), way())
	}
}

func TestAHealthyRelayIsIntactWhateverItDisallows(t *testing.T) {
	halfClose, stop := []settings.Shape{settings.HalfClose}, []settings.Shape{settings.StoppedReader}
	for name, c := range map[string]struct {
		relay    relay
		untested []settings.Shape
	}{
		"all allowed":         {closingAfterEOF(time.Minute), nil},
		"no half-close":       {closingAfterEOF(0), halfClose},
		"a short half-close":  {closingAfterEOF(110 * time.Millisecond), halfClose},
		"a time-out of 2 s":   {timingOut(2 * time.Second), stop},
		"a time-out of 0.5 s": {timingOut(time.Second / 2), stop},
	} {
		overEachRelay(t, name, func(l *lab, via settings.Via) {
			l.network.Path = c.relay
			s := l.sendByDefault(via, "", event.Intact)
			l.agrees(s)
			theirs := all[*event.Summary](&l.far)[0]
			if got := untestedShapes(s); !slices.Equal(got, c.untested) || !slices.Equal(untestedShapes(theirs), got) ||
				s.Seconds > 11 {
				l.Errorf("%+v", s)
			}
			if s := l.sendByDefault(via, "-n 8M", event.Intact); s.BytesVerified != 8<<20 {
				l.Errorf("-n 8M verified %d bytes", s.BytesVerified)
			}
		})
	}
}

func TestAShapeThatThePathDisallowsGivesWayToAnother(t *testing.T) {
	inLab(t, func(l *lab) {
		l.network.Path = closingAfterEOF(0)
		s, _ := l.send("-R -P 2 -n 1M --shape half-close", event.Intact)
		if s.BytesVerified != 1<<20 || len(untestedShapes(s)) != 1 {
			l.Errorf("%+v", s)
		}
	})
}

func TestFaultsThatOnlyAWaitTripsAreCaughtByDefault(t *testing.T) {
	losingTheTail := withholding(faithfully)
	for name, c := range map[string]struct {
		relay relay
		shape settings.Shape
		kind  event.Kind
	}{
		"a changed reply":     {afterHalfClose(after(1000, flipping)), settings.HalfClose, event.Bitflip},
		"a reply's lost tail": {afterHalfClose(losingTheTail), settings.HalfClose, event.Truncated},
		"a stop":              {afterAStop(false), settings.StoppedReader, event.Dropped},
		"a stop at the end":   {afterAStop(true), settings.StoppedReader, event.Truncated},
	} {
		overEachRelay(t, name, func(l *lab, via settings.Via) {
			l.network.Path = c.relay
			l.sendByDefault(via, "-l 4K", event.Corrupt)
			for _, m := range all[*event.Mismatch](&l.near) {
				if m.Shape != string(c.shape) || m.Findings[0].Kind != c.kind {
					l.Errorf("%s: %+v", m.Shape, m.Findings)
				}
			}
			for _, shape := range settings.Shapes() {
				l.send("--bidir -P 2 -n 1M --shape "+string(shape), event.Intact)
			}
		})
	}
}

func TestACommandIsStartedAFewDozenTimes(t *testing.T) {
	inLab(t, func(l *lab) {
		if s := l.sendByDefault(settings.ViaCommand, "-P 16 -b 1M -t 5m", event.Intact); s.Connections > 48 {
			l.Errorf("%d connections", s.Connections)
		}
	})
}

// countingConn counts writes and reads of sizes that trickle and slow-reader make.
type countingConn struct {
	transport.Conn
	*countingDialer
}

type countingDialer struct {
	transport.Dialer
	writes, reads atomic.Int64
}

func (d *countingDialer) Dial(ctx context.Context, o transport.Options) (transport.Conn, error) {
	conn, err := d.Dialer.Dial(ctx, o)
	return countingConn{conn, d}, err
}

func (c countingConn) Write(data []byte) (int, error) {
	if len(data) > 1000 && len(data) < 1200 {
		c.writes.Add(1)
	}
	return c.Conn.Write(data)
}

func (c countingConn) Read(buffer []byte) (int, error) {
	if len(buffer) == 511 {
		c.reads.Add(1)
	}
	return c.Conn.Read(buffer)
}

func TestACommandsLastConnectionTurnsThroughTheShapes(t *testing.T) {
	for _, flags := range []string{"-b 20M", "-n 16M"} {
		inLab(t, func(l *lab) {
			job, counts := l.job("-P 4 "+flags), &countingDialer{Dialer: l.network}
			job.Test, job.Transport = job.Test.Over(settings.ViaCommand, func(string) bool { return false }), counts
			_, err := l.dial(l.Context(), job)
			if writes, reads := counts.writes.Load(), counts.reads.Load(); err != nil || writes < 20 || reads < 2 {
				l.Errorf("%s: %v, %d small writes, %d short reads", flags, err, writes, reads)
			}
		})
	}
}

func TestEveryShapeKeepsItsTimeOnASlowLink(t *testing.T) {
	overEachRelay(t, "1 Mbit/s", func(l *lab, via settings.Via) {
		l.over(slowLink(1e6, nil), slowLink(1e6, nil))
		began := time.Now()
		if l.sendByDefault(via, "-P 16 -b 0", event.Intact); time.Since(began) > 14*time.Second {
			l.Errorf("took %v", time.Since(began))
		}
	})
}
