package diffrun

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/packet"
	"wireproof/mirror"
	"wireproof/mirror/paste"
	"wireproof/mirror/pcap"
	"wireproof/receiver/evidence"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

// isCapture looks at the start of a file, and leaves all of it to be read.
func isCapture(file *paste.File) bool {
	if file.Format != "" {
		return file.Format == paste.Pcap || file.Format == paste.Pcapng
	}
	if at, err := file.Seek(0, io.SeekCurrent); err == nil {
		return pcap.Holds(bufio.NewReader(io.NewSectionReader(file.File, at, pcap.HeadSize)))
	}
	file.Buffered = bufio.NewReader(file.File)
	return pcap.Holds(file.Buffered)
}

// readEither reads two files as captures or as halves.
func (r *Run) readEither(files [2]paste.File) error {
	first, second := isCapture(&files[0]), isCapture(&files[1])
	if first && second {
		return r.readCaptures(files[:]...)
	}
	if !first && !second {
		return paste.ReadTwo(files, r)
	}
	if second {
		files[0], files[1] = files[1], files[0]
	}
	return hint.With(fmt.Errorf("%s is a packet capture, but %s is not", files[0].Label, files[1].Label),
		"to compare the files byte by byte, add --from binary")
}

// withoutAttachments leaves out the captures and the events whose dumps are given too, as by a wildcard.
func withoutAttachments(paths []string) []string {
	given, withDumps := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		given[path] = true
		if filepath.Ext(path) == evidence.DumpExtension {
			withDumps[filepath.Dir(path)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		dump, attached := evidence.DumpOf(path)
		return attached && given[dump] || evidence.IsJournal(path) && withDumps[filepath.Dir(path)]
	})
}

// errCaptureInDir marks a capture in a directory of dumps. It is skipped, as the dumps report its damage already.
var errCaptureInDir = errors.New("a capture among dumps")

func (r *Run) readCaptures(files ...paste.File) error {
	// The index is most of the heap, and has no pointers to follow, so frequent collections cost little.
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	var inputs []pcap.Input
	for _, file := range files {
		inputs = append(inputs, pcap.Input{Name: file.Label, Content: file, File: file.File})
	}
	result, err := pcap.Compare(inputs, r.damagedPacket)
	if err != nil {
		return err
	}
	r.verdict.compared = r.verdict.compared.Worse(event.Intact)
	if result.IsUndecided() {
		r.verdict.compared = r.verdict.compared.Worse(event.Incomplete)
	}
	for i, text := range diffview.CapturesCompared(result) {
		r.page.AddReason(text)
		r.streams.Events.Emit(event.Stamp(&event.Notice{Message: text}))
		r.printed = r.printed && i == 0
		r.print(false, doc.Paragraph{Text: text})
	}
	return r.streams.Failure()
}

func (r *Run) damagedPacket(d *pcap.Damage) error {
	halves := mirror.Halves{Original: d.Original, Changed: d.Changed, OnWire: true}
	pair := &paste.Pair{Halves: halves, Notes: diffview.DamagedPacket(d), Inputs: []event.Input{
		{Name: d.Sent.File, Format: d.Sent.Format, Holds: "original", Packet: d.Sent.Number},
		{Name: d.Received.File, Format: d.Received.Format, Holds: "changed", Packet: d.Received.Number},
	}}
	diff := pair.Compare(r.view())
	diff.Flow = &event.PacketFlow{
		Protocol: strings.ToLower(d.Received.Protocol.String()),
		Source:   d.Received.Source.String(), Destination: d.Received.Destination.String(),
	}
	if d.Received.Protocol == packet.TCP {
		diff.TCPSequence = &d.Received.Seq
	}
	for i, clue := range diff.Clues {
		if clue.Kind == event.ClueChecksumChanged || clue.Kind == event.ClueChecksumNeutral {
			diff.Clues[i].Text = diffview.PacketChecksum(d, diff.ChecksumNeutral)
		}
	}
	return r.compared(pair, diff)
}
