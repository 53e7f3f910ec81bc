package udp

import (
	"encoding/binary"
	"errors"
	"math"
	"net/netip"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"wireproof/internal/link/transport"
)

// Available says why this system cannot send datagrams, or is nil.
var Available error

// prepare turns checksums off, and fragments too: without a checksum, those of
// two datagrams could be joined, and pass for damage.
func prepare(network string, raw syscall.RawConn, shared bool, options transport.Options) error {
	var failure error
	err := raw.Control(func(fd uintptr) {
		set := func(level, option, value int) {
			failure = errors.Join(failure, unix.SetsockoptInt(int(fd), level, option, value))
		}
		six := strings.HasSuffix(network, "6")
		set(unix.SOL_SOCKET, unix.SO_NO_CHECK, 1)
		set(unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO)
		if six {
			set(unix.IPPROTO_UDP, unix.UDP_NO_CHECK6_TX, 1)
			set(unix.IPPROTO_UDP, unix.UDP_NO_CHECK6_RX, 1)
			set(unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_DO)
		}
		if shared && six {
			set(unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
		} else if shared {
			set(unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
		}
		set(unix.SOL_SOCKET, unix.SO_RCVBUF, wantedBuffer)
		// With CAP_NET_ADMIN, net.core.rmem_max is no limit.
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, wantedBuffer)
		markChecksums(int(fd))
		failure = errors.Join(failure, options.ForDatagrams().Apply(fd))
	})
	return errors.Join(err, failure)
}

// markChecksums has the kernel take the spare byte off each message that arrives with a
// checksum. Nothing else shows a socket the UDP header, and so that a relay is on the path.
func markChecksums(fd int) {
	const header, checksumAt = 8, 6
	attach(fd, unix.SO_ATTACH_FILTER, []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtLen},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(header + messageSize + 1), SkipFalse: 5},
		bpf.LoadAbsolute{Off: header, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32([]byte(messageMagic)), SkipFalse: 3},
		bpf.LoadAbsolute{Off: checksumAt, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: 1},
		bpf.RetConstant{Val: uint32(header + messageSize)},
		bpf.RetConstant{Val: math.MaxUint32},
	})
}

// reusePort lets sockets of the same user, and of no other, bind the same port.
func reusePort(raw syscall.RawConn) (failure error) {
	err := raw.Control(func(fd uintptr) {
		failure = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
	})
	return errors.Join(err, failure)
}

// spreadFlows gives each datagram to one of a port's first sockets, by its source port. The
// kernel's own choice would move flows, and so reorder them, whenever a probe shares the port.
func spreadFlows(raw syscall.RawConn, sockets int) {
	if sockets == 1 {
		return
	}
	// ipHeader is SKF_NET_OFF. With IP options some other word is read, which a flow keeps too.
	const ipHeader, afterIPv4, afterIPv6 = 1<<32 - 1<<20, 20, 40
	_ = raw.Control(func(fd uintptr) {
		attach(int(fd), unix.SO_ATTACH_REUSEPORT_CBPF, []bpf.Instruction{
			bpf.LoadAbsolute{Off: ipHeader, Size: 1},
			bpf.JumpIf{Cond: bpf.JumpLessThan, Val: 6 << 4, SkipFalse: 2},
			bpf.LoadAbsolute{Off: ipHeader + afterIPv4, Size: 2},
			bpf.Jump{Skip: 1},
			bpf.LoadAbsolute{Off: ipHeader + afterIPv6, Size: 2},
			bpf.ALUOpConstant{Op: bpf.ALUOpMod, Val: uint32(sockets)},
			bpf.RetA{},
		})
	})
}

// attach gives a socket a program that it can do without.
func attach(fd, option int, instructions []bpf.Instruction) {
	code, _ := bpf.Assemble(instructions)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	_ = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, option, &program)
}

func getInt(conn udpConn, level, option int) (value int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { value, _ = unix.GetsockoptInt(int(fd), level, option) })
	}
	return value
}

func receiveBuffer(conn udpConn) int { return getInt(conn, unix.SOL_SOCKET, unix.SO_RCVBUF) }

// knownMTU is the kernel's idea of a connected socket's path, which ICMP lowers.
func knownMTU(r *route) int {
	if r.remote.Addr().Is4() {
		return getInt(r.socket.udpConn, unix.IPPROTO_IP, unix.IP_MTU)
	}
	return getInt(r.socket.udpConn, unix.IPPROTO_IPV6, unix.IPV6_MTU)
}

// destination reads which address of this host a datagram came to, and makes
// the control message that answers from it.
func destination(control []byte) (netip.Addr, []byte) {
	var four ipv4.ControlMessage
	var six ipv6.ControlMessage
	_, _ = four.Parse(control), six.Parse(control)
	ip := four.Dst
	if ip == nil {
		ip = six.Dst
	}
	address, _ := netip.AddrFromSlice(ip)
	address = address.Unmap()
	if address.Is4() {
		return address, unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: address.As4()})
	}
	return address, unix.PktInfo6(&unix.Inet6Pktinfo{Addr: address.As16()})
}

// trafficClass is the control message that marks one datagram, as a shared socket cannot be marked.
func trafficClass(to netip.Addr, class int) []byte {
	if class == 0 {
		return nil
	}
	control := make([]byte, unix.CmsgSpace(4))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&control[0]))
	header.Level, header.Type = unix.IPPROTO_IPV6, unix.IPV6_TCLASS
	if to.Is4() {
		header.Level, header.Type = unix.IPPROTO_IP, unix.IP_TOS
	}
	header.SetLen(unix.CmsgLen(4))
	binary.NativeEndian.PutUint32(control[unix.CmsgLen(0):], uint32(class))
	return control
}
