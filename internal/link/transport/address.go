package transport

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// DefaultPort is where a receiver listens unless told otherwise.
const DefaultPort = 20165

// WithPort turns HOST, HOST:PORT or an IPv6 address with or without brackets
// into host:port.
func WithPort(address string, fallback int) (string, error) {
	address = strings.TrimSpace(address)
	if strings.ContainsAny(address, "/ \t") {
		return "", fmt.Errorf("%q is not HOST or HOST:PORT", address)
	}
	host, port := address, strconv.Itoa(fallback)
	if strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]") {
		host = address[1 : len(address)-1]
	}
	if _, notIP := netip.ParseAddr(host); notIP != nil && strings.Contains(address, ":") {
		var err error
		host, port, err = net.SplitHostPort(address)
		if err != nil {
			return "", fmt.Errorf("%q is not HOST or HOST:PORT", address)
		}
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("the port of %q is not a number from 0 to 65535", net.JoinHostPort(host, port))
	}
	return net.JoinHostPort(host, port), nil
}

// Target is WithPort for an address to dial, which needs a host and a real port.
func Target(address string, fallback int) (string, error) {
	target, err := WithPort(address, fallback)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(target, ":"):
		return "", errors.New("the address has no host")
	case strings.HasSuffix(target, ":0"):
		return "", fmt.Errorf("cannot dial port 0 of %q", address)
	}
	return target, nil
}

// AddrPort returns a socket's IP address and port, with IPv4 in its own form.
// It is the zero value for an address that has neither.
func AddrPort(address net.Addr) netip.AddrPort {
	both, _ := netip.ParseAddrPort(address.String())
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}
