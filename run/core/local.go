package core

import (
	"net/netip"
	"os"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/link/transport"
)

// Greeting is one end's account of itself.
type Greeting struct {
	Host event.Host
	// Machine is the host name, whatever --name says.
	Machine string
	// Socket is that of the run's first connection.
	Socket event.Socket
}

// Local is this end's host.
type Local struct {
	Greeting
	// Opened is when the first connection was.
	Opened  time.Time
	role    event.Role
	watcher *host.Watcher
}

// NewLocal describes this end of a run's first connection. A dialler's address
// is its host alone, as its connections come from many ports.
func NewLocal(end End, conn transport.Conn, role event.Role) *Local {
	watcher := host.Watch(transport.AddrPort(conn.LocalAddr()).Addr(), transport.AddrPort(conn.RemoteAddr()).Addr())
	l := &Local{Opened: time.Now().UTC(), role: role, watcher: watcher}
	l.Host, l.Socket = watcher.Description(), transport.Describe(conn)
	l.Host.Node, l.Host.Labels = event.Node{Name: end.Name, Address: l.Socket.Local}, end.Labels
	if role == event.Dialer {
		l.Host.Node = l.Host.Node.WithoutPort()
	}
	l.Machine, _ = os.Hostname()
	return l
}

// Node is what the run calls this end.
func (l *Local) Node() event.Node { return l.Host.Node }

func (l *Local) facts() event.Host {
	facts := l.watcher.Facts()
	facts.Node, facts.Labels = l.Host.Node, l.Host.Labels
	return facts
}

// OnLoopback says that data between two ends never leaves one host. It compares
// host names too, as a forwarded port shows both ends a loopback address.
func OnLoopback(a, b Greeting) bool {
	local := func(view event.Socket) bool {
		from, _ := netip.ParseAddrPort(view.Local)
		to, _ := netip.ParseAddrPort(view.Remote)
		return to.IsValid() && (to.Addr().IsLoopback() || to.Addr() == from.Addr())
	}
	return local(a.Socket) && local(b.Socket) && a.Machine == b.Machine
}

// isDirect says whether the address that was reached is the listener's own.
func isDirect(dialer, listener Greeting) bool {
	reached, _ := netip.ParseAddrPort(dialer.Socket.Remote)
	own, _ := netip.ParseAddrPort(listener.Socket.Local)
	if !reached.IsValid() {
		return dialer.Socket.Remote == listener.Socket.Local
	}
	return reached.Port() == own.Port() && reached.Addr().WithZone("") == own.Addr().WithZone("")
}
