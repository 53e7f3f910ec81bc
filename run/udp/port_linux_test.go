package udp

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"wireproof/internal/event"
)

const testReaders = 3

func useProcessors(t *testing.T, count int) {
	t.Helper()
	before := runtime.GOMAXPROCS(count)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// bindSharing asks for a port with every option that shares one.
func bindSharing(t *testing.T, address netip.AddrPort) error {
	t.Helper()
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) })
		return reusePort(raw)
	}}
	conn, err := config.ListenPacket(t.Context(), "udp", address.String())
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
	}
	return err
}

func TestEachFlowKeepsToTheReaderOfItsSourcePort(t *testing.T) {
	useProcessors(t, testReaders)
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			config := testConfig(event.Forward)
			config.Parallel = 12
			port, address := listen(t, host)
			// A socket that joins the port, as a probe's does, gets no flow.
			if err := bindSharing(t, address); err != nil {
				t.Fatal(err)
			}
			listener, _ := port.Accept(config)
			defer listener.Close()
			dialer, err := Dial(t.Context(), address, config)
			if err != nil {
				t.Fatal(err)
			}
			defer dialer.Close()
			for _, f := range listener.flows {
				if way := f.route.Load(); way.socket != port.sockets[way.remote.Port()%testReaders] {
					t.Errorf("another reader has the flow from %v", way.remote)
				}
			}
		})
	}
}

func TestAPortIsNeverOpenedTwice(t *testing.T) {
	useProcessors(t, testReaders)
	_, address := listen(t, "127.0.0.1")
	second := Listen(address, "")
	defer second.Close()
	if err := second.open(); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherUserCannotShareThePort(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can open a socket as another user")
	}
	useProcessors(t, testReaders)
	_, address := listen(t, "127.0.0.1")
	// A socket belongs to its thread's file system user. The thread ends with the test.
	runtime.LockOSThread()
	const nobody = 65534
	_ = unix.Setfsuid(nobody)
	defer func() { _ = unix.Setfsuid(0) }()
	if now, _ := unix.SetfsuidRetUid(nobody); now != nobody {
		t.Skip("root may not change its user here")
	}
	if err := bindSharing(t, address); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("got %v", err)
	}
}
