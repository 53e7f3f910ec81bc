package transport_test

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"wireproof/internal/link/transport"
)

func TestNagleAndTrafficClassReachBothSockets(t *testing.T) {
	for _, tuning := range []transport.Tuning{{}, {Nagle: true, TrafficClass: 0x28}} {
		// A wildcard listens for both families, so its socket is IPv6 and the dialler's is not.
		listener, err := transport.ListenTCP(t.Context(), ":0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		address := fmt.Sprint("127.0.0.1:", transport.AddrPort(listener.Addr()).Port())
		near, err := transport.TCP(address).Dial(t.Context(), transport.Options{Tuning: tuning})
		if err != nil {
			t.Fatal(err)
		}
		far, err := listener.Accept()
		if err != nil || transport.Tune(far, tuning) != nil {
			t.Fatal("cannot accept and tune:", err)
		}
		for _, conn := range []transport.Conn{near, far} {
			raw, _ := transport.Raw(conn)
			_ = raw.Control(func(fd uintptr) {
				noDelay, _ := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NODELAY)
				class, _ := unix.GetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_TOS)
				if (noDelay == 0) != tuning.Nagle || class != tuning.TrafficClass {
					t.Errorf("%+v gave %s TCP_NODELAY %d and IP_TOS %#x", tuning, conn.LocalAddr(), noDelay, class)
				}
			})
			_ = conn.Close()
		}
	}
}
