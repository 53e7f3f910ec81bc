package facts

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Headline is the clause that says most about a mismatch.
func Headline(m *event.Mismatch) string {
	if m.Counted {
		return "TCP discarded " + phrase.Counted(m.Count(), "damaged segment") + ", which only counters saw"
	}
	return cmp.Or(m.Headline(), m.TLSError, "data changed")
}

// Mismatch says where and when a mismatch happened, and how its original is known.
func Mismatch(m *event.Mismatch) []Fact {
	var l list
	l.add("injected", phrase.Known("%s, by wireproof itself", m.Injected))
	l.addRoutine("sender", m.Sender.String())
	l.addRoutine("receiver", m.Receiver.String())
	l.add("when", Time(m.Time))
	l.add("where", Position(m))
	l.add("request", m.RequestKind)
	if m.ChecksumRead != 0 || m.ChecksumCalculated != 0 {
		values := fmt.Sprintf("read %s, calculated %s", m.ChecksumRead, m.ChecksumCalculated)
		l.addRoutine("checksum", phrase.Known("%s ", m.Checksum)+values)
	}
	if m.Changed != "" {
		l.addFact(Fact{"damage", m.Changed.Clause(), m.Changed == event.PartPayload})
		l.addFact(Fact{"original", m.Original.Clause(), m.Original != event.BasisUnconfirmed})
	}
	l.add("omitted", phrase.Known("%d more lost bytes, which the original half leaves out", m.Omitted))
	l.add("changed", m.Place.Clause())
	l.add("packet", packet(m))
	for _, file := range Captures(m, func(path string) string { return path }) {
		l.add("capture", file)
	}
	l.addRoutine("run", phrase.Joined(m.Run, string(m.Direction),
		phrase.Known("seed %s", m.Seed), phrase.Known("pattern %s", m.Pattern), phrase.Known("shape %s", m.Shape)))
	for _, note := range m.Notes {
		l.add("note", note)
	}
	return l
}

// Surroundings gives what a vendor asks about a mismatch's connection and its two hosts.
func Surroundings(m *event.Mismatch) []Fact {
	var l list
	l.add("command", m.Command)
	if flow := m.Flow; flow != nil {
		l.add("flow", phrase.Known("opened %s", Time(flow.Opened)))
		l.add("flow", "the sender sees "+socket(flow.Sender))
		l.add("flow", "the receiver sees "+socket(flow.Receiver))
	}
	for _, host := range m.Hosts {
		var parts []string
		for _, fact := range Host(host) {
			parts = append(parts, fact.Label+" "+fact.Value)
		}
		l.add("host", host.Node.Name+": "+strings.Join(parts, "; "))
	}
	return l
}

// Position says where in its run a mismatch lies.
func Position(m *event.Mismatch) string {
	connection := fmt.Sprintf("connection %d", m.Connection)
	if m.OnControl() {
		connection = "control connection"
	}
	switch {
	case m.Datagram:
		return fmt.Sprintf("flow %d, datagram %d", m.Connection, m.Frame)
	case m.TLSError != "" || m.Counted:
		return connection
	}
	frame := fmt.Sprintf("frame %d", m.Frame)
	if m.Frames > 1 {
		frame += " and the next " + phrase.Grouped(m.Frames-1)
	}
	return phrase.Joined(connection, frame,
		phrase.Known("retry %d", m.Attempt), fmt.Sprintf("stream offset %d", m.StreamOffset))
}

// packet says what became of the damaged packet, where more is known than that TCP delivered it.
func packet(m *event.Mismatch) string {
	var sequence, fate string
	if m.TCPSequence != nil {
		sequence = fmt.Sprintf("TCP sequence number %d", *m.TCPSequence)
	}
	if m.Datagram {
		fate = "a datagram with no checksum"
	} else if m.Discarded && !m.Counted {
		fate = "discarded by TCP's checksum"
	}
	return phrase.Joined(sequence, fate)
}

// Captures names each end's capture file, as name writes its path, and the packet in it.
func Captures(m *event.Mismatch, name func(path string) string) (files []string) {
	if m.Captures == nil {
		return nil
	}
	add := func(end, path string, packet int) {
		if path != "" {
			files = append(files, phrase.Known("packet %d of ", packet)+name(path)+" at the "+end)
		}
	}
	add("sender", m.Captures.Sender, m.Packets.Sender)
	add("receiver", m.Captures.Receiver, m.Packets.Receiver)
	return files
}

// Time writes t to the millisecond, or is empty if t is not known.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05.000 UTC")
}
