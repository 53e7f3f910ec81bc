package mirror_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/mirror"
)

// every changes size bytes at first, and again after each period.
func every(period, first, size int, change func([]byte) []byte) func([]byte) []byte {
	return func(data []byte) []byte {
		changed := slices.Clone(data[:first])
		for block := range slices.Chunk(data[first:], period) {
			n := min(size, len(block))
			changed = append(append(changed, change(block[:n])...), block[n:]...)
		}
		return changed
	}
}

func zeros(data []byte) []byte { return make([]byte, len(data)) }

func setBit2(data []byte) []byte { return []byte{data[0] | 4} }

func flipBit0(data []byte) []byte { return flip(data, 0) }

func always(with string) func([]byte) []byte { return func([]byte) []byte { return []byte(with) } }

var periods = map[string]func([]byte) []byte{
	"every 4,096th byte became zero, from 0xfff on":        every(4096, 4095, 1, zeros),
	"every 2nd byte became zero":                           every(2, 1, 1, zeros),
	"64 bytes in every 1,448 became zero, from 0x64 on":    every(1448, 100, 64, zeros),
	"every 512th byte was overwritten with the same value": every(512, 0, 1, always("\xff")),
	"every 1,000th byte was dropped":                       every(1000, 999, 1, always("")),
	"2 bytes were inserted every 1,024 bytes, from 0x400":  every(1024, 1024, 0, always("\xfe\xfd")),
	"4 bytes were inserted every 2,048 bytes, from 0x0 on": every(2048, 0, 0, always("\xf1\xf2\xf3\xf4")),
	"every 8th byte had bit 2 stuck, from 0x3 on":          every(8, 3, 1, setBit2),
	"every 333rd byte had bit 0 flipped, from 0x14c on":    every(333, 332, 1, flipBit0),
}

func TestDamageWithAPeriod(t *testing.T) {
	t.Parallel()
	for want, apply := range periods {
		for i, generate := range []generator{random, text, columns} {
			original := generate(seeded(3), 70_000)
			changed := apply(original)
			d := compare(original, changed)
			checkFindings(t, original, changed)
			// In columns much of the damage does not show, and another period may fit as well.
			if i < 2 && (d.Rule == nil || !strings.Contains(d.Rule.Text, want) || len(d.OwnFindings()) > 0) {
				t.Errorf("%s, in data %d: %+v, and %d other findings", want, i, d.Rule, len(d.OwnFindings()))
			}
		}
	}
}

func TestAPeriodMustHoldThroughout(t *testing.T) {
	t.Parallel()
	original := bytes.ReplaceAll(random(seeded(3), 200_000), []byte{0}, []byte{1})
	all := every(4096, 4095, 1, zeros)(original)
	if d := compare(original, flip(all, 80_000)); d.Rule == nil || d.Rule.Period != 4096 || d.Rule.Count != 48 ||
		len(d.OwnFindings()) != 1 {
		t.Errorf("with a flip: %+v, and %q", d.Rule, sentences(d.OwnFindings()))
	}
	const spared = 20*4096 - 1
	r := seeded(1)
	for name, changed := range map[string][]byte{
		"the first half":              slices.Concat(all[:100_000], original[100_000:]),
		"the last half":               slices.Concat(original[:100_000], all[100_000:]),
		"all but one":                 overwrite(all, spared, original[spared:][:1]),
		"new noise":                   every(4096, 0, 4, func([]byte) []byte { return random(r, 4) })(original),
		"a short one, and then noise": slices.Concat(every(2, 1, 1, zeros)(original[:90_000]), random(r, 110_000)),
		"three times":                 every(70_000, 9, 1, zeros)(original),
	} {
		if d := compare(original, changed); d.Rule != nil {
			t.Errorf("%s: %+v", name, d.Rule)
		}
	}
}

