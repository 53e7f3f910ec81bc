package udp

import (
	"errors"
	"net"
	"net/netip"
	"runtime"
	"syscall"

	"golang.org/x/net/ipv4"
)

const (
	// Largest is the most that a UDP datagram holds over both IP versions.
	Largest = 65507
	// wantedBuffer lets a reader lose the processor for some milliseconds without loss.
	wantedBuffer = 4 << 20
	// A batch is the datagrams of one system call.
	minBatch, maxBatch = 16, 64
	// maxProcessors is about as many writers as one goroutine makes frames for.
	maxProcessors = 8
	// maxUnpolled is the most sockets of a session that get a second descriptor each.
	maxUnpolled = 64
)

// processors is how many of them read a port, or write a session's frames.
func processors() int { return min(runtime.GOMAXPROCS(0), maxProcessors) }

type udpConn interface {
	net.PacketConn
	syscall.Conn
}

// socket is a UDP socket that sends without checksums, and moves datagrams in batches.
type socket struct {
	udpConn
	batches *ipv4.PacketConn // its batch calls serve IPv6 too
	// buffer is the size of the receive buffer, as the kernel counts it.
	buffer int
}

// newSocket is for one of so many sockets that a session has at this end.
func newSocket(opened *net.UDPConn, among int) *socket {
	var conn udpConn = opened
	if among <= maxUnpolled {
		conn = unpoll(opened)
	}
	return &socket{udpConn: conn, batches: ipv4.NewPacketConn(conn), buffer: receiveBuffer(conn)}
}

// read hands over each datagram until the socket closes. It then reuses the memory.
func (s *socket) read(batch int, handle func(*ipv4.Message, []byte)) {
	// The odd stride keeps the buffers from sharing the same few cache sets.
	const stride, controlSize = 64<<10 + 1536, 64
	memory, messages := make([]byte, batch*stride), make([]ipv4.Message, batch)
	for i := range messages {
		messages[i] = ipv4.Message{Buffers: [][]byte{memory[i*stride:][:stride]}, OOB: make([]byte, controlSize)}
	}
	for {
		// Any other error is the echo of an ICMP message, and comes once.
		n, err := s.batches.ReadBatch(messages, 0)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		for i := range n {
			handle(&messages[i], messages[i].Buffers[0][:messages[i].N])
		}
	}
}

// route is the way to a flow's other end.
type route struct {
	socket        *socket
	local, remote netip.AddrPort
	// to and control are nil on a connected socket. Control picks the source address.
	to      net.Addr
	control []byte
}

// write sends a batch. Only an error that would last is one: a datagram that
// this host refuses for now is lost, like one that the path drops.
func (r *route) write(messages []ipv4.Message) error {
	for i := range messages {
		messages[i].Addr, messages[i].OOB = r.to, r.control
	}
	for len(messages) > 0 {
		n, err := r.socket.batches.WriteBatch(messages, 0)
		if errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.EMSGSIZE) {
			return err
		}
		messages = messages[max(n, 1):]
	}
	return nil
}

func (r *route) writeOne(data []byte) error {
	return r.write([]ipv4.Message{{Buffers: [][]byte{data}}})
}

func addressOf(address net.Addr) netip.AddrPort {
	udp, _ := address.(*net.UDPAddr)
	a := udp.AddrPort()
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}

// overhead is the size of the IP and UDP headers.
func overhead(address netip.Addr) int {
	if address.Is4() {
		return 28
	}
	return 48
}
