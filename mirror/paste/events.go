package paste

import (
	"bytes"
	"slices"

	"wireproof/internal/eventlog"
	"wireproof/mirror"
)

// events hands over the events on the current line, and says whether it had any.
func (s *scanner) events() (had bool, err error) {
	events, torn, unreadable := eventlog.Line(s.Text)
	if unreadable != nil && s.damaged == nil {
		s.damaged = s.Errorf("%w", unreadable)
	}
	for _, e := range events {
		s.found = true
		if s.inDamagedDump && e.Name() == "mismatch" {
			continue
		}
		if err := s.handler.Event(e, s.place(Events, s.Number)); err != nil {
			return true, err
		}
	}
	if torn {
		return true, s.torn(!s.Ended)
	}
	return len(events) > 0 || unreadable != nil, nil
}

func (s *scanner) torn(atEnd bool) error {
	s.found = true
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
	return s.torn(!s.Ended)
}

// startsRecord says that the line was cut in the first few characters of an event, a dump or a verdict.
func (s *scanner) startsRecord() bool {
	const event = `{"event":"`
	if s.Ended {
		return s.found && bytes.HasPrefix(s.Text, []byte(event)) && !bytes.HasSuffix(s.Text, []byte("}"))
	}
	openings := []string{event, mirror.DumpOpening, mirror.VerdictOpening}
	return s.found && slices.ContainsFunc(openings, func(opening string) bool {
		n := min(len(opening), len(s.Text))
		return string(s.Text[:n]) == opening[:n]
	})
}
