package paste_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste"
)

func sideBySide(original, changed []byte) string {
	text := "+-- 12 lines: 00000000  00 ...|+-- 12 lines: 00000000  00 ...\n"
	for at := 0; at < len(original); at += 16 {
		cells := fmt.Sprintf("% x  |  % x", original[at:at+16], changed[at:at+16])
		text += fmt.Sprintf(" %08x  %s\n", 0xc0+at, strings.ReplaceAll(cells, "00", "__"))
	}
	return text
}

func exception(first, second []byte, read uint64) string {
	return fmt.Sprintf("java.io.IOException: Hash mismatch, read: %d, calculated: %d\n\tat Page.read(Page.java:1)\n"+
		"\tSuppressed: Slice, first half: %X\n\t\tat Page.read(Page.java:2)\n\tSuppressed: Slice, secnd half: %X\n",
		int64(read), int64(xxhash.Sum64(first)), first, second)
}

func halves() (original, changed []byte) {
	original = sample(320)
	return original, slices.Concat(original[:20], original[21:250], original[20:21], original[250:])
}

func dump(original, changed []byte) string {
	d := mirror.Dump{
		Original: original,
		Changed:  changed,
		Mismatch: event.Mismatch{Sender: event.Node{Name: "a\n{b"}, Frame: 7},
	}
	mirror.Diagnose(&d)
	var text strings.Builder
	_ = mirror.WriteDump(&text, &d)
	return text.String()
}

func TestInputsThatHoldBothHalves(t *testing.T) {
	original, changed := halves()
	sum := xxhash.Sum64(original)
	wrapped := ""
	for line := range strings.Lines(exception(changed, original, sum)) {
		for part := range slices.Chunk([]byte(strings.TrimSpace(line)), 101) {
			wrapped += string(part) + "\n"
		}
	}
	for name, text := range map[string]string{
		"side by side":   sideBySide(original, changed),
		"first changed":  exception(changed, original, sum),
		"second changed": exception(original, changed, sum),
		"in JSON":        fmt.Sprintf("{\"message\": %q}\n", exception(changed, original, sum)),
		"wrapped":        wrapped,
		"dump":           dump(original, changed),
	} {
		for mangling, mangle := range pastes() {
			if name == "dump" && mangling == "upper case" ||
				name == "wrapped" && (mangling == "log" || mangling == "quoted") {
				continue
			}
			c, err := scan(mangle(text))
			if err != nil || len(c.pairs) != 1 || !bytes.Equal(c.pairs[0].Original, original) ||
				!bytes.Equal(c.pairs[0].Changed, changed) {
				t.Errorf("%s, %s: %v, %d pairs", name, mangling, err, len(c.pairs))
			}
		}
	}
	if c, _ := scan(exception(changed, original, 1)); !strings.Contains(c.pairs[0].Notes[0], "unconfirmed") {
		t.Errorf("no hash fits, yet: %q", c.pairs[0].Notes)
	}
}

func TestAFoldKeepsAMoveWhole(t *testing.T) {
	original, changed := halves()
	folded := onLine(sideBySide(original, changed), 13, func(string) string { return "+-- 1 line: ...\n" })
	c, err := scan(folded)
	if err != nil {
		t.Fatal(err)
	}
	if d := c.pairs[0].Compare(mirror.View{Context: 99, Findings: 9}); len(d.Findings) != 1 ||
		d.Findings[0].Kind != event.Displaced ||
		!slices.ContainsFunc(d.Excerpt, func(s event.Span) bool { return s.Folded }) {
		t.Errorf("%+v", d)
	}
}

func TestDamagedInputsThatHoldBothHalves(t *testing.T) {
	original, changed := halves()
	pasted, log := sideBySide(original, changed), exception(changed, original, 1)
	badDigit := func(at int) func(string) string { return func(s string) string { return s[:at] + "zz" + s[at+2:] } }
	for what, c := range map[string]struct {
		text string
		line int
	}{
		"paste, bad first row": {onLine(pasted, 2, badDigit(14)), 2},
		"paste, bad row":       {onLine(pasted, 5, badDigit(70)), 5},
		"paste, lost row":      {onLine(pasted, 5, func(string) string { return "" }), 5},
		"paste, cut in a row":  {pasted[:len(pasted)-10], 21},
		"log, bad digit":       {onLine(log, 3, badDigit(100)), 3},
		"log, no second half":  {firstLines(log, 4), 3},
		"log, no first half":   {onLine(log, 3, func(string) string { return "\n" }), 5},
		"log, cut in a byte":   {log[:len(log)-20], 5},
		"log, abridged":        {onLine(log, 3, func(s string) string { return s[:100] + "...\n" }), 3},
	} {
		got, err := scan(c.text)
		wantLine(t, what, got, err, c.line)
	}
}

func TestADumpNoticesEveryCutAndChange(t *testing.T) {
	original, changed := halves()
	text := dump(original[:70], changed[:69])
	for at := len(mirror.DumpOpening) + 1; at < len(text)-1; at++ {
		if c, err := scan(text[:at]); err == nil || len(c.pairs)+len(c.events) > 0 ||
			!strings.Contains(err.Error(), "line ") {
			t.Fatalf("cut after %q: %v", text[max(0, at-30):at], err)
		}
	}
	for at := range len(text) {
		altered := []byte(text)
		altered[at] ^= 1
		if text[at] <= ' ' || text[at] == ':' {
			continue
		}
		if c, err := scan(string(altered)); err == nil || len(c.pairs) > 0 {
			t.Fatalf("changed after %q: no error", text[max(0, at-30):at])
		}
	}
}

func TestADamagedDumpLosesNoOther(t *testing.T) {
	text := dump(halves())
	c, err := scan(text + firstLines(text, 25) + text)
	if err == nil || !strings.Contains(err.Error(), "cut short") || len(c.pairs) != 2 {
		t.Errorf("%d pairs, %v", len(c.pairs), err)
	}
}

// The stored dump must open in every later release.
func TestVersion1Dump(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.dump")
	if err != nil {
		t.Fatal(err)
	}
	c, err := scan(string(stored))
	if err != nil {
		t.Fatal(err)
	}
	d := c.pairs[0].Compare(mirror.View{})
	if len(d.Findings) != 1 || d.Findings[0].Kind != event.Displaced || d.Mismatch.Sender.Name != "vm-a" ||
		c.events[0].(*event.Summary).Verdict != event.Corrupt {
		t.Errorf("%+v", d)
	}
	if _, err := scan(strings.Replace(string(stored), "version 1", "version 99", 1)); err == nil ||
		!strings.Contains(hint.Text(err), "upgrade") {
		t.Errorf("a later version: %v", err)
	}
}

func TestInputsThatHoldNothing(t *testing.T) {
	for text, want := range map[string]error{
		"": paste.ErrEmpty, "\r\n": paste.ErrEmpty, "hello\n": paste.ErrNoPair, "\x00\x01": paste.ErrNoPair,
	} {
		if _, err := scan(text); !errors.Is(err, want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
