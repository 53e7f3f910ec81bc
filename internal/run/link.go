package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/session"
	"wireproof/internal/wire"
	"wireproof/receiver"
)

const (
	// maxMessage holds both halves of the largest mirrored frame.
	maxMessage = 128 << 20
	linkBuffer = 8 << 10
)

// link carries JSON messages in mirrored frames. The path under test carries
// it too, so damage to it is evidence, and one good half saves the message.
type link[M any] struct {
	conn     *session.Conn
	in, out  wire.Format
	patience time.Duration
	written  atomic.Int64

	mu    sync.Mutex
	next  wire.Mark
	ended bool
}

// newLink gives up on a peer that is silent for as long as patience.
func newLink[M any](conn *session.Conn, secret uint64, role event.Role, patience time.Duration) *link[M] {
	format := func(direction uint64) wire.Format {
		return wire.Format{Key: wire.NewKey(secret, direction), Checksum: wire.XXH64, Mirror: true, Length: maxMessage}
	}
	l := &link[M]{conn: conn, in: format(0), out: format(1), patience: patience}
	if role == event.Listener {
		l.in, l.out = l.out, l.in
	}
	return l
}

// send does not report failure: listen does, as it meets the same one.
func (l *link[M]) send(m *M) {
	body, err := json.Marshal(m)
	if err != nil || len(body) > maxMessage {
		return
	}
	frame := make([]byte, l.out.FrameSize(len(body)))
	copy(frame[wire.HeaderSize:], body)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.out.Seal(frame, l.next, len(body))
		l.next = l.out.After(l.next, len(body))
		l.write(frame)
	}
}

// end sends the trailer and half-closes, once.
func (l *link[M]) end() {
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.patience))
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.ended = true
		trailer := make([]byte, wire.HeaderSize)
		l.out.PutHeader(trailer, wire.Header{Mark: l.next})
		l.write(trailer)
		_ = l.conn.CloseWrite()
	}
}

func (l *link[M]) write(frame []byte) {
	n, _ := l.conn.Write(frame)
	l.written.Add(int64(n))
}

// Read lets the frame reader wait no longer than patience for any bytes.
func (l *link[M]) Read(buffer []byte) (int, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.patience))
	return l.conn.Read(buffer)
}

// listen delivers messages and damage until the peer's trailer, and then
// returns nil. Evidence lasts only for the call that gets it.
func (l *link[M]) listen(deliver func(*M), damaged func(*receiver.Evidence)) error {
	reader, judge := receiver.NewReader(l, l.in, wire.Mark{}, &wire.Buffers{Size: linkBuffer}, maxMessage), receiver.Judge{Format: l.in}
	for {
		frame, damage, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		body := frame.Payload
		if damage != nil {
			if evidence := judge.Examine(damage, nil); evidence != nil {
				damaged(evidence)
				body = evidence.Healed
			}
		}
		if body != nil {
			m := new(M)
			if err := json.Unmarshal(body, m); err != nil {
				return fmt.Errorf("%w: %w", errSenseless, err)
			}
			deliver(m)
		}
		if damage != nil && damage.Cause != nil {
			return linkLoss{l.explain(damage.Cause), len(damage.Received) == 0}
		}
	}
}

// linkLoss is a link that ended without its trailer.
type linkLoss struct {
	error
	betweenMessages bool
}

func (l *link[M]) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("it stalled, with no heartbeat for %v", l.patience)
	}
	return errors.New("the control connection " + fate(err))
}

// fate says what an error means for its connection.
func fate(err error) string {
	var call *os.SyscallError
	switch {
	case errors.Is(err, io.EOF):
		return "was closed early"
	case errors.Is(err, net.ErrClosed):
		return "was given up"
	case errors.As(err, &call):
		return "failed: " + call.Err.Error()
	default:
		return "failed: " + err.Error()
	}
}
