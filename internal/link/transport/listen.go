package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"wireproof/internal/hint"
)

// ParseListen takes a receiver's own address, and returns the call that listens there.
// Of the options, it uses Bind, Port, Family and Device.
func ParseListen(address string, o Options) (func(context.Context) (Listener, error), error) {
	if IsUnix(address) {
		if o.Bind != "" || o.Device != "" || o.Family != 0 {
			return nil, errors.New("a Unix socket has no IP address, so -B, --bind-dev, -4 and -6 do not apply")
		}
		socket, err := ParseUnix(address)
		return socket.Listen, err
	}
	if strings.Contains(address, "://") {
		return nil, hint.With(fmt.Errorf("--listen: %q is not HOST:PORT or unix:PATH", address),
			"a receiver answers plain TCP and HTTP on its one port; for TLS, put a terminator in front of it")
	}
	address, err := WithPort(address, o.Port)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if host, port, _ := net.SplitHostPort(address); o.Bind != "" && host != "" {
		return nil, errors.New("-B and --listen both name an address; give one")
	} else if o.Bind != "" {
		address = net.JoinHostPort(strings.Trim(o.Bind, "[]"), port)
	}
	return func(ctx context.Context) (Listener, error) { return listenTCP(ctx, address, o) }, nil
}

// Reachable is a listener's address, with one of the host's own for a wildcard.
func Reachable(listening net.Addr, o Options) string {
	at := AddrPort(listening)
	if !at.Addr().IsUnspecified() {
		return listening.String()
	}
	loopback := []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8"), netip.MustParsePrefix("::1/128")}
	own := slices.DeleteFunc(append(HostAddresses(o.Device), loopback...), func(address netip.Prefix) bool {
		return o.Family != 0 && address.Addr().Is4() != (o.Family == 4)
	})
	return netip.AddrPortFrom(own[0].Addr(), at.Port()).String()
}

// HostAddresses lists those that another host might reach, with their subnets, IPv4 first.
// It keeps to one interface, if that is named.
func HostAddresses(device string) (found []netip.Prefix) {
	links, _ := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp == 0 || device != "" && link.Name != device {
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
