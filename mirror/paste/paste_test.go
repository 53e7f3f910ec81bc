package paste_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror/paste"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func table(row func(at int, was, is byte) string, original, changed []byte) (text string) {
	for at := range min(len(original), len(changed)) {
		if original[at] != changed[at] {
			text += row(at, original[at], changed[at])
		}
	}
	return text
}

func cmpRow(at int, was, is byte) string { return fmt.Sprintf("%5d %3o %3o\n", at+1, was, is) }

// lineDiff writes a hunk for each run of lines that differ in place, as diff -U0 or as plain diff does.
func lineDiff(unified bool, original, changed string) (text string) {
	was, is := slices.Collect(strings.Lines(original)), slices.Collect(strings.Lines(changed))
	for from := 0; from < len(was); from++ {
		to := from
		for to < len(was) && was[to] != is[to] {
			to++
		}
		marked := func(marker string, side []string) string { return marker + strings.Join(side[from:to], marker) }
		switch {
		case to == from:
		case unified:
			text += fmt.Sprintf("@@ -%d,%d +%[1]d,%[2]d @@\n", from+1, to-from) + marked("-", was) + marked("+", is)
		default:
			text += fmt.Sprintf("%d,%dc%[1]d,%[2]d\n", from+1, to) + marked("< ", was) + "---\n" + marked("> ", is)
		}
		from = to
	}
	return text
}

func differences(original, changed []byte) map[string]string {
	diff := func(unified bool, write writer) string { return lineDiff(unified, write(original), write(changed)) }
	plain := func(data []byte) string { return tools()["xxd -p"].write(data, 0) }
	fc := func(at int, was, is byte) string { return fmt.Sprintf("%08X: %02X %02X\n", at, was, is) }
	return map[string]string{
		"cmp -l":           table(cmpRow, original, changed),
		"fc /b":            "Comparing files a and B\n" + table(fc, original, changed),
		"unified, hex":     "--- a\n+++ b\n" + diff(true, hex.Dump),
		"normal, hex":      diff(false, hex.Dump),
		"unified, od":      diff(true, forms()["od"]),
		"normal, plain":    diff(false, plain),
		"unified, base64":  diff(true, forms()["base64 lines"]),
		"unified, a list":  diff(true, forms()["Java"]),
		"expected, actual": fmt.Sprintf("Not equal:\n\texpected: %#v\n\tactual  : %#v\n", original, changed),
		"got, want":        fmt.Sprintf("a_test.go:9: got %v, want %v\nFAIL\n", changed, original),
		"left, right": fmt.Sprintf("assertion `left == right` failed\n  left: %v\n right: %v\n",
			original, changed),
		"but was": fmt.Sprintf("AssertionError: expected:<%x> but was:<%x>\n\tat A.b(A.java:1)\n",
			original, changed),
		"JSON":      fmt.Sprintf(`{"expected": "%x", "actual": "%x"}`+"\n", original, changed),
		"to equal":  fmt.Sprintf("expected <Buffer % x> to deeply equal <Buffer % x>\n", changed, original),
		"a log":     fmt.Sprintf("09:00:01 TX: % x\n09:00:02 RX: % x\n09:00:03 done\n", original, changed),
		"two dumps": "Received:\n" + hex.Dump(changed) + "Sent:\n" + hex.Dump(original),
	}
}

func TestBothHalvesInOnePaste(t *testing.T) {
	t.Parallel()
	original := noise(1000)
	flipped := slices.Clone(original)
	flipped[0x21] ^= 4
	flipped[0x300] ^= 4
	moved := slices.Concat(original[:100], original[101:921], original[100:101], original[921:])
	for want, changed := range map[string][]byte{
		"one bit flipped at 0x21: bit 2; one bit flipped at 0x300: bit 2": flipped,
		"one byte moved 820 bytes later, from 0x64":                       moved,
	} {
		for name, text := range differences(original, changed) {
			for mangling, mangle := range pastes() {
				if mangling == "upper case" && name == "unified, base64" {
					continue
				}
				c, err := scan(mangle(text))
				if err != nil || len(c.pairs) != 1 {
					t.Errorf("%s, %s: %d pairs, %v", name, mangling, len(c.pairs), err)
				} else if got := strings.Join(sentences(diffOf(c.pairs[0])), "; "); got != want {
					t.Errorf("%s, %s: %.200s", name, mangling, got)
				}
			}
		}
	}
}

func TestTwoValuesAsPeoplePasteThem(t *testing.T) {
	original := append([]byte("as was expected, we got a"), noise(150)...)
	changed := slices.Delete(slices.Clone(original), 60, 61)
	was, is := hex.Dump(original), hex.Dump(changed)
	for _, text := range []string{
		"### Expected behavior\n```text\n" + was + "```\n### Actual behavior\n```text\n" + is + "```\n",
		fmt.Sprintf("- **Expected:** `%x`\n- **Actual:** `%x`\n", original, changed),
		"$ hexdump -C a\n" + was + "$ hexdump -C b\n" + is,
		eachLine("want:\n"+was+"got:\n"+is, func(_ int, line string) string { return "> " + line }),
		wrapped(fmt.Sprintf("want: %v\ngot: %v\n", original, changed), 80),
	} {
		c, err := scan(text)
		if err != nil || !slices.Equal(sentences(diffOf(c.pairs[0])), []string{"one byte was dropped at 0x3c"}) {
			t.Errorf("%s: %v %+v", text, err, c.pairs)
		}
	}
}

