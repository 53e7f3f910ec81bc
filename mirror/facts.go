package mirror

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
)

// Fact is one line of a mismatch's evidence. Its value is safe to print.
type Fact struct{ Name, Value string }

type factList []Fact

// add leaves out a fact that has no value.
func (l *factList) add(name, format string, args ...any) {
	if value := fmt.Sprintf(format, args...); value != "" {
		*l = append(*l, Fact{name, printable.Line(value)})
	}
}

// Facts says where and when a mismatch happened, and how its original is known.
func Facts(m *event.Mismatch) []Fact {
	var l factList
	if m.Injected != "" {
		l.add("injected", "yes: wireproof itself put in this damage (%s)", m.Injected)
	}
	l.add("sender", "%s", m.Sender)
	l.add("receiver", "%s", m.Receiver)
	l.add("time", "%s", m.Time.UTC().Format(time.RFC3339Nano))
	l.add("place", "connection %d (%s), frame %d, attempt %d, stream offset %d",
		m.Connection, m.Direction, m.Frame, m.Attempt, m.StreamOffset)
	if m.Checksum != "" {
		l.add("checksum", "%s read %v, calculated %v", m.Checksum, m.ChecksumRead, m.ChecksumCalculated)
	}
	l.add("damage", "%s", m.Changed.Clause())
	l.add("changed", "%s", m.Place.Clause())
	if m.TCPSequence != nil {
		l.add("packet", "TCP sequence number %d", *m.TCPSequence)
	}
	if m.Captures != nil {
		for _, path := range []string{m.Captures.Sender, m.Captures.Receiver} {
			_, name := filepath.Split(path)
			l.add("capture", "%s", name)
		}
	}
	l.add("original", "%s", m.Original.Clause())
	if m.Omitted > 0 {
		l.add("omitted", "%d more lost bytes, which the original half leaves out", m.Omitted)
	}
	l.add("run", "%s", phrase.Joined(m.Run,
		phrase.Known("seed %s", m.Seed), phrase.Known("pattern %s", m.Pattern), phrase.Known("shape %s", m.Shape)))
	for _, note := range m.Notes {
		l.add("note", "%s", note)
	}
	return l
}

// HostFacts gives what a vendor asks about the damaged flow and its two hosts.
func HostFacts(m *event.Mismatch) []Fact {
	var l factList
	l.add("command", "%s", m.Command)
	if flow := m.Flow; flow != nil {
		l.add("flow", "opened %s", flow.Opened.UTC().Format(time.RFC3339Nano))
		l.add("flow", "the sender sees %s", facts.Socket(flow.Sender))
		l.add("flow", "the receiver sees %s", facts.Socket(flow.Receiver))
	}
	for _, host := range m.Hosts {
		var parts []string
		for _, fact := range facts.Host(host) {
			parts = append(parts, fact.Label+" "+fact.Value)
		}
		l.add("host", "%s: %s", host.Node.Name, strings.Join(parts, "; "))
	}
	return l
}