func TestAnotherConnectionsStampsAreNoPeriod(t *testing.T) {
	for _, pattern := range payload.Patterns() {
		m := diagnosed(frame(pattern, 8192, connection, streamOffset), frame(pattern, 8192, 9, streamOffset)).Mismatch
		if m.Rule != nil || m.Findings[0].Origin != event.OriginOtherConnection {
			t.Errorf("%s: %+v, %q", pattern, m.Rule, m.Findings[0].Text)
		}
	}
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func chunked(data []byte, extension, trailer string) (framed []byte) {
	for size := 700; len(data) > 0; size += 900 {
		n := min(size, len(data))
		framed, data = fmt.Appendf(framed, "%x%s\r\n%s\r\n", n, extension, data[:n]), data[n:]
	}
	return fmt.Appendf(framed, "0%s\r\n%s\r\n", extension, trailer)
}

func TestEncodings(t *testing.T) {
	t.Parallel()
	body := text(seeded(2), 50_000)
	packed, framed := gzipped(body), chunked(body, "", "")
	signed := chunked(body, ";chunk-signature=5e", "x-amz-checksum-crc32:AA==\r\n")
	for name, c := range map[string]struct {
		original, changed []byte
		want              event.RuleKind
	}{
		"gzip":             {body, packed, event.RuleGzipAdded},
		"two members":      {body, append(gzipped(body[:99]), gzipped(body[99:])...), event.RuleGzipAdded},
		"gzip twice":       {packed, gzipped(packed), event.RuleGzipAdded},
		"gunzip":           {packed, body, event.RuleGzipRemoved},
		"chunks":           {body, framed, event.RuleChunksAdded},
		"aws-chunked":      {body, signed, event.RuleChunksAdded},
		"no chunks":        {framed, body, event.RuleChunksRemoved},
		"another body":     {body, gzipped(flip(body, 399_999)), ""},
		"a longer body":    {body[:40_000], packed, ""},
		"a cut gzip":       {body, packed[:len(packed)-1], ""},
		"a bad CRC":        {body, flip(packed, 8*len(packed)-40), ""},
		"more after gzip":  {body, append(slices.Clone(packed), "more"...), ""},
		"a damaged chunk":  {body, flip(framed, 99_999), ""},
		"no last chunk":    {body, framed[:len(framed)-5], ""},
		"more after those": {body, append(slices.Clone(framed), "more"...), ""},
	} {
		d := compare(c.original, c.changed)
		checkFindings(t, c.original, c.changed)
		got := cmp.Or(d.Rule, &event.Rule{}).Kind
		if got != c.want || got != "" && len(d.OwnFindings())+len(d.Clues) > 0 {
			t.Errorf("%s: %+v, with the clues %+v", name, d.Rule, d.Clues)
		}
	}
}

func compareFiles(original, changed []byte) event.Diagnosis {
	section := func(data []byte) *io.SectionReader {
		return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	return mirror.InFiles(section(original), section(changed)).Compare(mirror.View{Context: 2, Findings: 50})
}

// A rule's result for a large original is never held whole.
func TestRulesHoldInFiles(t *testing.T) {
	skipUnderRace(t)
	t.Parallel()
	original := bytes.Repeat(append(withLines(1, 900), strings.Repeat("é€😀 ", 400)...), 230)
	for _, apply := range []func([]byte) []byte{
		rules[0].apply, rules[1].apply, rules[2].apply, rules[6].apply, every(4096, 4095, 1, zeros),
	} {
		changed := flip(apply(original), 8*900_001)
		d := compareFiles(original, changed)
		if d.Rule == nil || len(d.OwnFindings()) != 1 || !bytes.Equal(rebuild(original, changed, d.Findings), changed) {
			t.Errorf("%+v, and %q", d.Rule, sentences(d.OwnFindings()))
		}
	}
	changed := flip(original, 9, 9_000_000)
	if !reflect.DeepEqual(compareFiles(original, changed), compare(original, changed)) {
		t.Error("files and memory get different diagnoses")
	}
}

func TestCluesFitTheInput(t *testing.T) {
	t.Parallel()
	const part = 1 << 20
	a, prose := random(seeded(1), 3*part), text(seeded(1), 3000)
	r := seeded(2)
	manyFlips := edited(a[:part], func(p []byte) {
		for i := 0; i < len(p); i += 20 + r.IntN(20) {
			p[i] ^= 4
		}
	})
	for name, c := range map[string]struct {
		original, changed []byte
		want              string
	}{
		"swapped parts":  {a, slices.Concat(a[:part], a[2*part:], a[part:2*part]), "part"},
		"a missing part": {a, slices.Concat(a[:part], a[2*part:]), "length_changed part"},
		"a long hole":    {a, overwrite(a, 8192, make([]byte, 40*4096)), ""},
		"a far move":     {a, displace(a, 4096, 64, part), ""},
		"a page":         {a, overwrite(a, 8192, make([]byte, 4096)), "checksum_changed page"},
		"unrelated":      {a[:8192], a[part:][:8192], "unrelated"},
		"unrelated text": {prose, text(seeded(2), 3500), "unrelated"},
		"short words":    {[]byte("hello\n"), []byte("there\n"), "unrelated"},
		"cut to a tenth": {prose, prose[:300], "length_changed"},
		"many flips":     {a[:part], manyFlips, "same_bit"},
	} {
		var kinds []string
		for _, clue := range compare(c.original, c.changed).Clues {
			kinds = append(kinds, string(clue.Kind))
		}
		if got := strings.Join(kinds, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if clues := diagnosed(a[:1448], a[part:][:1448]).Mismatch.Clues; clues[0].Kind != event.ClueChecksumChanged {
		t.Errorf("a frame that was replaced on the wire: %+v", clues)
	}
}
