package stream

import (
	"context"
	"io"
	"time"

	"wireproof/internal/settings"
	"wireproof/receiver"
)

// turns takes one stream through the shapes that need no new connection. Each end
// follows its own clock and count, which agree closely enough.
type turns struct {
	began time.Time
	// A turn ends with its time or with its bytes.
	length time.Duration
	bytes  int64
}

func (c *Carrier) turnsOf(s *stream) turns {
	return turns{time.Now(), max(1, phaseLength(&c.Run.Test)), s.Bytes/int64(len(settings.SteadyShapes())) + 1}
}

// shapeAfter is the shape now, when so many bytes have passed.
func (t turns) shapeAfter(bytes int64) settings.Shape {
	shapes := settings.SteadyShapes()
	return shapes[max(int64(time.Since(t.began)/t.length), bytes/t.bytes)%int64(len(shapes))]
}

// turningReader is slow during the turn of the slow reader.
type turningReader struct {
	turns
	fast, slow io.Reader
	read       int64
}

func (t turns) reader(ctx context.Context, source io.Reader) io.Reader {
	return &turningReader{turns: t, fast: source, slow: receiver.Slowly(ctx, source)}
}

func (r *turningReader) Read(buffer []byte) (int, error) {
	source := r.fast
	if r.shapeAfter(r.read) == settings.SlowReader {
		source = r.slow
	}
	n, err := source.Read(buffer)
	r.read += int64(n)
	return n, err
}