func TestLabelsFarIntoALog(t *testing.T) {
	original := noise(8000)
	log := strings.Repeat("09:00:01 got a request, and expected a reply\n", 5000)
	c, err := scan(log + "expected:\n" + hex.Dump(original) + "Received:\n" + hex.Dump(original[1:]) + log)
	if err != nil || !slices.Equal(sentences(diffOf(c.pairs[0])), []string{"one byte was dropped at 0x0"}) {
		t.Errorf("%d pairs, %v", len(c.pairs), err)
	}
}

func TestALabelOnEachLineIsAPrefix(t *testing.T) {
	data := noise(32)
	c, err := scan(fmt.Sprintf("TX: % x\nTX: % x\nRX: % [1]x\nRX: % x\n", data[:16], data[16:]))
	if err != nil || len(c.pairs) != 1 || len(c.pairs[0].Original) != 32 || len(diffOf(c.pairs[0]).Findings) > 0 {
		t.Errorf("%+v, %v", c.pairs, err)
	}
}

func TestADiffThatBeginsLateGetsNoRule(t *testing.T) {
	same, original := strings.Repeat("\xe9", 32), strings.Repeat("caf\xe9", 8)
	changed := strings.ReplaceAll(original, "\xe9", "i")
	for lead, ruled := range map[string]bool{"": true, same: false} {
		c, err := scan(lineDiff(true, hex.Dump([]byte(lead+original)), hex.Dump([]byte(lead+changed))))
		if err != nil || (diffOf(c.pairs[0]).Rule != nil) != ruled {
			t.Errorf("after %d equal bytes: %v %+v", len(lead), err, c.pairs)
		}
	}
}

func TestBytesThatAPasteDoesNotShowAreUnknown(t *testing.T) {
	c, err := scan("         17 101   0\n         19 102   0\n 8000000001 103 107\n")
	if err != nil {
		t.Fatal(err)
	}
	d := diffOf(c.pairs[0])
	want := []string{
		"one byte became zero at 0x10",
		"one byte became zero at 0x12",
		"one bit flipped at 0x1dcd65000: bit 2",
	}
	shown := 0
	for _, span := range d.Excerpt {
		shown += len(span.Original)
	}
	if got := sentences(d); shown != 3 || !d.Partial || !slices.Equal(got[2:], want[2:]) ||
		d.Findings[1].Offset != 0x12 {
		t.Errorf("%q, with %d bytes in the excerpt", got, shown)
	}
}

func TestALossInATableOfDifferences(t *testing.T) {
	original := noise(5000)
	text := table(cmpRow, original, slices.Delete(slices.Clone(original), 300, 303))
	c, err := scan(text[:1005] + "cmp: EOF on b after byte 4997\n" + text[1005:])
	if err != nil {
		t.Fatal(err)
	}
	if got := sentences(diffOf(c.pairs[0])); !slices.Equal(got, []string{"3 bytes were dropped at 0x12c"}) {
		t.Errorf("%q", got)
	}
}

func TestOtherTextIsNoPaste(t *testing.T) {
	for _, text := range []string{
		"--- a/x.go\n+++ b/x.go\n@@ -1,2 +1,2 @@\n package x\n-var a = 1\n+var a = 2\n",
		"expected: 200\nactual: 404\n", "I expected better.\nWe got none.\n", "seen in rack 12 14 15\n",
		"- 12 apples\n- 3 pears\n",
	} {
		if c, err := scan(text); !errors.Is(err, paste.ErrNoPair) {
			t.Errorf("%q: %v %+v", text, err, c.pairs)
		}
	}
}

func TestPastesThatCannotBeCompared(t *testing.T) {
	row := hex.Dump(noise(16))
	for text, want := range map[string]string{
		`AssertionError: assert b'\x0b\xb9...\xce' == b'\x0b\xb8...\xce'`:         "-vv",
		"cmp: EOF on b after byte 22\n":                                           "shows no byte",
		"5 1 2\n4 1 2\n":                                                          "line 2",
		"@@ -1,2 +1,2 @@\n-" + row:                                                "shows no byte",
		"Checksum verification failure on a when reading from http://b/v1/task\n": "wireproof report",
	} {
		if c, err := scan(text); err == nil || !strings.Contains(hint.Text(err), want) {
			t.Errorf("%q: %v %+v", text, err, c.pairs)
		}
	}
}

func TestCutPastesCompareWhatBothHold(t *testing.T) {
	original, changed := halves()
	log := exception(changed, original, 1)
	for text, want := range map[string]event.Kind{
		firstLines(sideBySide(original, changed), 6): event.Dropped,
		log[:len(log)-21]: event.Displaced,
	} {
		c, err := scan(text)
		if err != nil {
			t.Fatal(err)
		}
		if d := diffOf(c.pairs[0]); len(d.Findings) != 1 || d.Findings[0].Kind != want || !d.Partial {
			t.Errorf("%q", sentences(d))
		}
	}
}
