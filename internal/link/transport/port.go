package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// listenOnBoth listens for TCP. Given port 0, it takes a port that is free for UDP too, since a receiver's
// datagrams use the same number and the system chooses for each protocol apart.
func listenOnBoth(ctx context.Context, config net.ListenConfig, network, address string) (net.Listener, error) {
	const tries = 16
	_, port, _ := net.SplitHostPort(address)
	for try := 1; ; try++ {
		listener, err := config.Listen(ctx, network, address)
		if err != nil || port != "0" || try == tries || !isTakenForUDP(AddrPort(listener.Addr())) {
			return listener, err
		}
		_ = listener.Close()
	}
}

func isTakenForUDP(address netip.AddrPort) bool {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err == nil {
		_ = socket.Close()
	}
	return errors.Is(err, errInUse)
}
