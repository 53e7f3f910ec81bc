package transport_test

import (
	"errors"
	"runtime"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
)

func openTCP(t *testing.T) (transport.Dialer, transport.Listener) {
	listener, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return transport.TCP(listener.Addr().String()), listener
}

func TestTCP(t *testing.T) { transporttest.Suite(t, openTCP) }

func TestMemory(t *testing.T) {
	transporttest.Suite(t, func(*testing.T) (transport.Dialer, transport.Listener) {
		memory := transporttest.NewMemory()
		return memory, memory
	})
}

func TestSourcePortsOfBothParities(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux prefers one parity")
	}
	dialer, _ := openTCP(t)
	for _, bind := range []string{"", "127.0.0.1"} {
		var parities [2]int
		for i := range 16 {
			conn, err := dialer.Dial(t.Context(), transport.Options{Bind: bind, OddPort: i%2 == 1})
			if err != nil {
				t.Fatal(err)
			}
			parities[transport.AddrPort(conn.LocalAddr()).Port()%2]++
			_ = conn.Reset()
		}
		if min(parities[0], parities[1]) == 0 {
			t.Errorf("from %q, even and odd ports: %v", bind, parities)
		}
	}
}

func TestASourcePortInUse(t *testing.T) {
	dialer, _ := openTCP(t)
	first, err := dialer.Dial(t.Context(), transport.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = first.Close() }()
	_, err = dialer.Dial(t.Context(), transport.Options{Port: int(transport.AddrPort(first.LocalAddr()).Port())})
	if !errors.Is(err, transport.ErrPortTaken) || errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestAddresses(t *testing.T) {
	for given, want := range map[string]string{
		"vm2": "vm2:20165", "vm2:80": "vm2:80", "::1": "[::1]:20165", "[::1]": "[::1]:20165",
		"[fe80::1%eth0]:9": "[fe80::1%eth0]:9",
		"":                 "", ":80": "", "vm2:0": "", "vm2:http": "", "vm2:70000": "", "http://vm2": "", "a:b:c": "",
	} {
		if got, err := transport.Target(given, transport.DefaultPort); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", given, got, err)
		}
	}
}

func TestDescribeAfterAHalfClose(t *testing.T) {
	dialer, _ := openTCP(t)
	conn, err := dialer.Dial(t.Context(), transport.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.CloseWrite()
	open := transport.Describe(conn)
	if open.Remote != dialer.String() || runtime.GOOS == "linux" && (open.MSS == 0 || open.Retransmissions == nil) {
		t.Errorf("half-closed: %+v", open)
	}
	_ = conn.Close()
	if closed := transport.Describe(conn); closed != (event.Socket{Local: open.Local, Remote: open.Remote}) {
		t.Errorf("closed: %+v", closed)
	}
}
