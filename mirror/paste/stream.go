package paste

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/transform"

	"wireproof/mirror/paste/notation"
)

// A line may hold two halves of 1 GiB as hex, and some text.
const maxLine = 4<<30 + 1<<20

// usualLongLine is the most that is set aside for a line before its length is known.
const usualLongLine = 4 << 20

// stream gives the lines of an input as they arrive.
type stream struct {
	notation.Lines
	from *bufio.Reader
	// kept is the text so far while keeping is set, and size the length of the input so far.
	kept    []byte
	size    int64
	keeping bool
	// expected is the size of the input, if it is a file.
	expected int
	// long is empty, with room for a line that does not fit the reader's buffer.
	long  []byte
	again bool
	err   error
}

func newStream(r io.Reader) *stream {
	const size = 64 << 10
	s := &stream{from: bufio.NewReaderSize(transform.NewReader(bufio.NewReaderSize(r, size), decoder()), size)}
	if file, ok := r.(File); ok {
		if info, err := file.Stat(); err == nil && info.Size() <= notation.MaxHalf {
			s.expected = int(info.Size())
		}
	}
	return s
}

// startsBinary says that there is a NUL near the start. It waits for one read only, since the stream may be live.
func (s *stream) startsBinary() bool {
	_, _ = s.from.Peek(1)
	start, _ := s.from.Peek(min(s.from.Buffered(), 256))
	return bytes.IndexByte(start, 0) >= 0
}

// Next moves to the next line, if there is one. It may overwrite the current one.
func (s *stream) Next() bool {
	if s.again {
		s.again = false
		return true
	}
	for !s.Lines.Next() {
		if !s.fill() {
			return false
		}
	}
	return true
}

// Unread makes Next give the current line once more.
func (s *stream) Unread() { s.again = true }

// fill takes the whole lines that have arrived, or else waits for one.
func (s *stream) fill() bool {
	if s.err != nil {
		return false
	}
	_, s.err = s.from.Peek(1)
	block, _ := s.from.Peek(s.from.Buffered())
	if block = block[:bytes.LastIndexByte(block, '\n')+1]; len(block) > 0 {
		_, _ = s.from.Discard(len(block)) // the block stays in the buffer until the next read
	} else if s.err == nil {
		block, s.err = s.longLine()
	}
	s.Rest = notation.Clean(block)
	if s.size += int64(len(block)); s.keeping && s.size <= notation.MaxHalf {
		if need := len(s.kept) + len(s.Rest); need > notation.HeadSize && need > cap(s.kept) {
			s.kept = append(make([]byte, 0, max(s.expected, 2*need)), s.kept...) // append alone grows too slowly
		}
		s.kept = append(s.kept, s.Rest...)
	} else {
		s.kept = nil
	}
	return len(block) > 0
}

func (s *stream) longLine() ([]byte, error) {
	if s.long == nil {
		s.long = make([]byte, 0, min(s.expected, usualLongLine))
	}
	line := s.long
	var parts [][]byte
	for size := int64(0); size < maxLine; size += int64(s.from.Size()) {
		part, err := s.from.ReadSlice('\n')
		if parts == nil && len(part) <= cap(line)-len(line) {
			line = append(line, part...)
		} else {
			parts = append(parts, bytes.Clone(part))
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case parts == nil:
			return line, err
		default:
			return bytes.Join(append([][]byte{line}, parts...), nil), err
		}
	}
	return nil, errors.New("a line is too long for two halves of 1 GiB, the limit")
}

// failure returns what kept the input from being read to its end.
func (s *stream) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Errorf blames the current line, unless reading failed.
func (s *stream) Errorf(format string, args ...any) error {
	if err := s.failure(); err != nil {
		return err
	}
	return s.Lines.Errorf(format, args...)
}
