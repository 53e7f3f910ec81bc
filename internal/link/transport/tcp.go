package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"wireproof/internal/hint"
)

type tcpConn struct{ *net.TCPConn }

func (c tcpConn) Reset() error {
	_ = c.SetLinger(0)
	return c.Close()
}

// TCP is the Dialer of a host:port.
type TCP string

func (t TCP) String() string { return string(t) }

// Dial implements Dialer.
func (t TCP) Dial(ctx context.Context, o Options) (Conn, error) {
	network, address := Network("tcp", o.Family), string(t)
	if o.Peer != nil {
		address = o.Peer.String()
	}
	var source *net.TCPAddr
	if o.Bind != "" || o.Port != 0 {
		var err error
		source, err = net.ResolveTCPAddr(network, net.JoinHostPort(o.Bind, fmt.Sprint(o.Port)))
		if err != nil {
			return nil, fmt.Errorf("-B %s: %w", o.Bind, err)
		}
	}
	if source != nil && source.IP != nil && !source.IP.IsUnspecified() && o.Family == 0 {
		network = "tcp6"
		if source.IP.To4() != nil {
			network = "tcp4"
		}
	}
	conn, err := newDialer(source, o).DialContext(ctx, network, address)
	if err != nil {
		return nil, t.explain(err, o)
	}
	// Go turns Nagle's algorithm off once it has connected.
	dialled := tcpConn{conn.(*net.TCPConn)}
	if o.Nagle {
		_ = dialled.SetNoDelay(false)
	}
	return dialled, nil
}

// socketControl makes a net.Dialer's Control of a function that takes the socket.
func socketControl(use func(fd uintptr, address string) error) func(string, string, syscall.RawConn) error {
	return func(_, address string, raw syscall.RawConn) error {
		var failure error
		if err := raw.Control(func(fd uintptr) { failure = use(fd, address) }); err != nil {
			return err
		}
		return failure
	}
}

func (t TCP) explain(err error, o Options) error {
	var (
		lookup *net.DNSError
		option optionError
		wrong  *net.AddrError
		call   *net.OpError
	)
	switch {
	case errors.As(err, &option):
		return option
	case errors.As(err, &wrong):
		return hint.With(fmt.Errorf("cannot dial %s: %w", t, wrong), "check the address against -4, -6 and -B")
	case errors.Is(err, syscall.EMFILE):
		return hint.With(fmt.Errorf("cannot dial %s: out of file descriptors", t), "raise 'ulimit -n' or lower -P")
	case errors.Is(err, errInUse), errors.Is(err, errNotAvailable):
		return Mark(explainSource(err, o), ErrPortTaken)
	case errors.Is(err, errRefused):
		err = fmt.Errorf("%s refused the connection", t)
		err = hint.With(err, "check that 'wireproof receive' is running there, on that port")
		return Mark(err, ErrUnreachable, ErrRefused)
	case errors.As(err, &lookup):
		err = fmt.Errorf("cannot resolve %s: %s", lookup.Name, lookup.Err)
		err = hint.With(err, "check the name, or give an address")
	case errors.As(err, &call) && call.Timeout():
		err = Mark(fmt.Errorf("no answer from %s", t), context.DeadlineExceeded)
		err = hint.With(err, "check the address, and that firewalls and security groups allow that TCP port")
	default:
		err = hint.With(fmt.Errorf("cannot reach %s: %w", t, err), "check the address, routes and firewalls")
	}
	return Mark(err, ErrUnreachable)
}

func explainSource(err error, o Options) error {
	if o.Port != 0 && (o.Bind == "" || errors.Is(err, errInUse)) {
		err := fmt.Errorf("source port %d is held by another connection, or by one that has just closed", o.Port)
		return hint.With(err, "a closed connection lets go of it within a minute; wait, or give another --cport")
	}
	return hint.With(fmt.Errorf("cannot dial from that address or source port: %w", err),
		"check -B and --cport, and that the host has free ports")
}

type tcpListener struct{ *net.TCPListener }

func (l tcpListener) Accept() (Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return tcpConn{conn}, nil
}

// ListenTCP opens a port.
func ListenTCP(ctx context.Context, address string) (Listener, error) {
	return listenTCP(ctx, address, Options{})
}

func listenTCP(ctx context.Context, address string, o Options) (Listener, error) {
	apply := func(fd uintptr, _ string) error { return o.Apply(fd) }
	config := net.ListenConfig{KeepAlive: -1, Control: socketControl(apply)}
	// Go listens with Multipath TCP unless told not to, and that is not the
	// stack that most applications use.
	config.SetMultipathTCP(false)
	listener, err := listenOnBoth(ctx, config, Network("tcp", o.Family), address)
	if errors.Is(err, errInUse) {
		return nil, hint.With(fmt.Errorf("cannot listen on %s: the port is in use", address),
			"stop what holds it, or choose another with --listen")
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return tcpListener{listener.(*net.TCPListener)}, nil
}
