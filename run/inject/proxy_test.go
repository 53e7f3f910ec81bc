package inject_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	_ "wireproof/internal/seeded"
	"wireproof/run/inject"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// ends are the two ends of one connection through a proxy.
type ends struct {
	client, server *net.TCPConn
	proxy          *inject.Proxy
	stop           func()
}

func connect(t *testing.T, plan inject.Plan) ends {
	t.Helper()
	back := listen(t)
	front, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	e := ends{proxy: inject.NewProxy(plan, back.Addr().String()), stop: stop}
	served := make(chan error)
	go func() { served <- e.proxy.Serve(ctx, front) }()
	t.Cleanup(func() { check(t, <-served) })
	e.client, err = net.DialTCP("tcp", nil, front.Addr().(*net.TCPAddr))
	check(t, err)
	e.server, err = back.AcceptTCP()
	check(t, err)
	for _, conn := range []*net.TCPConn{e.client, e.server} {
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { _ = conn.Close() })
	}
	return e
}

func transfer(t *testing.T, from, to *net.TCPConn, data []byte) []byte {
	t.Helper()
	sent := make(chan error, 1)
	go func() {
		_, err := from.Write(data)
		sent <- errors.Join(err, from.CloseWrite())
	}()
	got, err := io.ReadAll(to)
	check(t, errors.Join(err, <-sent))
	return got
}

func TestEachDirectionOutlivesTheOthersHalfClose(t *testing.T) {
	data := noise(1 << 20)
	for _, kind := range append(event.DamageKinds(), "") {
		e := connect(t, inject.Plan{Kind: kind, Every: 1 << 50})
		forward, reverse := transfer(t, e.client, e.server, data), transfer(t, e.server, e.client, data)
		clean := kind == ""
		if bytes.Equal(forward, data) != clean || bytes.Equal(reverse, data) != clean ||
			(e.proxy.Faults() == 2) == clean {
			t.Errorf("%q: %d faults, in %d and %d bytes", kind, e.proxy.Faults(), len(forward), len(reverse))
		}
	}
}

func TestAResetStaysAReset(t *testing.T) {
	reset := func(conn *net.TCPConn) { check(t, errors.Join(conn.SetLinger(0), conn.Close())) }
	for name, cut := range map[string]func(ends) *net.TCPConn{
		"by the client": func(e ends) *net.TCPConn { reset(e.client); return e.server },
		"by the server": func(e ends) *net.TCPConn { reset(e.server); return e.client },
		"by the proxy":  func(e ends) *net.TCPConn { e.stop(); return e.server },
	} {
		e := connect(t, inject.Plan{})
		_, err := e.client.Write([]byte{1})
		check(t, err)
		_, err = e.server.Read(make([]byte, 1))
		check(t, err)
		var failure net.Error
		if _, err := io.ReadAll(cut(e)); !errors.As(err, &failure) || failure.Timeout() {
			t.Errorf("cut %s, the other end read %v", name, err)
		}
	}
}

func TestHeldBytesArriveOnAnIdleConnection(t *testing.T) {
	for _, plan := range []inject.Plan{{Kind: event.Displaced, Distance: 1 << 20}, {Kind: event.Truncated}} {
		e, data := connect(t, plan), noise(4096)
		_, err := e.client.Write(data)
		check(t, err)
		_, err = io.ReadFull(e.server, data)
		check(t, err)
	}
}

func TestAnUnreachableTargetIsReported(t *testing.T) {
	front, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	proxy := inject.NewProxy(inject.Plan{}, "127.0.0.1:no-such-port")
	var reported error
	proxy.OnError = func(err error) { reported = err; stop() }
	client, err := net.DialTCP("tcp", nil, front.Addr().(*net.TCPAddr))
	check(t, err)
	defer func() { _ = client.Close() }()
	check(t, proxy.Serve(ctx, front))
	if _, err := io.ReadAll(client); err == nil || reported == nil {
		t.Errorf("the client read %v, and the proxy reported %v", err, reported)
	}
}
