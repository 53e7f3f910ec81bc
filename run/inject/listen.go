package inject

import (
	"context"
	"fmt"
	"net"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
)

// Listen opens a proxy's port. It refuses a target that is that very port, which the proxy would dial without end.
func Listen(ctx context.Context, address, target string) (transport.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", target)
	if err != nil {
		return nil, fmt.Errorf("cannot forward to %s: %w", target, err)
	}
	listener, err := transport.ListenTCP(ctx, address)
	if err != nil {
		return nil, err
	}
	if reaches(resolved, listener.Addr().(*net.TCPAddr)) {
		_ = listener.Close()
		err := fmt.Errorf("%s is this proxy's own address", target)
		return nil, hint.With(err, "give the receiver's, or another --listen")
	}
	return listener, nil
}

func reaches(target, listen *net.TCPAddr) bool {
	wildcard := func(ip net.IP) bool { return ip == nil || ip.IsUnspecified() }
	local := func(ip net.IP) bool { return wildcard(ip) || ip.IsLoopback() }
	return listen.Port == target.Port && (listen.IP.Equal(target.IP) ||
		local(listen.IP) && local(target.IP) && (wildcard(listen.IP) || wildcard(target.IP)))
}
