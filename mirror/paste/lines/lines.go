// Package lines reads pasted text a line at a time, and undoes what terminals,
// editors, web pages and logs did to it.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A line may hold two halves of 1 GiB as hex, and some text.
const maxLine = 4<<30 + 1<<20

// Reader gives each line without the white space around it, and skips blank ones.
type Reader struct {
	// Text is the current line, which the next may overwrite.
	Text   []byte
	Number int
	// raw is the line as it was read.
	raw []byte
	// Ended says that a line break follows Text.
	Ended bool

	// The input is from, or else content.
	from    *bufio.Reader
	content []byte
	again   bool
	// plain is whole lines that need no tidying, and untidy counts the bytes ahead among which some do.
	plain  []byte
	untidy int
	// unsplit is what has been read and is not yet a line, and long holds it if the buffer cannot.
	unsplit, long []byte
	err           error
}

// From reads a stream.
func From(r io.Reader) *Reader {
	const size = 64 << 10
	from := bufio.NewReaderSize(r, size)
	if start, _ := from.Peek(2); isUTF16(start) {
		from = bufio.NewReaderSize(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), size)
	}
	return &Reader{from: from}
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

// Of reads text that is in memory, without copying it. Its lines stay valid.
func Of(text []byte) *Reader { return &Reader{content: text} }

// UTF8 converts text that begins with the byte order mark of UTF-16, and returns any other as it is.
func UTF8(text []byte) []byte {
	if !isUTF16(text) {
		return text
	}
	converted, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return converted
}

// StartsBinary says that a stream has a NUL near its start. It waits for one read only, since the stream may be live.
func (l *Reader) StartsBinary() bool {
	_, _ = l.from.Peek(1)
	start, _ := l.from.Peek(min(l.from.Buffered(), 256))
	return bytes.IndexByte(start, 0) >= 0
}

// Next moves to the next line, if there is one.
func (l *Reader) Next() bool {
	if l.again {
		l.again = false
		return true
	}
	for skipped := 1; l.err == nil || len(l.unsplit) > 0; skipped++ {
		raw, text := l.take()
		if len(text) > 0 {
			l.Text, l.raw, l.Number = text, raw, l.Number+skipped
			l.Ended = raw[len(raw)-1] == '\n' || raw[len(raw)-1] == '\r'
			return true
		}
	}
	return false
}

// take returns the next line, as it was and tidied.
func (l *Reader) take() (raw, text []byte) {
	if len(l.plain) == 0 && len(l.unsplit) == 0 && l.untidy <= 0 {
		l.findPlain()
	}
	if len(l.plain) > 0 {
		end := bytes.IndexByte(l.plain, '\n') + 1
		raw, l.plain = l.plain[:end], l.plain[end:]
		return raw, bytes.TrimSpace(raw)
	}
	if len(l.unsplit) == 0 {
		l.unsplit = l.read()
		l.untidy -= len(l.unsplit)
	}
	raw = l.split()
	return raw, tidy(raw)
}

// findPlain takes a block of whole lines at once if none needs tidying, which is much faster to see for a block.
func (l *Reader) findPlain() {
	block := l.content[:min(len(l.content), 32<<10)]
	if l.from != nil {
		block, _ = l.from.Peek(l.from.Buffered())
	}
	block = block[:bytes.LastIndexByte(block, '\n')+1]
	for _, c := range []byte{'\r', '\x1b', "\u00a0"[0], "\ufeff"[0]} {
		if bytes.IndexByte(block, c) >= 0 {
			l.untidy = len(block)
			return
		}
	}
	l.plain = block
	if l.from != nil {
		_, _ = l.from.Discard(len(block)) // the block stays in the buffer until the next read
	} else {
		l.content = l.content[len(block):]
	}
}

// split takes the next line off unsplit, in which a lone carriage return also ends one.
func (l *Reader) split() (line []byte) {
	end := bytes.IndexByte(l.unsplit, '\r') + 1
	if end == 0 || len(l.unsplit)-end <= 2 && len(bytes.TrimSpace(l.unsplit[end:])) == 0 {
		end = len(l.unsplit)
	}
	line, l.unsplit = l.unsplit[:end], l.unsplit[end:]
	return line
}

var (
	colourCode    = Pattern("\x1b\\[[0-9;]*[mK]")
	numericEscape = Pattern(`\\(x|u00)[[:xdigit:]]{2}`)
)

func tidy(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colourCode().ReplaceAll(line, nil)
	}
	if bytes.IndexByte(line, "\u00a0"[0]) >= 0 {
		// Web pages put it for a space, but it is data in a string that has other characters beyond ASCII.
		spaced := bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
		if utf8.RuneCount(spaced) == len(spaced) || !numericEscape().Match(line) {
			line = spaced
		}
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
}

// SkipTo moves on to a line, and says whether the text has it.
func (l *Reader) SkipTo(number int) bool {
	for l.Next() {
		if l.Number >= number {
			return l.Number == number
		}
	}
	return false
}

// Indent counts the spaces and tabs that the line had before Text.
func (l *Reader) Indent() int { return len(l.raw) - len(SkipSpace(l.raw)) }

// Unread makes Next give the current line once more.
func (l *Reader) Unread() { l.again = true }

func (l *Reader) read() (raw []byte) {
	if l.from != nil {
		return l.readStream()
	}
	end := bytes.IndexByte(l.content, '\n') + 1
	if end == 0 {
		end, l.err = len(l.content), io.EOF
	}
	raw, l.content = l.content[:end], l.content[end:]
	return raw
}

func (l *Reader) readStream() []byte {
	raw, err := l.from.ReadSlice('\n')
	if err == nil {
		return raw
	}
	l.long = append(l.long[:0], raw...)
	for errors.Is(err, bufio.ErrBufferFull) {
		raw, err = l.from.ReadSlice('\n')
		if int64(len(l.long)) > maxLine {
			l.err = errors.New("a line is too long for two halves of 1 GiB, the limit")
			return nil
		}
		l.long = Append(l.long, raw)
	}
	l.err = err
	return l.long
}

// Append is append for a text that may get long, which append would grow by only a quarter at a time.
func Append(text, more []byte) []byte {
	if len(text)+len(more) > cap(text) {
		text = append(make([]byte, 0, min(4*len(text), len(text)+1<<30)+len(more)), text...)
	}
	return append(text, more...)
}

// Failure returns what kept the input from being read to its end.
func (l *Reader) Failure() error {
	if errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.err
}

// Errorf blames the current line, unless reading failed.
func (l *Reader) Errorf(format string, args ...any) error {
	if err := l.Failure(); err != nil {
		return err
	}
	return Errorf(l.Number, format, args...)
}

// Errorf blames a line.
func Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}
