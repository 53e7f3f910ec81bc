package session

import (
	"container/list"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"wireproof/internal/link/transport"
)

const (
	stepTimeout = 30 * time.Second
	maxWaiting  = 2048
)

// Acceptor admits the connections that prove the token.
type Acceptor[Request any] struct {
	Token Token
	// Handle owns c, and must Reply. It runs in a goroutine of its own.
	Handle func(c *Conn, request *Request)
	// Complain is called for failures that an operator should know of. Port scans
	// and health checks are not among them.
	Complain func(error)
	// HTTP, if set, takes the connections that speak HTTP.
	HTTP HTTPHandler

	mu sync.Mutex
	// waiting holds the connections that have yet to prove the token, oldest first.
	waiting list.List
}

// Serve accepts until the listener is closed, then waits for its handlers.
func (a *Acceptor[Request]) Serve(listener transport.Listener) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer a.evictDownTo(0)
	room := min(maxWaiting, transport.DescriptorLimit()/4)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			a.backOff(err)
			continue
		}
		a.evictDownTo(room)
		a.mu.Lock()
		place := a.waiting.PushBack(conn)
		a.mu.Unlock()
		handlers.Go(func() { a.admit(conn, place) })
	}
}

func (a *Acceptor[Request]) backOff(err error) {
	if errors.Is(err, syscall.EMFILE) {
		a.mu.Lock()
		waiting := a.waiting.Len()
		a.mu.Unlock()
		a.evictDownTo(waiting / 2)
		err = errors.New("out of file descriptors: raise 'ulimit -n'")
	}
	a.Complain(fmt.Errorf("cannot accept a connection: %w", err))
	time.Sleep(20 * time.Millisecond)
}

// evictDownTo closes the oldest connections that have not proved the token, so that they cannot crowd out a real run.
func (a *Acceptor[Request]) evictDownTo(count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.waiting.Len() > count {
		_ = a.waiting.Remove(a.waiting.Front()).(transport.Conn).Close()
	}
}

func (a *Acceptor[Request]) admit(conn transport.Conn, place *list.Element) {
	c := &Conn{Conn: conn, timeout: stepTimeout}
	leave := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.waiting.Remove(place)
	}
	isHTTP, err := c.speaksHTTP()
	if isHTTP && a.HTTP != nil {
		defer leave()
		a.HTTP(c, leave)
		return
	}
	var request *Request
	if err == nil {
		err = c.proveSecond(a.Token)
	}
	if err == nil {
		request = new(Request)
		err = receive(c, "request", request)
	}
	if errors.Is(err, ErrDamaged) || errors.Is(err, ErrWrongToken) || errors.Is(err, ErrVersion) ||
		errors.Is(err, ErrProxyHeader) {
		a.Complain(fmt.Errorf("turned away %s: %w", conn.RemoteAddr(), err))
	}
	if err != nil {
		c.refuse(err)
		_ = conn.Close()
	}
	leave()
	if err == nil {
		a.Handle(c, request)
	}
}
