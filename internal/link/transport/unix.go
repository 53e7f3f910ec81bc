package transport

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"wireproof/internal/hint"
)

const unixPrefix = "unix:"

// Unix is the Dialer of a Unix socket's path.
type Unix string

// IsUnix tells unix:PATH from a port of a host that is named unix.
func IsUnix(address string) bool {
	path, ok := strings.CutPrefix(address, unixPrefix)
	return ok && (path == "" || strings.Trim(path, "0123456789") != "")
}

// ParseUnix takes unix:PATH, and Docker's unix://PATH.
func ParseUnix(address string) (Unix, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(address, unixPrefix), "//")
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return "", fmt.Errorf("the socket's path has %d bytes, past this system's limit of %d", len(path), limit)
	} else if path == "" {
		return "", errors.New("unix: needs the path of a socket")
	}
	return Unix(path), nil
}

func (u Unix) String() string { return unixPrefix + string(u) }

// Network implements net.Addr.
func (Unix) Network() string { return "unix" }

// unixConn names the socket's path at both of its ends, as a dialler has no name of its own.
type unixConn struct {
	*net.UnixConn
	path Unix
}

// Reset only closes: a Unix socket has no reset.
func (c unixConn) Reset() error { return c.Close() }

func (c unixConn) LocalAddr() net.Addr { return c.path }

func (c unixConn) RemoteAddr() net.Addr { return c.path }

// Dial implements Dialer.
func (u Unix) Dial(ctx context.Context, o Options) (Conn, error) {
	tuning := Tuning{Window: o.Window}
	dialer := net.Dialer{Control: socketControl(func(fd uintptr, _ string) error { return tuning.apply(fd) })}
	conn, err := dialer.DialContext(ctx, "unix", string(u))
	for errors.Is(err, syscall.EAGAIN) {
		// The listener's queue is full, which TCP would wait out by itself.
		time.Sleep(10 * time.Millisecond)
		conn, err = dialer.DialContext(ctx, "unix", string(u))
	}
	switch {
	case err == nil:
		return unixConn{conn.(*net.UnixConn), u}, nil
	case errors.Is(err, errRefused), errors.Is(err, fs.ErrNotExist):
		err = hint.With(fmt.Errorf("nothing listens on %s", u),
			"start 'wireproof receive --listen unix:PATH', or the forwarder")
		return nil, Mark(err, ErrUnreachable, ErrRefused)
	default:
		return nil, Mark(fmt.Errorf("cannot reach %s: %w", u, err), ErrUnreachable)
	}
}

type unixListener struct {
	*net.UnixListener
	path Unix
}

func (l unixListener) Addr() net.Addr { return l.path }

func (l unixListener) Accept() (Conn, error) {
	conn, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return unixConn{conn, l.path}, nil
}

// Listen makes the socket, which Close removes. It replaces one that a killed listener left.
func (u Unix) Listen(ctx context.Context) (Listener, error) {
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "unix", string(u))
	if errors.Is(err, errInUse) && u.isStale(ctx) && os.Remove(string(u)) == nil {
		listener, err = config.Listen(ctx, "unix", string(u))
	}
	if errors.Is(err, errInUse) {
		return nil, hint.With(fmt.Errorf("cannot listen on %s: the path is in use", u), "choose another with --listen")
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", u, err)
	}
	return unixListener{listener.(*net.UnixListener), u}, nil
}

func (u Unix) isStale(ctx context.Context) bool {
	info, err := os.Lstat(string(u))
	if err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := u.Dial(ctx, Options{})
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, ErrRefused)
}
