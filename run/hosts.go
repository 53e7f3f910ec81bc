package run

import (
	"net/netip"
	"os"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
)

// hosts is what the two ends said of themselves when the run opened.
type hosts struct {
	self, peer control.Greeting
	watcher    *host.Watcher
	opened     time.Time
}

// newHosts describes this end of a control connection. A dialler's address is
// its host alone, as its connections come from many ports.
func newHosts(end End, conn transport.Conn, role event.Role) *hosts {
	local, remote := transport.AddrPort(conn.LocalAddr()), transport.AddrPort(conn.RemoteAddr())
	h := &hosts{watcher: host.Watch(local.Addr(), remote.Addr()), opened: time.Now().UTC()}
	h.self = control.Greeting{Host: h.watcher.Description(), Socket: transport.Describe(conn)}
	h.self.Host.Node, h.self.Host.Labels = event.Node{Name: end.Name, Address: h.self.Socket.Local}, end.Labels
	if role == event.Dialer {
		h.self.Host.Node = h.self.Host.Node.WithoutPort()
	}
	h.self.Machine, _ = os.Hostname()
	return h
}

// inOrder sorts something of this end and of its peer by their roles.
func inOrder[T any](role event.Role, ours, theirs T) (dialer, listener T) {
	if role == event.Dialer {
		return ours, theirs
	}
	return theirs, ours
}

// facts describes this host, with what its counters have gained.
func (h *hosts) facts() event.Host {
	facts := h.watcher.Facts()
	facts.Node, facts.Labels = h.self.Host.Node, h.self.Host.Labels
	return facts
}

// onLoopback compares host names too, as a tunnel shows both ends a loopback address.
func (h *hosts) onLoopback() bool {
	local := func(view event.Socket) bool {
		from, _ := netip.ParseAddrPort(view.Local)
		to, _ := netip.ParseAddrPort(view.Remote)
		return to.IsValid() && (to.Addr().IsLoopback() || to.Addr() == from.Addr())
	}
	return local(h.self.Socket) && local(h.peer.Socket) && h.self.Machine == h.peer.Machine
}

// direct says whether the address that was reached is the listener's own.
func (h *hosts) direct(role event.Role) bool {
	dialer, listener := inOrder(role, h.self, h.peer)
	reached, _ := netip.ParseAddrPort(dialer.Socket.Remote)
	own, _ := netip.ParseAddrPort(listener.Socket.Local)
	if !reached.IsValid() {
		return dialer.Socket.Remote == listener.Socket.Local
	}
	return reached.Port() == own.Port() && reached.Addr().WithZone("") == own.Addr().WithZone("")
}
