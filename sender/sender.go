// Package sender writes frames to a connection: pacing, shapes and write modes.
//
// A stream borrows a buffer, fills a batch of frames, hashes them while they
// are still in the cache, and writes them; the kernel copies, so the buffer can
// go back. Modes that lend pages to the kernel send from a Pool
// instead, which nothing writes to.
package sender

import (
	"context"
	"io"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/turn"
)

// Config describes what one connection sends.
type Config struct {
	frame.Stream
	// First is the place of the first frame.
	First wire.Mark
	// Bytes is how much payload to send, unless the context ends first.
	Bytes int64

	// Pool is set for the modes that lend pages.
	Pool    *Pool
	Pacer   *Pacer
	Buffers *wire.Buffers
	// Window is nil for a stream that may fill every buffer on its path.
	Window *Window
	// Turn is how much payload to send before other streams get the processor.
	Turn      int64
	Shape     settings.Shape
	Mode      settings.WriteMode
	WriteSize int
	// Cede, if set, is asked before each batch how many of the bytes that are left need not be sent after all.
	Cede func(left int64) int64
	// ShapeNow, if set, gives the shape of each batch.
	ShapeNow func() settings.Shape
	// AfterBatch, if set, is called after each batch of frames.
	AfterBatch func()
}

type sending struct {
	Config
	progress *Progress
	writer   writer
	shaper   *shaper
	// generator is the Source, if that is one.
	generator *payload.Generator
	header    [wire.HeaderSize]byte
	next      wire.Mark
}

// Send writes frames until Bytes are sent or ctx ends, then the trailer, and
// half-closes what is a connection. It returns the place of the trailer.
func Send(ctx context.Context, to io.Writer, stream Config, progress *Progress) (wire.Mark, error) {
	w, err := newWriter(stream.Mode, to, stream.Pool)
	if err != nil {
		return wire.Mark{}, err
	}
	defer w.release()
	s := newSending(ctx, stream, w, progress)
	for s.Bytes > 0 && ctx.Err() == nil {
		if err := s.sendBatch(ctx); err != nil {
			return s.next, err
		}
	}
	s.Format.PutHeader(s.header[:], wire.Header{Mark: s.next})
	if err := s.emit(to, s.header[:]); err != nil {
		return s.next, err
	}
	progress.Closed.Store(true)
	if conn, ok := to.(transport.Conn); ok {
		if err := conn.CloseWrite(); err != nil {
			return s.next, err
		}
	}
	copied, err := w.settle()
	progress.Copied.Store(copied)
	return s.next, err
}

func newSending(ctx context.Context, stream Config, w writer, progress *Progress) *sending {
	generator, _ := stream.Source.(*payload.Generator)
	return &sending{
		generator: generator,
		Config:    stream,
		progress:  progress,
		writer:    w,
		shaper:    newShaper(ctx, stream),
		next:      stream.First,
	}
}

func (s *sending) sendBatch(ctx context.Context) error {
	if s.Cede != nil {
		if s.Bytes -= s.Cede(s.Bytes); s.Bytes == 0 {
			return nil
		}
	}
	s.shaper.awaitTurn()
	room := min(s.Window.await(ctx, s.next.Offset), int64(s.Buffers.Size))
	length := s.Format.Length
	if s.Format.MayBeShort(s.next) && !s.Window.holds(2*s.Format.FrameSize(length)) {
		length = s.Format.Short
	}
	frames := max(1, room/int64(s.Format.FrameSize(length)))
	bytes := min(s.Bytes, frames*int64(length))
	frames = (bytes + int64(length) - 1) / int64(length)
	if !s.Pacer.wait(ctx, int(frames*wire.HeaderSize+bytes*int64(s.Format.Copies()))) {
		return nil
	}
	send := s.sendFresh
	if s.Pool != nil {
		send = s.sendPooled
	} else if frames == 1 && s.generator != nil && s.generator.Lends(int(bytes)) {
		send = s.sendInPlace
	}
	s.progress.beginBatch(time.Now())
	if err := send(int(bytes), length); err != nil {
		return err
	}
	s.progress.endBatch(time.Now())
	s.Bytes -= bytes
	if s.AfterBatch != nil {
		s.AfterBatch()
	}
	if s.progress.Payload.Add(bytes)%s.Turn < bytes {
		turn.Yield()
	}
	return nil
}

func (s *sending) sendFresh(bytes, each int) error {
	buffer, filled := s.Buffers.Take(), 0
	defer s.Buffers.Return(buffer)
	for bytes > 0 {
		length := min(bytes, each)
		s.Fill((*buffer)[filled:], s.next, length)
		s.next = s.Format.After(s.next, length)
		filled, bytes = filled+s.Format.FrameSize(length), bytes-length
	}
	return s.emit(s.writer, (*buffer)[:filled])
}

func (s *sending) sendInPlace(length, _ int) error {
	lent := s.generator.Lend(length, payload.PlaceOf(s.Connection, s.next))
	defer lent.Return()
	body := s.Format.SealHeader(lent.Bytes, s.next, length)
	s.next = s.Format.After(s.next, length)
	return s.emitFrame(lent.Bytes, body, s.Format.Copies()-1)
}

func (s *sending) sendPooled(bytes, each int) error {
	for bytes > 0 {
		length := min(bytes, each)
		body, sum := s.Pool.payload(payload.PlaceOf(s.Connection, s.next), length)
		s.Format.PutHeader(s.header[:], wire.Header{Mark: s.next, Length: length, Sum: sum})
		if err := s.emitFrame(s.header[:], body, s.Format.Copies()); err != nil {
			return err
		}
		s.next, bytes = s.Format.After(s.next, length), bytes-length
	}
	return nil
}

// emitFrame writes the start of a frame, and then its payload so many times, from the same memory.
func (s *sending) emitFrame(start, body []byte, copies int) error {
	err := s.emit(s.writer, start)
	for ; copies > 0 && err == nil; copies-- {
		err = s.emit(s.writer, body)
	}
	return err
}

// emit cuts data into the writes that the shape asks for.
func (s *sending) emit(w io.Writer, data []byte) error {
	for len(data) > 0 {
		size := min(len(data), s.shaper.nextWrite())
		s.progress.Offered.Add(int64(size))
		n, err := w.Write(data[:size])
		s.progress.Written.Add(int64(n))
		if err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}
