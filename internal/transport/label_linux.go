package transport

import "net"

// LabelDatagrams gives a connected IPv6 socket the flow label of its port, in place of a random one.
func LabelDatagrams(conn *net.UDPConn) {
	raw, err := conn.SyscallConn()
	if peer := AddrPort(conn.RemoteAddr()); err == nil && peer.Addr().Is6() {
		// If this fails, the socket stays connected as it was.
		_ = raw.Control(func(fd uintptr) { _ = ConnectLabelled(fd, peer) })
	}
}
