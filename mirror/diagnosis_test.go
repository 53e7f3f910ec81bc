package mirror_test

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
)

func edited(data []byte, edit func(data []byte)) []byte {
	data = slices.Clone(data)
	edit(data)
	return data
}

func flip(data []byte, bits ...int) []byte {
	return edited(data, func(p []byte) {
		for _, bit := range bits {
			p[bit/8] ^= 1 << (bit % 8)
		}
	})
}

func overwrite(data []byte, at int, with []byte) []byte {
	return edited(data, func(p []byte) { copy(p[at:], with) })
}

func TestSentencesAndClues(t *testing.T) {
	a, noise := random(seeded(7), 40_000), random(seeded(8), 2000)
	var cells []byte
	for value := range uint64(100) {
		cells = binary.LittleEndian.AppendUint64(cells, 0x256a01+value)
	}
	const changed, neutral, length = "checksum_changed", "checksum_neutral", "length_changed"
	for name, c := range map[string]struct {
		original, changed []byte
		want, clues       string
	}{
		"equal": {a, a, "", ""},
		"empty": {nil, nil, "", ""},
		"zero moved": {cells, displace(cells, 21, 1, 400),
			"one zero byte moved 395 to 404 bytes later, from 0x17 (0x13 to 0x17 fit)", changed},
		"moved back":  {a, displace(a, 1001, 10, -500), "10 bytes moved 500 bytes earlier, from 0x3e9", neutral},
		"larger part": {a, displace(a, 1001, 500, 10), "10 bytes moved 500 bytes earlier, from 0x5dd", neutral},
		"words":       {a, displace(a, 10, 2, 2), "two blocks of 2 bytes changed places, at 0xa and 0xc", neutral},
		"one bit":     {a, flip(a, 83), "one bit flipped at 0xa: bit 3", changed},
		"same bit": {a, flip(a, 83, 8003), "one bit flipped at 0xa: bit 3|one bit flipped at 0x3e8: bit 3",
			neutral + " same_bit"},
		"other bits": {a, flip(a, 83, 8004), "one bit flipped at 0xa: bit 3|one bit flipped at 0x3e8: bit 4", changed},
		"line error": {a, flip(a, 83, 83+39, 83+58), "3 bits flipped: bit 3 of 0xa, bit 2 of 0xf, bit 5 of 0x11",
			changed + " 64b66b"},
		"three bits": {a, flip(a, 83, 83+39, 83+57), "3 bits flipped: bit 3 of 0xa, bit 2 of 0xf, bit 4 of 0x11",
			changed},
		"cache line": {a, overwrite(a, 128, noise[:64]), "64 bytes were overwritten at 0x80", changed + " cache_line"},
		"no line":    {a, overwrite(a, 128, noise[:65]), "65 bytes were overwritten at 0x80", changed},
		"page":       {a, overwrite(a, 8192, make([]byte, 100)), "100 bytes became zero at 0x2000", changed + " page"},
		"record": {a, slices.Concat(a[:9], a[9+16384:]), "16384 bytes were dropped at 0x9",
			length + " tls_record"},
		"segments": {a, a[:len(a)-2896], "2896 bytes were cut off the end, at 0x90f0", length + " segment"},
		"text": {a, overwrite(a, 9, []byte("Cookie: id=1234")), "15 bytes were overwritten at 0x9",
			changed + " text"},
		"own bytes": {a, overwrite(a, 20_000, a[9:5009]),
			"5000 bytes were overwritten at 0x4e20, a copy of the bytes at 0x9", changed},
		"repeat": {a, slices.Concat(a[:100], a[92:]),
			"8 bytes were duplicated somewhere from 0x5c to 0x64, a repeat of the bytes just before", length},
		"short gain": {a, slices.Concat(a[:100], a[93:]), "7 bytes were inserted somewhere from 0x5d to 0x64", length},
		"in a run": {cells, slices.Concat(cells[:12], cells[13:]),
			"one zero byte was dropped somewhere from 0xb to 0xf", length},
		"flip in move": {a, flip(displace(a, 100, 3, 900), 4000),
			"3 bytes moved 900 bytes later, from 0x64|one bit flipped at 0x1f7: bit 0", changed},
	} {
		t.Run(name, func(t *testing.T) {
			d := compare(c.original, c.changed)
			if got := strings.Join(sentences(d.Findings), "|"); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			var clues []string
			for _, clue := range d.Clues {
				clues = append(clues, string(clue.Kind))
			}
			if got := strings.Join(clues, " "); got != c.clues {
				t.Errorf("clues: got %q, want %q", got, c.clues)
			}
		})
	}
}

func TestAByteLostAfterEachLine(t *testing.T) {
	original := text(seeded(3), 50_000)
	var changed []byte
	lost := 0
	for line := range bytes.Lines(original) {
		changed, lost = append(changed, line[1:]...), lost+1
	}
	findings := compare(original, changed).Findings
	dropped := slices.DeleteFunc(slices.Clone(findings),
		func(f event.Finding) bool { return f.Kind != event.Dropped || f.Length != 1 })
	if len(findings) > lost || len(dropped) < lost*95/100 {
		t.Errorf("%d lost bytes became %d findings, %d of them single drops", lost, len(findings), len(dropped))
	}
}

