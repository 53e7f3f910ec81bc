package http

import (
	"context"
	"io"
	"iter"
	"math"
	"net/http"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/sender"
)

// size is the length of the body.
func (f *frames) size(format wire.Format) int64 {
	return format.TrailerOf(f.First, f.Bytes).Offset + wire.HeaderSize - f.First.Offset
}

// following is the place of the next body's first frame.
func (f *frames) following(format wire.Format) wire.Mark {
	trailer := format.TrailerOf(f.First, f.Bytes)
	return wire.Mark{Frame: trailer.Frame + 1, Offset: trailer.Offset + wire.HeaderSize}
}

// wireSize is about the most that the body takes on its way.
func (f *frames) wireSize(format wire.Format) int64 {
	switch w := wrapperNamed(f.Wrapper); {
	case f.head:
		return 0
	case w != nil && w.text:
		return 2 * f.size(format)
	}
	return f.size(format)
}

func (f *frames) method() string {
	switch {
	case f.Direction == event.Forward:
		return http.MethodPost
	case f.head:
		return http.MethodHead
	}
	return http.MethodGet
}

func (f *frames) isEmpty() bool { return f.head || f.Bytes == 0 }

// pause is longer than a proxy waits to send headers and body together, and shorter than any time-out.
func (f *frames) pause() time.Duration {
	if f.Pause {
		return sender.ShortestTimeout / 3
	}
	return 0
}

// inMemory says that the body is not the stream itself, and so is made whole before it is sent.
func (f *frames) inMemory() bool { return f.Part != nil || f.Wrapper != "" }

// isSound bounds what a peer can have this end hold in memory.
func (f *frames) isSound(format wire.Format) bool {
	size := f.size(format)
	if f.Part != nil && (f.Part.From < 0 || f.Part.size() < 0 || f.Part.To > size) {
		return false
	}
	return !f.inMemory() && !f.Seekable ||
		f.Bytes >= 0 && f.Bytes <= max(int64(UsualMaxBody), int64(format.Length))
}

// content makes the body, or a part of it, in memory.
func (f *frames) content(stream sender.Config, only *part) []byte {
	if only != nil {
		plan, within := only.narrow(f.Plan, stream.Format)
		stream.First, stream.Bytes = plan.First, plan.Bytes
		return render(stream)[within.From:within.To]
	} else if w := wrapperNamed(f.Wrapper); w != nil {
		return w.wrap(render(stream))
	}
	return render(stream)
}

// payloadFor is the most payload that a body of the given size holds.
func payloadFor(size int64, format wire.Format) int64 {
	room, frame := max(0, size-wire.HeaderSize), int64(format.FrameSize(format.Length))
	return max(1, room/frame*int64(format.Length)+max(0, room%frame-wire.HeaderSize)/int64(format.Copies()))
}

// writerFunc makes a function an io.Writer.
type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(data []byte) (int, error) { return write(data) }

// writeBody is never stopped part of the way, as the body's length is promised.
func writeBody(stream sender.Config, write writerFunc) error {
	_, err := sender.Send(context.Background(), write, stream, new(sender.Progress))
	return err
}

// upload is a request's body, whose frames are made as it is read.
type upload struct {
	// progress is told of each read, and of the body's end.
	progress func(ended bool)
	// joiner, if set, is that of its connection.
	joiner *joiner

	mu      sync.Mutex
	next    func() ([]byte, bool)
	stop    func()
	pending []byte
	left    int64
}

func newUpload(stream sender.Config, size int64, pause time.Duration, progress func(ended bool)) *upload {
	u := &upload{left: size, progress: progress}
	u.next, u.stop = iter.Pull(func(yield func([]byte) bool) {
		time.Sleep(pause)
		_ = writeBody(stream, func(data []byte) (int, error) {
			if !yield(data) {
				return 0, io.ErrClosedPipe
			}
			return len(data), nil
		})
	})
	return u
}

// take returns up to so many of the next bytes, which last until the next call.
func (u *upload) take(most int) ([]byte, error) {
	if u.left == 0 {
		return nil, io.EOF
	}
	if len(u.pending) == 0 {
		u.pending, _ = u.next()
		if len(u.pending) == 0 {
			// Not io.EOF, which would end a chunked body as if it were whole.
			return nil, io.ErrClosedPipe
		}
	}
	data := u.pending[:min(most, len(u.pending))]
	u.pending, u.left = u.pending[len(data):], u.left-int64(len(data))
	u.progress(u.left == 0)
	return data, nil
}

func (u *upload) Read(buffer []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	data, err := u.take(len(buffer))
	return copy(buffer, data), err
}

// WriteTo saves Read's copy, and has each chunk hold a whole frame.
func (u *upload) WriteTo(w io.Writer) (written int64, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	write := writerFunc(w.Write)
	if u.joiner != nil && u.left > 0 {
		write = u.joiner.until(u.left, write)
	}
	for u.left > 0 && err == nil {
		var data []byte
		if data, err = u.take(math.MaxInt); err == nil {
			_, err = write(data)
			written += int64(len(data))
		}
	}
	return written, err
}

// Close does not wait for a write, which may be stuck until its connection is closed.
func (u *upload) Close() error {
	release := func() {
		defer u.mu.Unlock()
		u.pending = nil
		u.stop()
	}
	if u.mu.TryLock() {
		release()
		return nil
	}
	go func() {
		u.mu.Lock()
		release()
	}()
	return nil
}
