package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

// The reasons why an input has nothing to compare.
var (
	ErrNoPair   = errors.New("it holds no wireproof dump or event, and no paste with both halves")
	ErrTrinoLog = errors.New("it is a Trino or Presto log, which has checksums and no bytes to compare")
	ErrEmpty    = errors.New("it is empty")
)

// A paste begins within nearStart lines of the start of its input. One that ordinary text resembles more
// begins within maxTitle.
const nearStart, maxTitle = 200, 7

// found is a pair and the line where it begins.
type found struct {
	*Pair
	line int
}

// layouts are the pastes that hold both halves. None marks its end, so they are read when the input ends.
// Each finds nothing in other text, and reads its halves in the format that the user named, if any.
var layouts = []struct {
	format Format
	read   func(text []byte, named Format) ([]found, error)
}{{SideBySide, readSideBySide}, {Cmp, readTable}, {TestFailure, readLabelled}, {Diff, readDiff}}

// scanner goes through an input whose records each hold both halves, and skips the text around them.
type scanner struct {
	*stream
	name    string
	only    Format
	handler Handler

	exception exception
	// damaged is the first dump that could not be read. Later ones still are.
	damaged error
	// inDamagedDump says that a mismatch event may be part of that dump, and so cannot be trusted.
	inDamagedDump bool
	anyLine       bool
	trino         bool
}

// Scan hands over each pair and event in r as soon as it has been read. A
// format other than the empty one leaves out the rest.
func Scan(r io.Reader, name string, only Format, handler Handler) error {
	s := scanner{stream: newStream(r), name: name, only: only, handler: handler}
	if err := s.scan(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (s *scanner) scan() error {
	if s.startsBinary() {
		return ErrNoPair
	}
	for s.keeping = true; s.Next(); s.anyLine = true {
		if err := s.line(); err != nil {
			return err
		}
		for s.keeping && !s.again && len(s.Rest) == 0 && s.fill() && !s.mayHoldRecord() {
			s.Number, s.Rest = s.Number+bytes.Count(s.Rest, []byte("\n")), nil
		}
	}
	switch err := errors.Join(s.damaged, s.failure(), s.exception.finish()); {
	case err != nil || !s.keeping:
		return err
	case !s.anyLine:
		return ErrEmpty
	}
	err := s.readPaste()
	if errors.Is(err, ErrNoPair) && s.trino {
		return hint.With(ErrTrinoLog, "'wireproof report "+printable.Line(s.name)+"' names the pairs of nodes in it")
	}
	return err
}

// mayHoldRecord is a quick test of the lines ahead, which spares a long paste the slower ones.
func (s *scanner) mayHoldRecord() bool {
	return containsAny(s.Rest, "wireproof ", `"event"`, ", seal", "half:", "HALF:", "mismatch", "MISMATCH",
		"verification", "serialized")
}

func containsAny(text []byte, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) })
}

func (s *scanner) wants(format Format) bool {
	ours := func(f Format) bool { return f == Dump || f == Events }
	return s.only == "" || s.only == format || ours(s.only) && ours(format)
}

func (s *scanner) line() error {
	line := s.Number
	if s.wants(Dump) {
		if done, err := s.record(); done {
			return err
		}
	}
	s.trino = s.trino || s.keeping && containsAny(s.Text, "Checksum verification failure", "corrupted serialized page")
	if !s.wants(Exception) {
		return nil
	}
	first := s.exception.firstLine
	pair, err := s.exception.take(s.stream)
	if pair == nil {
		return err
	}
	return s.pair(pair, Exception, cmp.Or(first, line))
}

// record takes a line that begins a dump or a verdict, or that has events.
func (s *scanner) record() (done bool, err error) {
	line := s.Number
	if prefix, version, ok := dumpOpening(s.Text); ok {
		s.keeping = false
		pair, err := readDump(s.stream, prefix, version)
		if err == nil {
			return true, s.pair(pair, Dump, line)
		}
		s.damaged, s.inDamagedDump = cmp.Or(s.damaged, err), true
		return true, nil
	}
	events, torn, unreadable := eventlog.Line(s.Text)
	if unreadable != nil {
		s.damaged = cmp.Or(s.damaged, s.Errorf("%w", unreadable))
	}
	for _, e := range events {
		s.keeping = false
		if s.inDamagedDump && e.Name() == "mismatch" {
			continue
		}
		if err := s.handler.Event(e, s.place(Events, line)); err != nil {
			return true, err
		}
	}
	switch {
	case torn || len(events) == 0 && unreadable == nil && s.startsRecord():
		return true, s.torn(!s.Ended())
	case len(events) > 0 || unreadable != nil:
		return true, nil
	case containsAny(s.Text, mirror.DumpClosing):
		s.damaged = cmp.Or(s.damaged, s.Errorf("a dump ends here, but its beginning is missing"))
		s.inDamagedDump = false
	case containsAny(s.Text, mirror.VerdictOpening):
		return true, s.verdictHeading()
	}
	return false, nil
}

func (s *scanner) torn(atEnd bool) error {
	s.keeping = false
	return s.handler.Torn(s.place(Events, s.Number), atEnd)
}

// verdictHeading notices a verdict record that lost its event.
func (s *scanner) verdictHeading() error {
	if !s.Next() {
		return s.torn(true)
	}
	s.Unread()
	if events, torn, _ := eventlog.Line(s.Text); len(events) > 0 || torn {
		return nil
	}
	return s.torn(!s.Ended())
}

// startsRecord says that the line was cut in the first few characters of an event, a dump or a verdict.
func (s *scanner) startsRecord() bool {
	const event = `{"event":"`
	if s.keeping || s.Ended() {
		return !s.keeping && bytes.HasPrefix(s.Text, []byte(event)) && !bytes.HasSuffix(s.Text, []byte("}"))
	}
	return slices.ContainsFunc([]string{event, mirror.DumpOpening, mirror.VerdictOpening}, func(opening string) bool {
		n := min(len(opening), len(s.Text))
		return string(s.Text[:n]) == opening[:n]
	})
}

func (s *scanner) readPaste() error {
	if s.size > notation.MaxHalf {
		return fmt.Errorf("%w, and is longer than 1 GiB, the limit for a paste", ErrNoPair)
	}
	named, text, failure := s.only, s.kept, error(nil)
	if HoldsBoth(named) {
		named = ""
	}
	for _, layout := range layouts {
		if named == "" && !s.wants(layout.format) {
			continue
		}
		pairs, err := layout.read(text, named)
		failure = cmp.Or(failure, err)
		for _, p := range pairs {
			if err := s.pair(p.Pair, layout.format, p.line); err != nil {
				return err
			}
		}
		if len(pairs) > 0 {
			return err
		}
	}
	return cmp.Or(failure, ErrNoPair)
}

func (s *scanner) pair(p *Pair, format Format, line int) error {
	s.keeping, s.inDamagedDump, p.Inputs = false, false, []event.Input{s.place(format, line)}
	return s.handler.Pair(p)
}

func (s *scanner) place(format Format, line int) event.Input {
	return event.Input{Name: s.name, Format: string(format), Line: line}
}

// findLine returns the first line that is of some sort after a prefix, and leaves that prefix off the later ones.
func findLine(text []byte, within int, isOfSort func([]byte) bool) (l notation.Lines, ok bool) {
	for l.Rest = text; within > 0 && l.Next(); within-- {
		if l.Prefix, ok = notation.FindPrefix(l.Text[:min(len(l.Text), 1024)], isOfSort); ok {
			l.Text = notation.Strip(l.Text, l.Prefix)
			break
		}
	}
	return l, ok
}
