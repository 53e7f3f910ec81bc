package trace

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"wireproof/internal/transport"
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

// maxPayload fills a jumbo frame. TCP sends as much of it as fits one segment.
const maxPayload = 9000

// socket carries one probe.
type socket struct {
	fd int
	family
	flow     Flow
	listener syscall.Conn
	payload  []byte
}

func (s Sockets) send(flow Flow, probe Probe) (Answer, error) {
	sock, kind := socket{family: ipv4, flow: flow}, unix.SOCK_STREAM
	if flow.Destination.Addr().Is6() {
		sock.family = ipv6
	}
	if flow.UDP {
		kind = unix.SOCK_DGRAM
	} else {
		sock.listener, _ = s.Listener.(syscall.Conn)
	}
	var err error
	if sock.fd, err = unix.Socket(sock.domain, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return Answer{}, fmt.Errorf("cannot open a socket to probe with: %w", err)
	}
	defer unix.Close(sock.fd) //nolint:errcheck // nothing is left to flush
	if err := sock.launch(probe); err != nil {
		return Answer{}, fmt.Errorf("cannot probe from %v to %v: %w", flow.Source, flow.Destination, err)
	}
	return sock.await(time.Now().Add(s.Patience)), nil
}

func (s *socket) launch(probe Probe) error {
	err := errors.Join(
		transport.Options{Device: s.flow.Device, Tuning: transport.Tuning{TrafficClass: s.flow.TrafficClass}}.
			Apply(uintptr(s.fd)),
		unix.SetsockoptInt(s.fd, s.level, s.ttl, probe.TTL),
		unix.SetsockoptInt(s.fd, s.level, s.errors, 1),
		unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
	)
	if err != nil {
		return err
	}
	// A kernel that lacks this option, or those below, gives fewer quotes or none.
	_ = unix.SetsockoptInt(s.fd, s.level, s.extensions, 1)
	filled := probe.Filled
	if !s.flow.UDP {
		// Holding back the last ACK and closing with a reset keeps the receiver from accepting.
		_ = unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_DEFER_ACCEPT, 1)
		_ = unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
		// Fast Open is the one way to put payload in a SYN.
		filled = filled && unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_FASTOPEN_NO_COOKIE, 1) == nil &&
			unix.SetsockoptInt(s.fd, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT, 1) == nil
	}
	if err := s.connect(); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	if !filled && !s.flow.UDP {
		return nil
	}
	s.payload = make([]byte, s.payloadSize(filled))
	_, _ = rand.Read(s.payload)
	if _, err := unix.Write(s.fd, s.payload); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return nil
}

func (s *socket) payloadSize(filled bool) int {
	mtu, err := unix.GetsockoptInt(s.fd, s.level, s.mtu)
	if !filled || err != nil {
		return 0
	}
	return min(maxPayload, mtu-s.udpHeaders)
}

func (s *socket) connect() error {
	bind := unix.Bind
	if s.listener != nil {
		bind = func(fd int, address unix.Sockaddr) error { return bindBeside(s.listener, fd, address) }
	}
	if err := bind(s.fd, sockaddr(s.flow.Source)); err != nil {
		return err
	}
	transport.Pin(uintptr(s.fd))
	if s.flow.Labelled && s.domain == unix.AF_INET6 {
		return transport.ConnectLabelled(uintptr(s.fd), s.flow.Destination)
	}
	return unix.Connect(s.fd, sockaddr(s.flow.Destination))
}

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func (s *socket) await(deadline time.Time) Answer {
	poll := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}
	if s.flow.UDP {
		poll[0].Events = 0
	}
	for poll[0].Revents == 0 && time.Now().Before(deadline) {
		_, _ = unix.Poll(poll, 1+int(time.Until(deadline).Milliseconds()))
	}
	if poll[0].Revents == 0 {
		return Answer{}
	}
	if answer, ok := s.readICMP(); ok {
		return answer
	}
	failure, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err != nil || failure != 0 && unix.Errno(failure) != unix.ECONNREFUSED {
		return Answer{}
	}
	return Answer{From: s.flow.Destination.Addr(), Arrived: true}
}

// extendedError is struct sock_extended_err, with RFC 4884's length.
type extendedError struct {
	Errno              uint32
	Origin, Type, _, _ uint8
	_                  uint32
	// Quoted is where extensions follow the quote, or 0.
	Quoted, _ uint16
}

// readICMP takes a message from the socket's error queue, if it has one.
func (s *socket) readICMP() (Answer, bool) {
	quote, control := make([]byte, 2048), make([]byte, 256)
	quoted, used, _, _, err := unix.Recvmsg(s.fd, quote, control, unix.MSG_ERRQUEUE)
	if err != nil {
		return Answer{}, false
	}
	_, data, _, err := unix.ParseOneSocketControlMessage(control[:used])
	if err != nil {
		return Answer{}, true
	}
	var report extendedError
	size, err := binary.Decode(data, binary.NativeEndian, &report)
	if err != nil || report.Origin != s.origin || len(data) < size+s.address[1] {
		return Answer{}, true
	}
	from, _ := netip.AddrFromSlice(data[size:][s.address[0]:s.address[1]])
	if report.Type != s.expired {
		// Any other message ends the route. From a firewall, it tells nothing of this hop.
		if from == s.flow.Destination.Addr() {
			return Answer{From: from, Arrived: true}, true
		}
		return Answer{}, true
	}
	if report.Quoted > 0 {
		quoted = min(quoted, int(report.Quoted))
	}
	return Answer{From: from, Quote: judge(s.payload, quote[:quoted], s.flow.UDP)}, true
}
