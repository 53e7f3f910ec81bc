package paste_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"wireproof/internal/event"
	"wireproof/mirror/paste"
	"wireproof/mirror/paste/notation"
)

// collector keeps what a reader hands over.
type collector struct {
	pairs  []paste.Pair
	events []event.Event
	torn   []int
}

func (c *collector) Pair(p *paste.Pair) error {
	kept := *p
	kept.Original, kept.Changed = slices.Clone(p.Original), slices.Clone(p.Changed)
	c.pairs = append(c.pairs, kept)
	return nil
}

func (c *collector) Event(e event.Event, _ event.Input) error {
	c.events = append(c.events, e)
	return nil
}

func (c *collector) Torn(at event.Input, _ bool) error {
	c.torn = append(c.torn, at.Line)
	return nil
}

func scan(text string) (*collector, error) {
	var c collector
	return &c, paste.Scan(strings.NewReader(text), "in", "", &c)
}

func pairOf(original, changed []byte) (*paste.Pair, error) {
	var c collector
	if err := paste.ReadTexts(original, changed, "", &c); err != nil || len(c.pairs) == 0 {
		return nil, cmp.Or(err, paste.ErrNoPair)
	}
	return &c.pairs[0], nil
}

// decode reads one half, beside a dump that says nothing about it.
func decode(text []byte, format paste.Format) ([]byte, error) {
	var c collector
	other := []byte(hex.Dump([]byte("\xfe\xfd\xfc\xfb")))
	if format != "" {
		other = text
	}
	if err := paste.ReadTexts(text, other, format, &c); err != nil || len(c.pairs) == 0 {
		return nil, cmp.Or(err, paste.ErrNoPair)
	}
	return c.pairs[0].Original, nil
}

func readTwo(t testing.TB, format paste.Format, texts ...string) (*collector, error) {
	t.Helper()
	var files [2]paste.File
	dir := t.TempDir()
	for i, name := range []string{"a", "b"} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(texts[i]), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = file.Close() }()
		files[i] = paste.File{File: file, Label: name, Format: format}
	}
	var c collector
	return &c, paste.ReadTwo(files, &c)
}

// sample has rows that repeat, zeros, text that looks like hex and bars, and a short last row.
func sample(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return slices.Concat(noise[:32], []byte("ab cd | 12 34 ef"), bytes.Repeat([]byte{7, 0, 0, 0}, 24),
		make([]byte, 64), noise)[:size]
}

// tool imitates a program that writes hex.
type tool struct {
	format                paste.Format
	offset, closing       string
	row                   func(row []byte) string
	width                 int
	squeezes, keepsOffset bool
}

func chars(row []byte) string {
	text := slices.Clone(row)
	for i, c := range text {
		if c < ' ' || c > '~' {
			text[i] = '.'
		}
	}
	return string(text)
}

func pairs(row []byte, swap bool) (text string) {
	for word := range slices.Chunk(row, 2) {
		if swap {
			word = []byte{append(slices.Clone(word), 0)[1], word[0]}
		}
		text += fmt.Sprintf(" %x", word)
	}
	return text
}

func tools() map[string]tool {
	spaced := func(row []byte) string { return fmt.Sprintf(" % x", row) }
	xxd := func(row []byte) string { return fmt.Sprintf("%-40s  %s", pairs(row, false), chars(row)) }
	canonical := func(row []byte) string {
		return fmt.Sprintf(" %-24s %-24s  |%s|", spaced(row[:min(8, len(row))]), spaced(row[min(8, len(row)):]),
			chars(row))
	}
	return map[string]tool{
		"xxd -p":     {notation.Hex, "", "", hex.EncodeToString, 30, false, false},
		"od -An -v":  {notation.Hex, "", "", spaced, 16, false, false},
		"xxd":        {notation.XXD, "%08x:", "", xxd, 16, false, true},
		"hexdump -C": {notation.HexdumpC, "%08x", "%08x\n", canonical, 16, true, true},
		"hexdump": {
			notation.Hexdump,
			"%07x",
			"%07x\n",
			func(row []byte) string { return pairs(row, true) },
			16,
			true,
			true,
		},
		"od -tx1":     {notation.OD, "%07o", "%07o\n", spaced, 16, true, true},
		"od -Ad -tx1": {notation.OD, "%07d", "%07d\n", spaced, 16, true, true},
		"od -Ax -tx1z": {
			notation.OD,
			"%06x",
			"%06x\n",
			func(row []byte) string { return spaced(row) + "  >" + chars(row) + "<" },
			16,
			true,
			true,
		},
	}
}

func (w tool) write(data []byte, start int) string {
	var text strings.Builder
	var previous []byte
	for at := 0; at < len(data); at += w.width {
		row := data[at:min(len(data), at+w.width)]
		if w.squeezes && bytes.Equal(row, previous) {
			if !strings.HasSuffix(text.String(), "*\n") {
				text.WriteString("*\n")
			}
			continue
		}
		previous = row
		if w.offset != "" {
			fmt.Fprintf(&text, w.offset, start+at)
		}
		text.WriteString(w.row(row) + "\n")
	}
	if w.closing != "" {
		fmt.Fprintf(&text, w.closing, start+len(data))
	}
	return text.String()
}

func eachLine(text string, edit func(number int, line string) string) string {
	var edited strings.Builder
	for i, line := range slices.Collect(strings.Lines(text)) {
		edited.WriteString(edit(i+1, line))
	}
	return edited.String()
}

// pastes are the things that happen to text on its way to a file.
func pastes() map[string]func(string) string {
	return map[string]func(string) string{
		"clean":      func(s string) string { return s },
		"CRLF":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":        func(s string) string { return "\ufeff" + s },
		"CR":         func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"web page":   func(s string) string { return strings.ReplaceAll(s, " ", "\u00a0") },
		"colour":     func(s string) string { return "\x1b[0m" + strings.ReplaceAll(s, "7", "\x1b[1;32m7\x1b[0m") },
		"upper case": strings.ToUpper,
		"blank":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", " \n\n") },
		"no newline": strings.TrimSpace,
		"prompt":     func(s string) string { return "Seen on 2024-01-05\nme@db1:~$ cat page\n" + s + "me@db1:~$ \n" },
		"fence":      func(s string) string { return "```\n" + s + "```\n" },
		"quoted": func(s string) string {
			return eachLine(s, func(_ int, line string) string { return "> " + line })
		},
		"log": func(s string) string {
			return eachLine(s, func(n int, line string) string {
				return fmt.Sprintf("2024-01-05 09:00:%d INFO [w-%d] %s", n, n*n, line)
			})
		},
		"UTF-16": func(s string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return wide
		},
	}
}
