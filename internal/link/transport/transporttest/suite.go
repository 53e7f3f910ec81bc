package transporttest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"wireproof/internal/link/transport"
)

// hang only ends a test that would never end.
const hang = time.Minute

// Suite checks what the engine relies on in a transport.
func Suite(t *testing.T, open func(*testing.T) (transport.Dialer, transport.Listener)) {
	for name, check := range map[string]func(t *testing.T, near, far transport.Conn){
		"bytes arrive, then EOF, and the other way stays open": checkHalfClose,
		"a deadline ends a read, and can be lifted":            checkDeadline,
		"a close ends a read that is waiting":                  checkClose,
		"a reset ends the peer's read and its writes":          checkReset,
	} {
		t.Run(name, func(t *testing.T) {
			near, far := connect(t, open)
			check(t, near, far)
		})
	}
	t.Run("a closed listener accepts nothing", func(t *testing.T) {
		_, listener := open(t)
		_ = listener.Close()
		if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("Accept returned %v", err)
		}
	})
}

func connect(t *testing.T, open func(*testing.T) (transport.Dialer, transport.Listener)) (near, far transport.Conn) {
	t.Helper()
	dialer, listener := open(t)
	t.Cleanup(func() { _ = listener.Close() })
	dialled := make(chan error)
	go func() {
		var err error
		near, err = dialer.Dial(t.Context(), transport.Options{})
		if err != nil {
			_ = listener.Close()
		}
		dialled <- err
	}()
	far, err := listener.Accept()
	if err := errors.Join(<-dialled, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	_, _ = near.SetDeadline(time.Now().Add(hang)), far.SetDeadline(time.Now().Add(hang))
	return near, far
}

func checkHalfClose(t *testing.T, near, far transport.Conn) {
	sent := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for _, ends := range [][2]transport.Conn{{near, far}, {far, near}} {
		written := make(chan error)
		go func() {
			_, err := ends[0].Write(sent)
			written <- errors.Join(err, ends[0].CloseWrite())
		}()
		got, err := io.ReadAll(ends[1])
		if err := errors.Join(err, <-written); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("%d of %d bytes arrived: %v", len(got), len(sent), err)
		}
	}
}

func checkDeadline(t *testing.T, near, far transport.Conn) {
	var got [1]byte
	_ = near.SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, err := near.Read(got[:]); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the read returned %v", err)
	}
	_ = near.SetReadDeadline(time.Now().Add(hang))
	_, _ = far.Write([]byte{7})
	if _, err := near.Read(got[:]); err != nil || got[0] != 7 {
		t.Errorf("the next read returned %v, %v", got, err)
	}
}

func checkClose(t *testing.T, near, _ transport.Conn) {
	time.AfterFunc(time.Millisecond, func() { _ = near.Close() })
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the read returned %v", err)
	}
}

// checkReset lets the read end in EOF, as not every transport can tell a reset.
func checkReset(t *testing.T, near, far transport.Conn) {
	_ = near.Reset()
	_, err := far.Read(make([]byte, 1))
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the read returned %v", err)
	}
	for err = nil; err == nil; {
		_, err = far.Write(make([]byte, 64<<10))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the write returned %v", err)
	}
}
