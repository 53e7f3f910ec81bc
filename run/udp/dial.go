package udp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/ipv4"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
)

const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 200 * time.Millisecond
	keepAlive  = time.Second
	// allBatches is how many datagrams the flows of one end read at once, all together.
	allBatches = 256
)

// Dial opens the dialling end of a session, and settles the length of its frames.
func Dial(ctx context.Context, remote netip.AddrPort, config SessionConfig) (*Session, error) {
	s := newSession(config, event.Forward)
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	s.release = func() {
		end()
		for _, f := range s.flowsWhere(func(f *flow) bool { return f.route.Load() != nil }) {
			_ = f.route.Load().socket.Close()
		}
		background.Wait()
	}
	for _, f := range s.flows {
		way, err := config.connect(ctx, remote, int(f.index))
		if err != nil {
			s.Close()
			return nil, err
		}
		f.route.Store(way)
		config.tellRoute(f, way)
		batch := 1
		if !f.outward {
			batch = min(maxBatch, max(1, allBatches/config.Parallel))
		}
		background.Go(func() { way.socket.read(batch, func(_ *ipv4.Message, data []byte) { s.handle(f, data) }) })
	}
	if err := s.join(ctx); err != nil {
		s.Close()
		return nil, err
	}
	background.Go(func() { s.keepAlive(lifetime) })
	return s, nil
}

func (c *SessionConfig) connect(ctx context.Context, remote netip.AddrPort, index int) (*route, error) {
	port := 0
	if c.Ports != nil {
		port = c.Ports[index]
	}
	local, err := net.ResolveUDPAddr("udp", net.JoinHostPort(c.Options.Bind, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{LocalAddr: local, Control: func(network, _ string, raw syscall.RawConn) error {
		return prepare(network, raw, false, c.Options)
	}}
	conn, err := dialer.DialContext(ctx, "udp", remote.String())
	if err != nil {
		return nil, err
	}
	transport.LabelDatagrams(conn.(*net.UDPConn))
	way := &route{socket: newSocket(conn.(*net.UDPConn), c.flows())}
	way.local, way.remote = addressOf(conn.LocalAddr()), addressOf(conn.RemoteAddr())
	return way, nil
}

func (s *Session) join(ctx context.Context) error {
	if err := s.greetUntil(ctx, func(f *flow) bool { return f.peer.Proved }); err != nil {
		return err
	}
	length, err := s.chooseLength(ctx)
	if err != nil {
		return err
	}
	s.settle(length)
	return s.greetUntil(ctx, func(f *flow) bool { return f.peer.Length > 0 })
}

// greetUntil says hello on each flow until its welcome is good enough.
func (s *Session) greetUntil(ctx context.Context, good func(*flow) bool) error {
	waiting := slices.Clone(s.flows)
	allGood := func() bool {
		waiting = slices.DeleteFunc(waiting, good)
		return len(waiting) == 0
	}
	deadline := time.Now().Add(s.config.ConnectTimeout)
	for retry := firstRetry; ctx.Err() == nil && time.Now().Before(deadline); retry = min(2*retry, lastRetry) {
		for _, f := range waiting {
			_ = s.greet(f, 0)
		}
		if s.await(ctx, retry, allGood) {
			return nil
		}
	}
	way := waiting[0].route.Load()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(waiting) < len(s.flows):
		return fmt.Errorf("%w for %d of %d source ports, such as %d: no answer from UDP %s",
			ErrBlocked, len(waiting), len(s.flows), way.local.Port(), way.remote)
	}
	return fmt.Errorf("%w: no answer from UDP %s", ErrBlocked, way.remote)
}

// greet sends a hello, padded to the size of a probe.
func (s *Session) greet(f *flow, probe int) error {
	s.mu.Lock()
	f.serial, f.greeted = f.serial+1, time.Now()
	m := message{Kind: hello, Serial: f.serial, Cookie: f.peer.Cookie, Probe: uint32(probe), RTT: s.rtt}
	s.mu.Unlock()
	if settled := s.format.Load(); settled != nil {
		m.Length = uint32(settled.Length)
	}
	return s.tell(f, f.route.Load(), m, probe)
}

// keepAlive keeps NATs open, and proves the new address if one moves a flow.
func (s *Session) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(keepAlive / time.Duration(len(s.flows)))
	defer ticker.Stop()
	for i := 0; ; i++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = s.greet(s.flows[i%len(s.flows)], 0)
		}
	}
}

// handle takes a datagram from the listener.
func (s *Session) handle(f *flow, data []byte) {
	m, owner := openMessage(data, func(sessionID) *Session { return s })
	switch {
	case owner == nil:
		s.receive(f, s.config.injected(f, data))
	case m.Flow != f.index:
	case m.Kind == welcome:
		s.welcomed(f, m)
	default:
		s.handleMessage(f, m)
	}
}

func (s *Session) welcomed(f *flow, m message) {
	s.mu.Lock()
	newCookie := m.Serial > f.peer.Serial && m.Cookie != f.peer.Cookie
	if m.Serial > f.peer.Serial {
		f.peer = m
	}
	if rtt := time.Since(f.greeted); m.Serial == f.serial && (s.rtt == 0 || rtt < s.rtt) {
		s.rtt = rtt
	}
	f.probed, s.peerBuffer = max(f.probed, int(m.Probe)), int(m.Buffer)
	s.mu.Unlock()
	s.signal()
	if newCookie {
		_ = s.greet(f, 0)
	}
}
