package session

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"wireproof/internal/link/transport"
)

func TestHTTPIsAStrangerUntilItProvesTheToken(t *testing.T) {
	listener, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	acceptor := &Acceptor[struct{}]{Complain: func(error) {}, HTTP: func(conn transport.Conn, proved func()) {
		defer func() { _ = conn.Close() }()
		var method [4]byte
		_, _ = io.ReadFull(conn, method[:])
		if string(method[:]) == "POST" {
			proved()
		}
		_, _ = conn.Write(method[:])
		_, _ = io.Copy(conn, conn)
	}}
	var serving sync.WaitGroup
	serving.Go(func() { acceptor.Serve(listener) })
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	echoes := func(conn net.Conn, text string) bool {
		for i := range len(text) {
			_, _ = io.WriteString(conn, text[i:i+1])
		}
		got := make([]byte, len(text))
		_, err := io.ReadFull(conn, got)
		return err == nil && string(got) == text
	}
	conns := map[string]net.Conn{}
	for _, start := range []string{"GET /", "POST /"} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		conns[start] = conn
		if !echoes(conn, start) {
			t.Fatalf("%q did not reach the handler whole", start)
		}
	}
	acceptor.evictDownTo(0)
	if echoes(conns["GET /"], "more") || !echoes(conns["POST /"], "more") {
		t.Error("eviction must close the stranger, and only the stranger")
	}
}