func TestTooMuchDamageIsUnaligned(t *testing.T) {
	original := random(seeded(4), 1<<20)
	changed := edited(original, func(p []byte) {
		for i := 0; i < len(p); i += 50 {
			p[i] ^= 1
		}
	})
	findings := compare(original, changed).Findings
	if last := findings[len(findings)-1]; last.Kind != event.Unaligned || findings[0].Kind != event.Bitflip ||
		len(findings) > 10_001 {
		t.Errorf("%d findings, the last %+v", len(findings), last)
	}
	checkFindings(t, original, changed)
}

func TestHardInputsTakeLittleMemory(t *testing.T) {
	skipUnderRace(t)
	const size = 2 << 20
	kinds := []generator{random, columns, text, periodic(0), periodic(1, 2, 3), periodic(1, 2, 4)}
	for i, first := range kinds {
		for _, second := range kinds[i:] {
			original, changed := first(seeded(1), size), second(seeded(2), size+5)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			findings := compare(original, changed).Findings
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 16*size ||
				!bytes.Equal(rebuild(original, changed, findings), changed) {
				t.Errorf("%.8x to %.8x: %d bytes allocated for %d findings", original, changed, used, len(findings))
			}
		}
	}
}

func TestValues(t *testing.T) {
	little := func(values ...int64) []byte {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		return data
	}
	for _, c := range []struct {
		as                string
		column            mirror.Column
		original, changed []byte
		want              string
	}{
		{"DECIMAL(7, 2)", mirror.Column{}, little(99, 5, -7, 1), little(0, 5, -9999999, 10000000),
			"0.99>0.00 -0.07>-99999.99 0.01>100000.00!"},
		{"decimal(18,18)", mirror.Column{}, little(1, 2), little(999999999999999999, -1<<63),
			"0.000000000000000001>0.999999999999999999 0.000000000000000002>-9.223372036854775808!"},
		{"decimal(3)", mirror.Column{}, little(1), little(-1000), "1>-1000!"},
		{"int64", mirror.Column{Offset: 1}, append([]byte{1}, little(3)...), append([]byte{2}, little(-3)...), "3>-3"},
		{"int32", mirror.Column{BigEndian: true}, []byte{0, 0, 1, 0, 9}, []byte{255, 255, 255, 254, 8}, "256>-2"},
		{"float64", mirror.Column{}, little(0x3ff8<<48, 0), little(0x4008<<48, 0x7ff8<<48), "1.5>3 0>NaN!"},
	} {
		var err error
		c.column.Type, err = mirror.ParseValueType(c.as)
		if err != nil {
			t.Fatal(err)
		}
		values, err := mirror.Halves{Original: c.original, Changed: c.changed}.Values(c.column)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, v := range values.Examples {
			got = append(got, v.Old+">"+v.New+map[bool]string{true: "!"}[v.OutOfRange])
		}
		if strings.Join(got, " ") != c.want || int(values.OutOfRange) != strings.Count(c.want, "!") ||
			int(values.Changed) != len(got) {
			t.Errorf("%s: got %q and %+v, want %s", c.as, got, values, c.want)
		}
	}
	for _, bad := range []string{"decimal(19,2)", "decimal(2,3)", "decimal(0,0)", "decimal", "int8"} {
		if _, err := mirror.ParseValueType(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestGroups(t *testing.T) {
	a := overwrite(bytes.ReplaceAll(random(seeded(5), 4000), []byte{0}, []byte{1}), 100, []byte{0})
	var groups mirror.Grouper
	for _, changed := range [][]byte{flip(a, 9), displace(a, 100, 1, 830), displace(a, 100, 1, 600),
		displace(a, 100, 1, 700), flip(a, 9, 12, 9000)} {
		groups.Add(&event.Diff{Diagnosis: compare(a, changed)})
	}
	all := groups.Groups()
	if len(all.Groups) != 2 || all.Total != 5 || all.Groups[0].Count != 3 ||
		all.Groups[0].Text != "one zero byte moved 600 to 830 bytes later" ||
		all.Groups[1].Text != "1 to 2 bits flipped" {
		t.Errorf("%+v", all)
	}
}

func TestADatagramsClueAllowsForARelay(t *testing.T) {
	a := random(seeded(1), 1200)
	for rechecksummed, want := range map[bool]string{false: "unless a relay", true: "reaches applications"} {
		d := mirror.Dump{Original: a, Changed: flip(a, 99)}
		d.Mismatch.Datagram, d.Mismatch.Rechecksummed = true, rechecksummed
		mirror.Diagnose(&d)
		if text := d.Mismatch.Clues[0].Text; !strings.Contains(text, want) || strings.Contains(text, "would have") {
			t.Errorf("rechecksummed %v: %s", rechecksummed, text)
		}
	}
}
