package mirror

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/printable"
)

// The fixed lines of a dump and of a verdict record; docs/formats.md has the rest.
const (
	DumpVersion    = 1
	DumpOpening    = "wireproof dump, version "
	VerdictOpening = "wireproof verdict: "
	// HalfOpening takes the half's name, its length and its XXH64.
	HalfOpening = "%s half, %d bytes, xxh64 %v"
	// DumpClosing is followed by the Seal of the lines that are not hex.
	DumpClosing = "end of dump, seal "
	// DumpRow is the number of bytes in a line of hex.
	DumpRow = 32
)

// Seal hashes a dump's lines of text. It skips white space, which mail and
// terminals change, and the hex, whose hashes stand in the text.
func Seal(text []byte) event.Hex64 {
	return event.Hex64(xxhash.Sum64(bytes.Join(bytes.Fields(text), nil)))
}

// WriteDump writes d as text that explains itself.
func WriteDump(w io.Writer, d *Dump) error {
	text, err := dumpHead(&d.Mismatch)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(text) // out keeps its first error for Flush
	for _, half := range []struct {
		name string
		data []byte
	}{{"original", d.Original}, {"changed", d.Changed}} {
		opening := fmt.Sprintf("\n"+HalfOpening+"\n", half.name, len(half.data), event.Hex64(xxhash.Sum64(half.data)))
		text = append(text, opening...)
		_, _ = out.WriteString(opening)
		writeRows(out, half.data)
	}
	fmt.Fprintf(out, "\n%s%v\n", DumpClosing, Seal(text))
	return out.Flush()
}

func dumpHead(m *event.Mismatch) ([]byte, error) {
	text := fmt.Appendf(nil, "%s%d\n", DumpOpening, DumpVersion)
	text = append(text, "Bytes changed on their way from the sender to the receiver. Below are the\n"+
		"facts, the same as one line of JSON, and the bytes as sent and as received.\n\n"...)
	add := func(label, value string) { text = fmt.Appendf(text, "%-9s %s\n", label+":", printable.Line(value)) }
	for _, fact := range facts.Mismatch(m) {
		add(fact.Label, fact.Value)
	}
	if m.Injected == "" {
		add("injected", "not by this run")
	}
	if m.Rule != nil {
		add("rule", m.Rule.Text)
	}
	for _, f := range m.OwnFindings() {
		add("finding", f.Text)
	}
	for _, clue := range m.Clues {
		add("clue", clue.Text)
	}
	for _, fact := range facts.Surroundings(m) {
		add(fact.Label, fact.Value)
	}
	stamped := *m
	line, err := json.Marshal(event.Stamp(&stamped))
	return fmt.Appendf(text, "\n%s\n", line), err
}

// writeRows writes data as `xxd -c 32 -g 8` does, less the column of text.
func writeRows(out *bufio.Writer, data []byte) {
	var row [9 + DumpRow/8*17 + 1]byte
	row[8] = ':'
	for offset := 0; offset < len(data); offset += DumpRow {
		var whole [DumpRow]byte
		n := copy(whole[:], data[offset:])
		putHex(row[:], uint32(offset))
		for group := range DumpRow / 8 {
			at := row[9+17*group:]
			at[0] = ' '
			putHex(at[1:], binary.BigEndian.Uint32(whole[8*group:]))
			putHex(at[9:], binary.BigEndian.Uint32(whole[8*group+4:]))
		}
		end := 9 + 2*n + (n+7)/8
		row[end] = '\n'
		_, _ = out.Write(row[:end+1])
	}
}

// putHex writes eight digits at once: it spreads the nibbles over a word, and
// adds '0' to each, or more where it is a letter.
func putHex(dst []byte, value uint32) {
	const ones = 0x0101010101010101
	x := uint64(value)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 6*ones) >> 4 & ones
	binary.BigEndian.PutUint64(dst, x+'0'*ones+letters*('a'-'0'-10))
}

// WriteVerdict writes the record that closes a run in a stream of dumps.
func WriteVerdict(w io.Writer, s *event.Summary) error {
	stamped := *s
	line, err := json.Marshal(event.Stamp(&stamped))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s, %d bytes verified, %d mismatches\n%s\n",
		VerdictOpening, printable.Line(string(s.Verdict)), s.BytesVerified, s.Mismatches, line)
	return err
}
