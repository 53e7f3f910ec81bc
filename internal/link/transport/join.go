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
	growPipe(in)
	growPipe(out)
	// Until the end is reached, a close is a reset, so that a kill cannot pass for the end of the stream.
	setLinger(conn, 0)
	writer := &watchedWriter{conn: conn}
	go func() {
		if copyBulk(writer, in) == nil {
			_ = conn.CloseWrite()
		}
	}()
	err := copyToPipe(out, conn)
	if err == nil {
		setLinger(conn, -1)
		_ = conn.Close()
		// The kernel reports a reset to only one call. If that was a write, the read saw a normal close.
		err = writer.failure()
	}
	if err != nil {
		_ = conn.Reset()
		return fmt.Errorf("the connection to %s %s", conn.RemoteAddr(), Ending(err))
	}
	return nil
}

func setLinger(conn Conn, seconds int) {
	if socket, ok := conn.(tcpConn); ok {
		_ = socket.SetLinger(seconds)
	}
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

// copyBulk copies with a large buffer. It hides ReadFrom and WriteTo, which would use a small one.
func copyBulk(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 256<<10))
	return err
}
