package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/mirror"
	"wireproof/mirror/paste/lines"
)

// ErrNoPair says that an input holds nothing that has both halves.
var ErrNoPair = errors.New("it holds no wireproof dump or event, and no paste with both halves")

// ErrTrinoLog says that an input is a log of checksum failures, which has no bytes in it.
var ErrTrinoLog = errors.New("it is a Trino or Presto log, which has checksums and no bytes to compare")

// ErrEmpty says that an input holds nothing at all.
var ErrEmpty = errors.New("it is empty")

// scanner goes through an input whose parts each hold both halves, and skips the text around them.
type scanner struct {
	*lines.Reader
	name    string
	only    Format
	handler Handler

	exception    exception
	paste        pasteBuffer
	found, trino bool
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
	s := scanner{Reader: lines.From(r), name: name, only: only, handler: handler}
	if err := s.scan(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (s *scanner) scan() error {
	if s.StartsBinary() {
		return ErrNoPair
	}
	for s.Next() {
		if err := s.line(); err != nil {
			return err
		}
	}
	switch err := errors.Join(s.damaged, s.Failure(), s.exception.finish()); {
	case err != nil || s.found:
		return err
	case s.Number == 0:
		return ErrEmpty
	}
	err := s.readPaste()
	if errors.Is(err, ErrNoPair) && s.trino {
		return hint.With(ErrTrinoLog, "'wireproof report "+printable.Line(s.name)+"' names the pairs of nodes in it")
	}
	return err
}

func (s *scanner) wants(format Format) bool {
	ours := func(f Format) bool { return f == Dump || f == Events }
	return s.only == "" || s.only == format || ours(s.only) && ours(format)
}

func (s *scanner) line() error {
	if s.paste.isContinuedBy(s.Text) {
		s.paste.add(s.Reader)
		return nil
	}
	line := s.Number
	if p, version, ok := dumpOpening(s.Text); ok && s.wants(Dump) {
		pair, err := readDump(s.Reader, p, version)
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
		return s.torn(!s.Ended)
	}
	if bytes.Contains(s.Text, []byte(mirror.DumpClosing)) && s.wants(Dump) {
		s.damaged = cmp.Or(s.damaged, s.Errorf("a dump ends here, but its beginning is missing"))
		s.inDamagedDump = false
	}
	if bytes.Contains(s.Text, []byte(mirror.VerdictOpening)) && s.wants(Dump) {
		return s.verdictHeading()
	}
	if s.wants(SideBySide) && !s.found {
		if done, err := s.sideBySide(); done {
			return err
		}
	}
	if !s.found {
		s.paste.add(s.Reader)
		s.trino = s.trino || bytes.Contains(s.Text, []byte("Checksum verification failure")) ||
			bytes.Contains(s.Text, []byte("corrupted serialized page"))
	}
	if !s.wants(Exception) {
		return nil
	}
	first := s.exception.firstLine
	pair, err := s.exception.take(s.Reader)
	if pair == nil {
		return err
	}
	return s.pair(pair, Exception, cmp.Or(first, line))
}

func (s *scanner) sideBySide() (done bool, err error) {
	line, previous := s.Number, s.nearRow
	s.nearRow = 0
	if !resemblesSideRow(s.Text) {
		return false, nil
	}
	p, ok := lines.FindPrefix(s.Text, isSideRow)
	if !ok {
		s.nearRow = line
		return false, nil
	}
	if previous > 0 {
		return true, lines.Errorf(previous, "the row is cut short, or holds something that is not hex")
	}
	pair, err := readSideBySide(s.Reader, p)
	if err != nil {
		return true, err
	}
	return true, s.pair(pair, SideBySide, line)
}

func (s *scanner) pair(p *Pair, format Format, line int) error {
	s.found, s.paste, p.Inputs = true, pasteBuffer{}, []event.Input{s.place(format, line)}
	s.inDamagedDump = false
	return s.handler.Pair(p)
}

func (s *scanner) place(format Format, line int) event.Input {
	return event.Input{Name: s.name, Format: string(format), Line: line}
}
