package udp

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/net/ipv4"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
)

// Port is the listening side's UDP port, which all its runs share. It has a socket and a reader
// for each processor. A flow keeps to one of them, and so stays in order.
type Port struct {
	address netip.AddrPort
	device  string
	reading sync.WaitGroup

	mu       sync.RWMutex
	sockets  []*socket
	closed   bool
	sessions map[sessionID]*Session
	// proved holds the addresses from which frames are taken. All else is a stranger's.
	proved map[netip.AddrPort]member
}

type member struct {
	session *Session
	flow    *flow
}

// Listen opens a port if it can. If not, each Accept tries again and says why it failed.
func Listen(address netip.AddrPort, device string) *Port {
	p := &Port{address: address, device: device}
	p.sessions, p.proved = map[sessionID]*Session{}, map[netip.AddrPort]member{}
	_ = p.open()
	return p
}

func (p *Port) open() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return net.ErrClosed
	}
	if p.sockets != nil {
		return nil
	}
	first, err := p.bind(p.address, false)
	if err != nil {
		return err
	}
	// The first had the port to itself, so no other program has a part of it.
	p.sockets = []*socket{first}
	address := netip.AddrPortFrom(p.address.Addr(), addressOf(first.LocalAddr()).Port())
	raw, _ := first.SyscallConn() // it fails only for a nil socket
	for len(p.sockets) < processors() && reusePort(raw) == nil {
		next, err := p.bind(address, true)
		if err != nil {
			break // fewer readers are only slower
		}
		p.sockets = append(p.sockets, next)
	}
	spreadFlows(raw, len(p.sockets))
	batch := max(minBatch, maxBatch/len(p.sockets))
	for _, s := range p.sockets {
		p.reading.Go(func() { s.read(batch, func(m *ipv4.Message, data []byte) { p.handle(s, m, data) }) })
	}
	return nil
}

func (p *Port) bind(address netip.AddrPort, beside bool) (*socket, error) {
	network := "udp"
	if address.Addr().Is4() {
		network = "udp4"
	}
	config := net.ListenConfig{Control: func(network, _ string, raw syscall.RawConn) error {
		err := prepare(network, raw, true, transport.Options{Device: p.device})
		if err == nil && beside {
			err = reusePort(raw)
		}
		return err
	}}
	conn, err := config.ListenPacket(context.Background(), network, address.String())
	if err != nil {
		return nil, err
	}
	return newSocket(conn.(*net.UDPConn), 1), nil
}

// Close closes the port.
func (p *Port) Close() {
	p.mu.Lock()
	p.closed = true
	opened := p.sockets
	p.mu.Unlock()
	for _, s := range opened {
		_ = s.Close()
	}
	p.reading.Wait()
}

// Accept starts the listening end of a session. Its flows join as the dialler greets them.
func (p *Port) Accept(config SessionConfig) (*Session, error) {
	if err := p.open(); err != nil {
		return nil, err
	}
	s := newSession(config, event.Reverse)
	s.release = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.sessions[s.id] == s {
			delete(p.sessions, s.id)
		}
		maps.DeleteFunc(p.proved, func(_ netip.AddrPort, m member) bool { return m.session == s })
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[s.id] = s
	return s, nil
}

func (p *Port) find(id sessionID) *Session {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.sessions[id]
}

func (p *Port) handle(at *socket, datagram *ipv4.Message, data []byte) {
	from := addressOf(datagram.Addr)
	m, s := openMessage(data, p.find)
	if s != nil && m.Kind == hello {
		local, control := destination(datagram.OOB[:datagram.NN])
		control = append(control, trafficClass(from.Addr(), s.config.Options.TrafficClass)...)
		way := &route{socket: at, remote: from, to: datagram.Addr, control: control}
		way.local = netip.AddrPortFrom(local, addressOf(at.LocalAddr()).Port())
		p.answer(s, m, way)
		return
	}
	p.mu.RLock()
	known, ok := p.proved[from]
	p.mu.RUnlock()
	if ok && s == nil {
		known.session.receive(known.flow, data)
	} else if ok && s == known.session {
		s.handleMessage(known.flow, m)
	}
}

// answer welcomes a hello, with no more bytes than it had.
func (p *Port) answer(s *Session, m message, way *route) {
	f := s.flows[m.Flow]
	s.mu.Lock()
	fresh := m.Serial > f.serial
	f.serial = max(f.serial, m.Serial)
	s.mu.Unlock()
	if !fresh {
		return
	}
	reply := message{Kind: welcome, Serial: m.Serial, Cookie: s.key.cookie(way.remote)}
	size := 0
	if m.Cookie == reply.Cookie && p.admit(s, f, m, way) {
		reply.Proved, reply.Probe, reply.Length = true, m.Probe, m.Length
		if slices.Contains(s.config.Directions, event.Reverse) {
			size = min(int(m.Probe), Largest)
		}
	}
	_ = s.tell(f, way, reply, size) // the dialler asks again
}

// admit points a flow at an address that is proved.
func (p *Port) admit(s *Session, f *flow, m message, way *route) bool {
	if int64(m.Length) > int64(fit(s.config.Frames.Format, Largest)) {
		return false
	}
	if m.Length > 0 && s.format.Load() == nil {
		s.settle(int(m.Length))
	}
	p.mu.Lock()
	if p.sessions[s.id] != s {
		p.mu.Unlock()
		return false
	}
	was := f.route.Swap(way)
	if was != nil && p.proved[was.remote].flow == f {
		delete(p.proved, was.remote)
	}
	p.proved[way.remote] = member{s, f}
	p.mu.Unlock()
	if was == nil || was.remote != way.remote {
		s.config.tellRoute(f, way)
	}

	s.mu.Lock()
	f.peer, s.peerBuffer, s.rtt = m, int(m.Buffer), max(0, m.RTT)
	s.mu.Unlock()
	s.signal()
	return true
}

// awaitFlows waits until the length of a frame is agreed on every flow, or ctx ends.
func (s *Session) awaitFlows(ctx context.Context) error {
	// The dialler gives up first, and knows more of why.
	timeout := 2*s.config.ConnectTimeout + 2*probingTime
	agreed := func() bool { return !slices.ContainsFunc(s.flows, func(f *flow) bool { return f.peer.Length == 0 }) }
	if s.await(ctx, timeout, agreed) || ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("%w: the dialling side's datagrams did not arrive", ErrBlocked)
}

// Socket is for probes that must come from this port. It is nil while the port is not open.
func (p *Port) Socket() syscall.Conn {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sockets == nil {
		return nil
	}
	return p.sockets[0].udpConn
}
