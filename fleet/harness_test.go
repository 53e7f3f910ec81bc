package fleet

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// user is what one process's log and dumps were given.
type user struct {
	// onEvent, if set, sees each event.
	onEvent func(event.Event)

	mu     sync.Mutex
	events []event.Event
	dumps  []*evidence.Fault
}

func (u *user) end(name string) run.End {
	return run.End{Name: name, Token: "a token", Events: u, Dumps: u}
}

func (u *user) Emit(e event.Event) {
	u.mu.Lock()
	u.events = append(u.events, e)
	u.mu.Unlock()
	if u.onEvent != nil {
		u.onEvent(e)
	}
}

func (u *user) Keep(f *evidence.Fault) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if f.HasHalves() {
		u.dumps = append(u.dumps, f.Clone())
	}
	return f.HasHalves()
}

func eventsOf[E event.Event](u *user) (found []E) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, e := range u.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// receiver is a 'wireproof receive' in this process.
type receiver struct {
	user
	address string
	// stop is its signal.
	stop context.CancelFunc
}

func startReceiver(t *testing.T, name string, caps run.Caps) *receiver {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	listener := must(transport.ListenTCP(ctx, "127.0.0.1:0"))
	r := &receiver{address: listener.Addr().String(), stop: stop}
	server := &run.Server{End: r.end(name), Caps: caps}
	server.Offers = []control.Offer{Offer(server)}
	var serving sync.WaitGroup
	serving.Go(func() { _, _ = server.Serve(ctx, listener) })
	t.Cleanup(serving.Wait)
	return r
}

func dialNode(t *testing.T, address string) *Remote {
	t.Helper()
	group := must(Dial(t.Context(), new(user).end("here"), settings.Default(), []string{address}))
	t.Cleanup(group.Close)
	return must(group.Members[0].Remote, group.Members[0].Failure)
}

// smallJob sends 256 KiB on each of two connections.
func smallJob(address string) run.Job {
	test := settings.Default()
	test.Parallel, test.Bytes, test.Length, test.OnMismatch = 2, 512<<10, 16<<10, settings.Continue
	test.Retries, test.IgnoreDiscarded = 0, true
	return run.Job{Address: address, Test: test}
}

// endlessJob goes on slowly until it is stopped.
func endlessJob(address string) run.Job {
	job := smallJob(address)
	job.Test.Bytes, job.Test.Time, job.Test.Bitrate, job.Test.Interval = 0, 0, 40e6, settings.Duration(100e6)
	return job
}

// damageAt is past all that a control connection carries in these tests.
const damageAt = 100_000

// forward passes connections on to an address, until cut. If it damages, it flips one bit on the way out of each.
func forward(t *testing.T, to string, damages bool) (address string, cut func()) {
	t.Helper()
	ctx, cut := context.WithCancel(t.Context())
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var relaying sync.WaitGroup
	t.Cleanup(relaying.Wait)
	pass := func(to, from net.Conn, damages bool) {
		context.AfterFunc(ctx, func() { _ = to.Close() })
		if damages {
			_, _ = io.CopyN(to, from, damageAt)
			one := make([]byte, 1)
			if n, _ := io.ReadFull(from, one); n == 1 {
				_, _ = to.Write([]byte{one[0] ^ 1})
			}
		}
		_, _ = io.Copy(to, from)
		_ = to.(*net.TCPConn).CloseWrite()
	}
	relaying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far := must(new(net.Dialer).DialContext(context.Background(), "tcp", to))
			relaying.Go(func() { pass(far, near, damages) })
			relaying.Go(func() { pass(near, far, false) })
		}
	})
	return listener.Addr().String(), cut
}
