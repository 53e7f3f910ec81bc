package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"wireproof/internal/event"
)

// captureRows say where a mismatch's bytes changed, and which packets show it.
func captureRows(m *event.Mismatch) []Row {
	rows := []Row{{"place", known("the bytes changed %s", m.Place.Clause())}}
	if m.TCPSequence != nil {
		rows = append(rows, Row{"packet", fmt.Sprintf("TCP sequence number %d", *m.TCPSequence)})
	}
	for _, file := range captureFiles(m, func(path string) string { return strings.ReplaceAll(path, " ", nbsp) }) {
		rows = append(rows, Row{"capture", file})
	}
	return rows
}

// captureFiles names each end's file, and the packet in it.
func captureFiles(m *event.Mismatch, name func(path string) string) (files []string) {
	if m.Captures == nil {
		return nil
	}
	add := func(end, path string, packet int) {
		if path != "" {
			files = append(files, fmt.Sprintf("%s%s at the %s", known("packet %d of ", packet), name(path), end))
		}
	}
	add("sender", m.Captures.Sender, m.Packets.Sender)
	add("receiver", m.Captures.Receiver, m.Packets.Receiver)
	return files
}

// ticketCaptures leaves out the directory, which means nothing to a stranger.
func ticketCaptures(m *event.Mismatch) []string {
	sentences := []string{known("Packet captures show that the bytes changed %s.", m.Place.Clause())}
	if m.TCPSequence != nil {
		sentences = append(sentences, fmt.Sprintf("The segment has TCP sequence number %d.", *m.TCPSequence))
	}
	return append(sentences, known("See %s.", strings.Join(captureFiles(m, filepath.Base), " and ")))
}
