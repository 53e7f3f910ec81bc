package transport

import (
	"context"
	"fmt"
	"io"
	"os"
)

// Join copies in to conn and conn to out, and returns when the peer has ended
// its bytes. It does not wait for in to end, since kubectl exec and docker exec
// pass on the end of a command's output only when it exits.
func Join(ctx context.Context, conn Conn, in, out *os.File) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	Widen(in)
	Widen(out)
	go func() {
		// A failed write shows in the read as well, after the peer's last bytes.
		if pump(conn, in) == nil {
			_ = conn.CloseWrite()
		}
	}()
	if err := pump(out, conn); err != nil {
		_ = conn.Reset()
		return fmt.Errorf("the connection to %s %s", conn.RemoteAddr(), Ending(err))
	}
	return conn.Close()
}

// pump hides both ends' own ways to copy, which take small steps.
func pump(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 256<<10))
	return err
}
