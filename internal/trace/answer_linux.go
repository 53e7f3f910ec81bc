package trace

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

func portOf(address unix.Sockaddr) int {
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return address.Port
	case *unix.SockaddrInet6:
		return address.Port
	default:
		return 0
	}
}

func (s *socket) await(deadline time.Time) Answer {
	poll := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}
	if s.udp {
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
	// The destination may refuse a probe, or take its payload for a stranger's and hang up before this looks.
	arrivals := []unix.Errno{0, unix.ECONNREFUSED, unix.ECONNRESET, unix.EPIPE}
	if err != nil || !slices.Contains(arrivals, unix.Errno(failure)) {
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
	quoted, used, _, to, err := unix.Recvmsg(s.fd, quote, control, unix.MSG_ERRQUEUE)
	if err != nil {
		return Answer{}, false
	}
	_, data, _, err := unix.ParseOneSocketControlMessage(control[:used])
	if err != nil || portOf(to) != int(s.flow.Destination.Port()) {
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
	return Answer{From: from, Quote: compareQuote(s.payload, quote[:quoted], s.udp)}, true
}
