package trace

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"wireproof/internal/link/transport"
)

// family holds the names that differ between IPv4 and IPv6.
type family struct {
	domain, level, ttl, errors, extensions, mtu int
	// udpHeaders is the size of the IP and UDP headers.
	udpHeaders int
	// origin and expired mark a time-exceeded message.
	origin, expired uint8
	// address is where the address lies in a sockaddr.
	address [2]int
}

var (
	ipv4 = family{
		unix.AF_INET, unix.SOL_IP, unix.IP_TTL, unix.IP_RECVERR, unix.IP_RECVERR_RFC4884, unix.IP_MTU,
		28, unix.SO_EE_ORIGIN_ICMP, 11, [2]int{4, 8},
	}
	ipv6 = family{
		unix.AF_INET6, unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS, unix.IPV6_RECVERR,
		unix.IPV6_RECVERR_RFC4884, unix.IPV6_MTU, 48, unix.SO_EE_ORIGIN_ICMP6, 3, [2]int{8, 24},
	}
)

const (
	// maxPayload fills a jumbo frame. TCP sends as much of it as fits one segment.
	maxPayload = 9000
	leastMTU   = 1280
)

// socket carries one probe.
type socket struct {
	fd int
	family
	flow     Flow
	udp      bool
	label    uint32
	listener syscall.Conn
	payload  []byte
}

func (s Sockets) send(flow Flow, probe Probe) (Answer, error) {
	sock := socket{family: ipv4, flow: flow, udp: probe.UDP, label: probe.Label, listener: s.TCPListener}
	kind := unix.SOCK_STREAM
	if flow.Destination.Addr().Is6() {
		sock.family = ipv6
	}
	if probe.UDP {
		kind, sock.listener = unix.SOCK_DGRAM, s.UDPListener
	}
	var err error
	sock.fd, err = unix.Socket(sock.domain, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Answer{}, fmt.Errorf("cannot open a socket to probe with: %w", err)
	}
	defer unix.Close(sock.fd) //nolint:errcheck // nothing is left to flush
	if err := sock.prepare(probe.TTL); err != nil {
		return Answer{}, fmt.Errorf("cannot set up a probe: %w", err)
	}
	// A socket that shares a port may get the late ICMP error of another's datagram.
	late := func(err error) bool { return probe.UDP && sock.listener != nil && errors.Is(err, unix.ECONNREFUSED) }
	if err := sock.launch(probe.Filled); late(err) {
		return Answer{}, nil
	} else if err != nil {
		return Answer{}, fmt.Errorf("cannot probe from %v to %v: %w", flow.Source, flow.Destination, err)
	}
	return sock.await(time.Now().Add(s.Timeout)), nil
}

func (s *socket) prepare(ttl int) error {
	// A kernel that lacks this option cannot say where a quote ends.
	_ = unix.SetsockoptInt(s.fd, s.level, s.extensions, 1)
	if !s.udp {
		// Holding back the last ACK and closing with a reset keeps the receiver from accepting.
		_ = unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_DEFER_ACCEPT, 1)
		_ = unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	options := transport.Options{Device: s.flow.Device, Tuning: transport.Tuning{TrafficClass: s.flow.TrafficClass}}
	return cmp.Or(options.Apply(uintptr(s.fd)), unix.SetsockoptInt(s.fd, s.level, s.ttl, ttl),
		unix.SetsockoptInt(s.fd, s.level, s.errors, 1), unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
}

func (s *socket) launch(filled bool) error {
	// Fast Open is the one way to put payload in a SYN.
	filled = filled && (s.udp || unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_FASTOPEN_NO_COOKIE, 1) == nil &&
		unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT, 1) == nil)
	if s.listener != nil {
		sharingPort.Lock()
		defer sharingPort.Unlock()
	}
	if err := s.bind(); err != nil {
		return err
	}
	if s.udp && s.domain == unix.AF_INET6 && !s.flow.Labelled {
		// Connecting would change the label. Afterwards it keeps the listener's datagrams away.
		s.fill(filled, leastMTU)
		return cmp.Or(unix.Sendto(s.fd, s.payload, 0, sockaddr(s.flow.Destination)), s.connect())
	}
	transport.Pin(uintptr(s.fd), false)
	if err := s.connect(); err != nil || !filled && !s.udp {
		return err
	}
	mtu, _ := unix.GetsockoptInt(s.fd, s.level, s.mtu)
	s.fill(filled, cmp.Or(mtu, leastMTU))
	if _, err := unix.Write(s.fd, s.payload); !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return nil
}

func (s *socket) fill(filled bool, mtu int) {
	if filled {
		s.payload = make([]byte, min(maxPayload, mtu-s.udpHeaders))
		_, _ = rand.Read(s.payload)
	}
}

func (s *socket) bind() error {
	if s.listener != nil {
		return bindBeside(s.listener, s.fd, sockaddr(s.flow.Source))
	}
	return unix.Bind(s.fd, sockaddr(s.flow.Source))
}

func (s *socket) connect() error {
	if (s.flow.Labelled || s.label != 0) && s.domain == unix.AF_INET6 {
		return transport.ConnectLabelled(uintptr(s.fd), s.flow.Destination, s.label)
	}
	if err := unix.Connect(s.fd, sockaddr(s.flow.Destination)); !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return nil
}

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}
