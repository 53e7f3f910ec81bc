package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
)

// Join copies in to conn and conn to out, and returns when the peer has ended
// its bytes. It does not wait for in to end, since kubectl exec and docker exec
// pass on the end of a command's output only when it exits.
func Join(ctx context.Context, conn Conn, in, out *os.File) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	Widen(in)
	Widen(out)
	writer := &watchedWriter{conn: conn}
	go func() {
		if pump(writer, in) == nil {
			_ = conn.CloseWrite()
		}
	}()
	err := pump(out, conn)
	if err == nil {
		_ = conn.Close()
		// Only one call hears of a reset. If the write did, the read saw a normal close.
		err = writer.failure()
	}
	if err != nil {
		_ = conn.Reset()
		return fmt.Errorf("the connection to %s %s", conn.RemoteAddr(), Ending(err))
	}
	return nil
}

type watchedWriter struct {
	conn Conn
	mu   sync.Mutex
	err  error
}

func (w *watchedWriter) Write(data []byte) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, w.err = w.conn.Write(data)
	return n, w.err
}

// failure waits for a write that is under way.
func (w *watchedWriter) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(w.err, net.ErrClosed) {
		return nil
	}
	return w.err
}

// pump hides both ends' own ways to copy, which take small steps.
func pump(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 256<<10))
	return err
}
