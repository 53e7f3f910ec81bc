package http

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"

	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
	"wireproof/sender"
)

// trailer is the place of the body's trailer.
func (f *frames) trailer(format wire.Format) wire.Mark {
	count := (f.Bytes + int64(format.Length) - 1) / int64(format.Length)
	size := count*wire.HeaderSize + f.Bytes*int64(format.Copies())
	return wire.Mark{Frame: f.First.Frame + uint64(count), Offset: f.First.Offset + size}
}

// size is the length of the body.
func (f *frames) size(format wire.Format) int64 {
	return f.trailer(format).Offset + wire.HeaderSize - f.First.Offset
}

// following is the place of the next body's first frame.
func (f *frames) following(format wire.Format) wire.Mark {
	trailer := f.trailer(format)
	return wire.Mark{Frame: trailer.Frame + 1, Offset: trailer.Offset + wire.HeaderSize}
}

func (f *frames) method() string {
	if f.Direction == forward {
		return http.MethodPost
	}
	return http.MethodGet
}

// payloadFor is the most payload that a body of the given size holds.
func payloadFor(size int64, format wire.Format) int64 {
	room, frame := max(0, size-wire.HeaderSize), int64(format.FrameSize(format.Length))
	return max(1, room/frame*int64(format.Length)+max(0, room%frame-wire.HeaderSize)/int64(format.Copies()))
}

// bodyConn is all that sender.Send uses of a connection in its plain write mode.
type bodyConn struct {
	transport.Conn
	write func([]byte) (int, error)
}

func (c bodyConn) Write(data []byte) (int, error) { return c.write(data) }

func (bodyConn) CloseWrite() error { return nil }

// writeBody is never stopped part of the way, as the body's length is promised.
func writeBody(stream sender.Config, write func([]byte) (int, error)) error {
	_, err := sender.Send(context.Background(), bodyConn{write: write}, stream, new(sender.Progress))
	return err
}

// upload is a request's body, whose frames are made as it is read.
type upload struct {
	// progress hears of each read, and of the body's end.
	progress func(ended bool)

	mu      sync.Mutex
	next    func() ([]byte, bool)
	stop    func()
	pending []byte
	left    int64
}

func newUpload(stream sender.Config, size int64, progress func(ended bool)) *upload {
	u := &upload{left: size, progress: progress}
	u.next, u.stop = iter.Pull(func(yield func([]byte) bool) {
		_ = writeBody(stream, func(data []byte) (int, error) {
			if !yield(data) {
				return 0, io.ErrClosedPipe
			}
			return len(data), nil
		})
	})
	return u
}

func (u *upload) Read(buffer []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.left == 0 {
		return 0, io.EOF
	}
	if len(u.pending) == 0 {
		u.pending, _ = u.next()
		if len(u.pending) == 0 {
			// Not io.EOF, which would end a chunked body as if it were whole.
			return 0, io.ErrClosedPipe
		}
	}
	n := copy(buffer, u.pending)
	u.pending, u.left = u.pending[n:], u.left-int64(n)
	u.progress(u.left == 0)
	return n, nil
}

func (u *upload) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = nil
	u.stop()
	return nil
}

// decompress undoes the compression that a proxy has declared.
func decompress(header http.Header, body io.Reader) (io.Reader, error) {
	switch coding := strings.ToLower(header.Get("Content-Encoding")); coding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	default:
		return nil, fmt.Errorf("the body is encoded as %.20s, which wireproof cannot undo", coding)
	}
}

// readerFunc makes a function an io.Reader.
type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }
