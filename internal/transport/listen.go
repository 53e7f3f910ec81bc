package transport

import (
	"context"
	"net"
	"net/netip"
	"slices"
)

// ParseListen takes a receiver's own address, and returns the call that listens there.
func ParseListen(address string, port int) (func(context.Context) (Listener, error), error) {
	if IsUnix(address) {
		socket, err := ParseUnix(address)
		return socket.Listen, err
	}
	address, err := WithPort(address, port)
	return func(ctx context.Context) (Listener, error) { return ListenTCP(ctx, address) }, err
}

// Reachable is a listener's address, with one of the host's own for a wildcard.
func Reachable(listening net.Addr) string {
	at := AddrPort(listening)
	if !at.Addr().IsUnspecified() {
		return listening.String()
	}
	own := append(HostAddresses(), netip.MustParsePrefix("127.0.0.1/8"))
	return netip.AddrPortFrom(own[0].Addr(), at.Port()).String()
}

// HostAddresses lists those that another host might reach, with their subnets, IPv4 first.
func HostAddresses() (found []netip.Prefix) {
	links, _ := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if prefix, _ := netip.ParsePrefix(address.String()); prefix.Addr().IsGlobalUnicast() {
				found = append(found, prefix)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b netip.Prefix) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return found
}
