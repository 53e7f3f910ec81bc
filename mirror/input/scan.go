package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// ErrNoPair says that an input holds no dump, event, exception or paste.
var ErrNoPair = errors.New("it holds no wireproof dump or event, no Java exception with both halves and no side-by-side paste")

// ErrEmpty says that an input holds nothing at all.
var ErrEmpty = errors.New("it is empty")

// scanner goes through an input whose parts each hold both halves, and skips the text around them.
type scanner struct {
	*lines
	name    string
	only    Format
	handler Handler

	exception exception
	found     bool
	// nearRow is the previous line, if it looked like a damaged row of a paste.
	nearRow int
	// damaged is the first dump that could not be read. Later ones still are.
	damaged error
	// inDamagedDump says that a mismatch event may be part of that dump, and so cannot be trusted.
	inDamagedDump bool
}

// Scan hands over each pair and event in r as soon as it has been read. A
// format other than the empty one leaves out the rest.
func Scan(r io.Reader, name string, only Format, handler Handler) error {
	s := scanner{lines: newLines(r), name: name, only: only, handler: handler}
	if err := s.scan(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (s *scanner) scan() error {
	// Peeking further than the first read would hold up a live stream.
	_, _ = s.from.Peek(1)
	if start, _ := s.from.Peek(min(s.from.Buffered(), 256)); bytes.IndexByte(start, 0) >= 0 {
		return ErrNoPair
	}
	for s.next() {
		if err := s.line(); err != nil {
			return err
		}
	}
	switch err := errors.Join(s.damaged, s.failure(), s.exception.finish()); {
	case err != nil || s.found:
		return err
	case s.number == 0:
		return ErrEmpty
	}
	return ErrNoPair
}

func (s *scanner) wants(format Format) bool {
	ours := func(f Format) bool { return f == Dump || f == Events }
	return s.only == "" || s.only == format || ours(s.only) && ours(format)
}

func (s *scanner) line() error {
	line := s.number
	if p, version, ok := dumpOpening(s.text); ok && s.wants(Dump) {
		pair, err := readDump(s.lines, p, version)
		if err == nil {
			return s.pair(pair, Dump, line)
		}
		s.damaged, s.inDamagedDump = cmp.Or(s.damaged, err), true
		return nil
	}
	if s.wants(Events) {
		if had, err := s.events(); had {
			return err
		}
	}
	if s.startsRecord() {
		return s.torn(!s.ended)
	}
	if bytes.Contains(s.text, []byte(mirror.DumpClosing)) && s.wants(Dump) {
		s.damaged = cmp.Or(s.damaged, s.errorf("a dump ends here, but its beginning is missing"))
		s.inDamagedDump = false
	}
	if bytes.Contains(s.text, []byte(mirror.VerdictOpening)) && s.wants(Dump) {
		return s.verdictHeading()
	}
	if s.wants(SideBySide) && !s.found {
		if done, err := s.paste(); done {
			return err
		}
	}
	if !s.wants(Exception) {
		return nil
	}
	first := s.exception.firstLine
	pair, err := s.exception.take(s.lines)
	if pair == nil {
		return err
	}
	return s.pair(pair, Exception, cmp.Or(first, line))
}

func (s *scanner) paste() (done bool, err error) {
	line, previous := s.number, s.nearRow
	if s.nearRow = 0; !resemblesSideRow(s.text) {
		return false, nil
	}
	p, ok := sidePrefix(s.text)
	if !ok {
		s.nearRow = line
		return false, nil
	}
	if previous > 0 {
		return true, lineErrorf(previous, "the row is cut short, or holds something that is not hex")
	}
	pair, err := readSideBySide(s.lines, p)
	if err != nil {
		return true, err
	}
	return true, s.pair(pair, SideBySide, line)
}

func (s *scanner) pair(p *Pair, format Format, line int) error {
	s.found, p.Inputs = true, []event.Input{s.place(format, line)}
	s.inDamagedDump = false
	return s.handler.Pair(p)
}

func (s *scanner) place(format Format, line int) event.Input {
	return event.Input{Name: s.name, Format: string(format), Line: line}
}
