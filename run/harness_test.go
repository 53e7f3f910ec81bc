package run

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
)

// These tests run both ends in memory, on a simulated clock.

type copier = transporttest.Copier

var faithfully copier = transporttest.Faithfully

// recorder is one end's events and dumps.
type recorder struct {
	// keepTakes is how slow the disk is.
	keepTakes time.Duration

	mu     sync.Mutex
	events []event.Event
	dumps  []*evidence.Fault
}

func (r *recorder) Emit(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

func (r *recorder) Keep(f *evidence.Fault) bool {
	time.Sleep(r.keepTakes)
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.HasHalves() {
		r.dumps = append(r.dumps, f)
	}
	return f.HasHalves()
}

func all[E event.Event](r *recorder) (found []E) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// lab is a server, and the path to it.
type lab struct {
	*testing.T
	network    *transporttest.Memory
	near, far  recorder
	stopServer func()
	served     chan struct{}
}

func inLab(t *testing.T, test func(*lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		l := &lab{T: t, network: transporttest.NewMemory(), stopServer: stop, served: make(chan struct{})}
		go func() {
			defer close(l.served)
			_, _ = (&Server{End: End{Name: "far", Token: "t", Events: &l.far, Dumps: &l.far}}).Serve(ctx, l.network)
		}()
		defer func() {
			stop()
			<-l.served
			// Relays and timers run out.
			time.Sleep(time.Hour)
		}()
		test(l)
	})
}

// through chooses how each connection is carried. Number 0 is the control connection.
func (l *lab) through(choose func(number int) (forward, reverse copier)) {
	l.network.Path = func(number int, dialler, listener transport.Conn) {
		forward, reverse := choose(number)
		transporttest.Relay(dialler, listener, forward, reverse)
	}
}

func (l *lab) only(number int, forward, reverse copier) {
	l.through(func(n int) (copier, copier) {
		if n == number {
			return forward, reverse
		}
		return faithfully, faithfully
	})
}

func (l *lab) job(line string) Job {
	test, flags := settings.Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	test.AddFlags(flags)
	if err := flags.Parse(strings.Fields(line)); err != nil {
		l.Fatal(err)
	}
	return Job{Address: "memory", Transport: l.network, Test: test.Lasting(10 * time.Second)}
}

func (l *lab) dial(ctx context.Context, job Job) (*event.Summary, error) {
	return Dial(ctx, End{Name: "near", Token: "t", Events: &l.near, Dumps: &l.near}, job)
}

// send runs a test to its verdict, and says how long that took.
func (l *lab) send(flags string, want event.Verdict) (*event.Summary, time.Duration) {
	l.Helper()
	began := time.Now()
	s, err := l.dial(l.Context(), l.job(flags))
	if err != nil || s.Verdict != want {
		l.Fatalf("%s: want %s, got %v and %+v", flags, want, err, s)
	}
	return s, time.Since(began)
}

// agrees checks that the server's latest summary has the same counts.
func (l *lab) agrees(s *event.Summary) {
	l.Helper()
	time.Sleep(time.Second)
	summaries := all[*event.Summary](&l.far)
	if len(summaries) == 0 {
		l.Fatal("the server wrote no summary")
	}
	theirs := summaries[len(summaries)-1]
	if diff := cmp.Diff(s.Pairs, theirs.Pairs); diff != "" || s.BytesSent != theirs.BytesSent {
		l.Errorf("the ends disagree: %d and %d bytes sent\n%s", s.BytesSent, theirs.BytesSent, diff)
	}
}

func mentions(lines []string, phrase string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, phrase) })
}

// after passes count bytes, and then hands over to next.
func after(count int64, next copier) copier {
	return func(to io.Writer, from io.Reader) error {
		if _, err := io.CopyN(to, from, count); err != nil {
			return faithfully(to, from)
		}
		return next(to, from)
	}
}

func flipping(to io.Writer, from io.Reader) error {
	var b [1]byte
	if _, err := io.ReadFull(from, b[:]); err == nil {
		_, _ = to.Write([]byte{b[0] ^ 0x20})
	}
	return faithfully(to, from)
}

func swallowing(_ io.Writer, from io.Reader) error { return faithfully(io.Discard, from) }

func resetting(io.Writer, io.Reader) error { return io.ErrUnexpectedEOF }

const packetSize = 1448

// slowLink is one direction of a path that all connections share. change may be nil.
func slowLink(bitsPerSecond float64, change func(packet []byte)) copier {
	limiter := rate.NewLimiter(rate.Limit(bitsPerSecond/8), packetSize)
	return transporttest.Packets(packetSize, func(packet []byte) []byte {
		_ = limiter.WaitN(context.Background(), len(packet))
		if change != nil {
			change(packet)
		}
		return packet
	})
}
