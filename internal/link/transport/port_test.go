package transport_test

import (
	"net"
	"testing"

	"wireproof/internal/link/transport"
)

// With so many UDP ports held, about 14 of the listeners would meet one by chance.
func TestAnyPortIsOneThatUDPCanHaveToo(t *testing.T) {
	const held, listeners = 200, 2000
	taken := map[uint16]bool{}
	for range held {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.Close() })
		taken[socket.LocalAddr().(*net.UDPAddr).AddrPort().Port()] = true
	}
	for range listeners {
		listener, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
		if taken[transport.AddrPort(listener.Addr()).Port()] {
			t.Fatalf("it listens on %v, which a UDP socket holds", listener.Addr())
		}
	}
}
