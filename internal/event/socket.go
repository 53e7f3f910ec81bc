package event

import "net/netip"

// LocalPort is 0 for a socket that has none.
func (s Socket) LocalPort() int {
	local, _ := netip.ParseAddrPort(s.Local)
	return int(local.Port())
}
