package transport

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file chooses what a router hashes: the source port and the IPv6 flow label.

// newDialer returns a dialer from source. It binds the socket itself, as a flow label needs the port to be known.
func newDialer(source *net.TCPAddr, o Options) *net.Dialer {
	return &net.Dialer{KeepAlive: -1, Control: socketControl(func(fd uintptr, address string) error {
		peer, _ := netip.ParseAddrPort(address)
		ipv6 := !peer.Addr().Unmap().Is4()
		if err := o.Apply(fd); err != nil {
			return err
		}
		chosen := source != nil || !o.AnyPort && (o.OddPort || ipv6)
		if chosen {
			err := bind(int(fd), source.AddrPort(), ipv6, o.OddPort)
			if source == nil && errors.Is(err, unix.EADDRINUSE) {
				// Every port has some connection, if only in TIME_WAIT. connect can still share one.
				chosen = false
			} else if err != nil {
				return os.NewSyscallError("bind", err)
			}
		}
		// A port in TIME_WAIT is free for --cport only if its last owner allowed reuse.
		_ = reuseAddress(fd)
		if chosen && ipv6 {
			return ConnectLabelled(fd, peer, 0)
		}
		return nil
	})}
}

// bind takes the source's port, or else a free one of the wanted parity.
func bind(fd int, source netip.AddrPort, ipv6, odd bool) error {
	to := func(port int) error {
		if ipv6 {
			address := source.Addr()
			return unix.Bind(fd, &unix.SockaddrInet6{Port: port, Addr: address.As16(), ZoneId: zoneIndex(address)})
		}
		address := &unix.SockaddrInet4{Port: port}
		copy(address.Addr[:], source.Addr().Unmap().AsSlice())
		return unix.Bind(fd, address)
	}
	if source.Port() != 0 {
		_ = reuseAddress(uintptr(fd))
		return to(int(source.Port()))
	}
	// Left to itself, bind gives an odd port.
	low, high := ephemeralPorts()
	for tries := 0; !odd && high > low+1 && tries < 8; tries++ {
		if err := to((low + 1 + rand.IntN(high-low)) &^ 1); !errors.Is(err, unix.EADDRINUSE) {
			return err
		}
	}
	return to(0)
}

var ephemeralPorts = sync.OnceValues(func() (low, high int) {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, _ = fmt.Sscan(string(text), &low, &high)
	return low, high
})

func zoneIndex(address netip.Addr) (index uint32) {
	if address.Zone() == "" {
		return 0
	}
	if link, err := net.InterfaceByName(address.Zone()); err == nil {
		return uint32(link.Index)
	}
	_, _ = fmt.Sscan(address.Zone(), &index)
	return index
}

// Pin keeps Linux from moving a socket to another route after a time-out. Unless it is to keep the
// flow label that Linux drew, it also takes that away. An accepted socket cannot choose one, and then sends none.
func Pin(fd uintptr, keepLabel bool) {
	// An older kernel lacks the first option, and an IPv4 socket the second.
	_ = setInt(fd, unix.SOL_SOCKET, unix.SO_TXREHASH, 0)
	if !keepLabel {
		_ = setInt(fd, unix.IPPROTO_IPV6, unix.IPV6_AUTOFLOWLABEL, 0)
	}
}

// WatchFlowLabel has Linux note the flow label of what the peer sends. That slows the
// connection until the returned function is called, which gives the label, or 0 for none.
func WatchFlowLabel(conn Conn) (label func() uint32) {
	control(conn, func(fd uintptr) { _ = setInt(fd, unix.IPPROTO_IPV6, optionFlowInfo, 1) })
	return func() uint32 {
		request := flowLabelRequest{flags: flowLabelRemote}
		size := uint32(unsafe.Sizeof(request))
		control(conn, func(fd uintptr) {
			_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.IPPROTO_IPV6, optionFlowLabelManager,
				uintptr(unsafe.Pointer(&request)), uintptr(unsafe.Pointer(&size)), 0)
			_ = setInt(fd, unix.IPPROTO_IPV6, optionFlowInfo, 0)
		})
		return binary.BigEndian.Uint32(request.label[:])
	}
}

// FlowLabel is the IPv6 flow label of every connection that is dialled from a
// port. Linux would draw one at random, and the port would not decide the route.
func FlowLabel(port uint16) uint32 {
	// Linux may keep the upper half of the labels for the ones that it draws.
	const labels = 1<<19 - 1
	return 1 + uint32(uint64(port)*0x9e3779b97f4a7c15>>32)%labels
}

// From linux/in6.h.
const (
	optionFlowInfo         = 11
	optionFlowLabelManager = 32
	optionFlowInfoSend     = 33
	flowLabelShareAny      = 255
	flowLabelCreate        = 1
	flowLabelRemote        = 8
)

// flowLabelRequest is struct in6_flowlabel_req.
type flowLabelRequest struct {
	destination [16]byte
	label       [4]byte
	_, share    uint8
	flags       uint16
	_           [8]byte
}

// ConnectLabelled begins to connect a bound IPv6 socket, with a flow label, or with 0 that of
// its port. Go has no way to give a label, but its own connect call then finds
// the connection under way, and waits for it.
func ConnectLabelled(fd uintptr, peer netip.AddrPort, flowLabel uint32) error {
	bound, err := unix.Getsockname(int(fd))
	local, ok := bound.(*unix.SockaddrInet6)
	if !ok {
		return err
	}
	var label, port [4]byte
	binary.BigEndian.PutUint32(label[:], cmp.Or(flowLabel, FlowLabel(uint16(local.Port))))
	binary.BigEndian.PutUint16(port[:], peer.Port())
	to := unix.RawSockaddrInet6{
		Family: unix.AF_INET6, Addr: peer.Addr().As16(), Scope_id: zoneIndex(peer.Addr()),
		Port: binary.NativeEndian.Uint16(port[:]), Flowinfo: binary.NativeEndian.Uint32(label[:]),
	}
	connect := func() unix.Errno {
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, fd, uintptr(unsafe.Pointer(&to)), unsafe.Sizeof(to))
		return errno
	}
	_ = setInt(fd, unix.IPPROTO_IPV6, optionFlowInfoSend, 1)
	errno := connect()
	if errno == unix.EINVAL {
		// Where any program holds a label for itself, every label needs a lease.
		request, _ := binary.Append(nil, binary.NativeEndian,
			flowLabelRequest{destination: to.Addr, label: label, share: flowLabelShareAny, flags: flowLabelCreate})
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_IPV6, optionFlowLabelManager, string(request))
		errno = connect()
	}
	if errno == 0 || errno == unix.EINPROGRESS || errno == unix.EINVAL {
		// Without a lease, the connection is made with no label of ours.
		return nil
	}
	return os.NewSyscallError("connect", errno)
}

// LabelDatagrams gives a connected IPv6 socket the flow label of its port, in place of a random one.
func LabelDatagrams(conn *net.UDPConn) {
	if peer := AddrPort(conn.RemoteAddr()); peer.Addr().Is6() {
		// If this fails, the socket stays connected as it was.
		control(conn, func(fd uintptr) { _ = ConnectLabelled(fd, peer, 0) })
	}
}
