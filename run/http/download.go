package http

import (
	"fmt"
	"net/http"
	"path"
	"time"

	"golang.org/x/net/http/httpguts"

	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/sender"
)

// This file has the receiver's answer to a GET or a HEAD.

// askedPart is nil if all of the body is to be sent.
func (s *served) askedPart(x *exchange) *part {
	if x.Frames == nil {
		return nil
	}
	tag := x.r.Header.Get("If-Range")
	if !x.Frames.Seekable || tag != "" && tag != s.entityTag(x) {
		return x.Frames.Part
	}
	return parseRange(x.r.Header.Get("Range"), x.Frames.size(s.Test.Format()))
}

// entityTag is the same at every receiver, as a cache may join ranges from several.
func (s *served) entityTag(x *exchange) string { return `"` + x.Run + "-" + x.name(s.token) + `"` }

// describe sets the headers that a kind of download needs.
func (s *served) describe(x *exchange, asked *part) (code int, a answer) {
	f, header := x.Frames, x.w.Header()
	if w := wrapperNamed(f.Wrapper); w != nil {
		header.Set("Content-Type", w.mediaType)
	}
	if f.Kind == settings.RequestTyped {
		header.Set("Cache-Control", "no-store, "+noTransform)
	}
	// A recorded header must not put these bytes in a cache under another body's URL.
	if name := x.name(s.token); f.Cacheable && path.Base(x.r.URL.Path) == name {
		a.Name = name
		header.Set("Cache-Control", fmt.Sprintf("public, max-age=%.0f, %s", cacheLife.Seconds(), noTransform))
	}
	if !f.Seekable {
		return http.StatusOK, a
	}
	header.Set("Accept-Ranges", "bytes")
	header.Set("Etag", s.entityTag(x))
	switch size := f.size(s.Test.Format()); {
	case asked == nil:
		return http.StatusOK, a
	case asked.size() == 0:
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Range", fmt.Sprintf("bytes */%d", size))
		return http.StatusRequestedRangeNotSatisfiable, a
	default:
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", asked.From, asked.To-1, size))
		return http.StatusPartialContent, a
	}
}

func (s *served) download(x *exchange, progress func()) {
	f, asked := x.Frames, s.askedPart(x)
	stream, err := s.Sending(f.Plan, s.formatOf(x.request))
	if err != nil {
		http.Error(x.w, err.Error(), http.StatusBadRequest)
		return
	}
	code, a := s.describe(x, asked)
	length, send := f.size(stream.Format), func(write writerFunc) error { return writeBody(stream, write) }
	if f.inMemory() || asked != nil {
		content := x.compress(f.content(stream, asked))
		length, send = int64(len(content)), func(write writerFunc) error {
			_, err := write(content)
			return err
		}
	}
	// HTTP/1.0, which nginx speaks by default, ends a body of no stated length by
	// closing. A receiver that is killed would then pass for a truncation.
	if f.Chunked && x.r.ProtoAtLeast(1, 1) {
		length = -1
	}
	if x.r.Close {
		// The body may still be in the socket's buffer when net/http closes, and a reset would go unseen.
		x.conn.linger.Store(int64(s.Test.StallTimeout))
	}
	if x.begin(code, a, length); x.r.Method == http.MethodHead {
		return
	}
	write := x.bodyWriter(stream, length, progress)
	if joins(f, stream) && asked == nil && x.r.ProtoMajor == 1 {
		transport.LimitUnsent(x.conn.socket, s.Test.Unsent())
		write = x.conn.joiner.until(f.size(stream.Format), write)
	}
	if err := send(write); err != nil {
		// Returning would end the body as if it were whole.
		panic(http.ErrAbortHandler)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot := s.numbers.slot(x.Number); slot.number == x.Number {
		slot.writtenTo = x.conn.outcome
	}
}

// bodyWriter returns after any pause that is to come before the body.
func (x *exchange) bodyWriter(stream sender.Config, length int64, progress func()) writerFunc {
	controller := http.NewResponseController(x.w)
	if x.Frames.Pause {
		_ = controller.Flush()
		time.Sleep(x.Frames.pause())
	}
	// Otherwise net/http joins small writes, and states the length of a small body.
	flush := stream.Shape == settings.Trickle || stream.Shape == settings.Sizes || stream.WriteSize > 0 || length < 0
	return func(data []byte) (int, error) {
		progress()
		n, err := x.w.Write(data)
		if err == nil && flush {
			err = controller.Flush()
		}
		return n, err
	}
}

// compress uses the coding that the dialler wants, if a proxy has left that acceptable.
func (x *exchange) compress(content []byte) []byte {
	coding := x.Frames.Coding
	if encoders[coding] == nil || !httpguts.HeaderValuesContainsToken(x.r.Header["Accept-Encoding"], coding) {
		return content
	}
	x.w.Header().Set("Content-Encoding", coding)
	x.w.Header().Set("Vary", "Accept-Encoding")
	return compress(coding, content)
}

// delivered says whether this end wrote all of a download, to a connection that did not then fail.
func (s *served) delivered(number uint64) bool {
	s.mu.Lock()
	slot := *s.numbers.slot(number)
	s.mu.Unlock()
	wait := min(sender.ShortestTimeout, s.Test.StallTimeout.Std()/2)
	return slot.number == number && slot.writtenTo != nil && slot.writtenTo.survived(wait)
}
