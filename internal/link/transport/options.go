package transport

import (
	"fmt"
	"net"
	"syscall"
	"time"
)

// Options say how to dial. A zero field leaves the choice to the host, and a
// transport without sockets ignores them all.
type Options struct {
	// Family is 4 or 6.
	Family int
	// Peer is the address that an earlier connection reached, so that a name with
	// several addresses does not spread one run over them.
	Peer net.Addr
	// Bind and Port choose the source.
	Bind string
	Port int
	// Device is the interface or VRF to dial through.
	Device string
	// OddPort asks for an odd source port. Linux gives even ones, and a router's
	// hash may then never choose some of its routes.
	OddPort bool
	// AnyPort leaves port and flow label to the host. A port that is chosen before
	// the connection is made is of no use to any other for a minute after it.
	AnyPort bool
	// SmallSegments asks, where the host allows, for packets that any path carries, whatever its MTU.
	SmallSegments bool
	// OnBadRecord, if set, is called for the damage that ends a TLS connection. It must not wait.
	OnBadRecord func(BadRecord)
	Tuning
}

// Tuning is what both ends set on a data socket.
type Tuning struct {
	Window     int
	MSS        int
	Congestion string
	Nagle      bool
	// TrafficClass is the IP header's type of service.
	TrafficClass int
	// Pinned holds the connection to the route that its ports choose.
	Pinned bool
	// KeepLabel lets the IPv6 flow label that the host drew take part in that choice.
	KeepLabel bool
}

// Network adds a family, if there is one, to a name such as "tcp" or "ip".
func Network(name string, family int) string {
	if family == 0 {
		return name
	}
	return fmt.Sprint(name, family)
}

// optionError is a socket option that this host would not take.
type optionError struct {
	flag string
	err  error
}

func (e optionError) Error() string { return fmt.Sprintf("cannot set %s: %v", e.flag, e.err) }

func (e optionError) Unwrap() error { return e.err }

// Tune applies t to a connection that was accepted. The dialler's segment size
// already binds both directions.
func Tune(conn Conn, t Tuning) (err error) {
	t.MSS = 0
	control(conn, func(fd uintptr) { err = t.apply(fd) })
	return err
}

// Apply sets the options of a socket that has yet to be bound.
func (o Options) Apply(fd uintptr) error {
	if o.Device != "" {
		if err := bindDevice(fd, o.Device); err != nil {
			return optionError{"--bind-dev " + o.Device, err}
		}
	}
	if o.SmallSegments {
		const everywhere = 536
		_ = setMSS(fd, everywhere)
	}
	return o.apply(fd)
}

func (t Tuning) apply(fd uintptr) error {
	if t.Pinned {
		Pin(fd, t.KeepLabel)
	}
	for _, option := range []struct {
		wanted bool
		flag   string
		set    func() error
	}{
		{t.Window > 0, "-w", func() error { return setInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, t.Window) }},
		{t.Window > 0, "-w", func() error { return setInt(fd, syscall.SOL_SOCKET, syscall.SO_RCVBUF, t.Window) }},
		{t.Nagle, "--no-delay=false", func() error { return setInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 0) }},
		{t.TrafficClass != 0, "-S or --dscp", func() error { return setTrafficClass(fd, t.TrafficClass) }},
		{t.MSS > 0, "-M", func() error { return setMSS(fd, t.MSS) }},
		{t.Congestion != "", "-C " + t.Congestion, func() error { return setCongestion(fd, t.Congestion) }},
	} {
		if !option.wanted {
			continue
		}
		if err := option.set(); err != nil {
			return optionError{option.flag, err}
		}
	}
	return nil
}

// Window is the size of the socket's buffer for sending or for receiving, in
// the terms of Tuning.Window; or 0 if unknown. Hosts cut it to their limit
// without an error.
func Window(conn Conn, sending bool) (size int) {
	option := syscall.SO_RCVBUF
	if sending {
		option = syscall.SO_SNDBUF
	}
	control(conn, func(fd uintptr) { size, _ = getInt(fd, syscall.SOL_SOCKET, option) })
	return max(0, size/bufferOverhead)
}

// LimitUnsent bounds what waits in the socket for TCP to send it, where the host
// allows that. It does not limit what is in flight.
func LimitUnsent(conn Conn, bytes int) { control(conn, func(fd uintptr) { limitUnsent(fd, bytes) }) }

// LimitBackOff has TCP retransmit about once a second at least, where the host
// allows that. On a link that is too small for all its connections, the unlucky
// ones otherwise wait for many seconds, even once the link is idle.
func LimitBackOff(conn Conn, roundTrip time.Duration) {
	const usualGiveUp = 15 * time.Minute
	control(conn, func(fd uintptr) { limitBackOff(fd, max(time.Second, 4*roundTrip), usualGiveUp) })
}

// ForDatagrams leaves out the options that only TCP has.
func (o Options) ForDatagrams() Options {
	return Options{Device: o.Device, Tuning: Tuning{Window: o.Window, TrafficClass: o.TrafficClass}}
}
