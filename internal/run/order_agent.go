package run

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/session"
	"wireproof/mirror"
)

// Agent is a receiver that takes a coordinator's orders.
type Agent struct {
	Name string
	// Instance tells one process from another, whatever its addresses.
	Instance string
	// Local says that the receiver is on the coordinator's own host.
	Local bool

	courier *courier[News, instruction]
	ended   latch

	mu      sync.Mutex
	ordered uint64
	pending map[uint64]chan *News
	lost    error
}

// Enlist has the receiver at job.Address agree to run the job's test, for the
// mesh job.Parent. The caller must Dismiss it.
func Enlist(ctx context.Context, token session.Token, job Job) (*Agent, error) {
	ask := enlistment{Mesh: job.Parent, Secret: rand.Uint64(), Test: job.Test, FileSize: len(job.File)}
	conn, told, err := propose(ctx, NewDialer(token, job.Test), job.Address, func(*net.TCPConn) *request { return &request{Enlist: &ask} })
	if err != nil {
		return nil, err
	}
	remote := session.AddrPort(conn.RemoteAddr()).Addr()
	a := &Agent{
		Name: told.Greeting.Host.Node.Name, Instance: told.Instance,
		Local:   remote.IsLoopback() || remote == session.AddrPort(conn.LocalAddr()).Addr(),
		courier: newCourier[News, instruction](newLink[parcel](conn, ask.Secret, event.Dialer, job.Test.StallTimeout.Std())),
		ended:   newLatch(), pending: map[uint64]chan *News{},
	}
	go a.listen()
	return a, nil
}

func (a *Agent) listen() {
	defer a.ended.open()
	err := a.courier.run(a.deliver)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lost = cmp.Or(err, errors.New("it was told to stop"))
	for _, news := range a.pending {
		close(news)
	}
}

func (a *Agent) deliver(n *News, halves []byte) {
	last := n.Summary != nil || n.Failure != ""
	a.mu.Lock()
	news := a.pending[n.Order]
	if last {
		delete(a.pending, n.Order)
	}
	a.mu.Unlock()
	if news == nil {
		return
	}
	if n.Mismatch != nil && n.Split != nil && *n.Split >= 0 && *n.Split <= len(halves) {
		n.Dump = &mirror.Dump{Original: halves[:*n.Split], Changed: halves[*n.Split:]}
	}
	if news <- n; last {
		close(news)
	}
}

// Supply sends the payload file, and returns when the receiver has it or is lost.
func (a *Agent) Supply(file []byte) {
	a.courier.post(&instruction{File: true}, file)
	a.courier.flush()
}

// Give starts an order. The caller must read its news to the end, which comes
// without a Summary or a Failure if the receiver is lost.
func (a *Agent) Give(order Order) <-chan *News {
	news := make(chan *News, 16)
	a.mu.Lock()
	if a.lost != nil {
		a.mu.Unlock()
		close(news)
		return news
	}
	a.ordered++
	order.Number, a.pending[a.ordered] = a.ordered, news
	a.mu.Unlock()
	a.courier.post(&instruction{Order: &order}, nil)
	return news
}

// Stop has the receiver drain its orders, report them, and take no more.
func (a *Agent) Stop() { a.courier.post(&instruction{Stop: true}, nil) }

// Lost says why the receiver takes no more orders, or is nil while it does.
func (a *Agent) Lost() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lost
}

// Dismiss ends the connection, and says how many of its messages were damaged.
func (a *Agent) Dismiss() (damaged int64) {
	// Only the receiver's last count of damage is worth waiting for.
	defer time.AfterFunc(time.Second, func() { _ = a.courier.link.conn.Close() }).Stop()
	a.courier.link.end()
	<-a.ended.opened
	return a.courier.damaged()
}
