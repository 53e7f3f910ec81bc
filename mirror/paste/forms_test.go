package paste_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste"
	"wireproof/mirror/paste/notation"
)

type writer func(data []byte) string

func joined(open, separator, closer string, each func(byte) string) writer {
	return func(data []byte) string {
		var items []string
		for _, c := range data {
			items = append(items, each(c))
		}
		return open + strings.Join(items, separator) + closer + "\n"
	}
}

func verb(format string) func(byte) string {
	return func(c byte) string { return fmt.Sprintf(format, c) }
}

func printed(format string) writer {
	return func(data []byte) string { return fmt.Sprintf(format+"\n", data) }
}

func counted(format string) writer {
	return func(data []byte) string { return fmt.Sprintf(format+"\n", data, len(data)) }
}

func inRows(title string, width int, row func(at int, row []byte) string) writer {
	return func(data []byte) string {
		text := title
		for at := 0; at < len(data); at += width {
			text += row(at, data[at:min(len(data), at+width)]) + "\n"
		}
		return text
	}
}

func withColumn(title, format string, first int) writer {
	return inRows(title, 16, func(at int, row []byte) string {
		return fmt.Sprintf(format, first+at, fmt.Sprintf("% x", row), chars(row))
	})
}

// likeOD writes values of a size, the last filled up with zeros, and then the final offset.
func likeOD(size int, value func(uint64) string) writer {
	return func(data []byte) string {
		return inRows("", 16, func(at int, row []byte) string {
			text := fmt.Sprintf("%07o", at)
			for word := range slices.Chunk(row, size) {
				text += value(binary.LittleEndian.Uint64(append(slices.Clone(word), make([]byte, 8)...)))
			}
			return text
		})(data) + fmt.Sprintf("%07o\n", len(data))
	}
}

func odChar(c uint64) string {
	switch {
	case c == 0:
		return `  \0`
	case c >= '\a' && c <= '\r':
		return `  \` + "abtnvfr"[c-'\a':][:1]
	case c < ' ' || c > '~':
		return fmt.Sprintf(" %03o", c)
	}
	return fmt.Sprintf("%4c", c)
}

func littleWords(row []byte) (text string) {
	for word := range slices.Chunk(row, 4) {
		word = slices.Clone(word)
		slices.Reverse(word)
		text += fmt.Sprintf(" %8x", word)
	}
	return text
}

// forms imitate what languages and tools print. scripts/check-diff-formats runs the real ones.
func forms() map[string]writer {
	signed := func(c byte) string { return strconv.Itoa(int(int8(c))) }
	number := func(format string) func(uint64) string {
		return func(v uint64) string { return fmt.Sprintf(format, v) }
	}
	return map[string]writer{
		"Go %v":             printed("%v"),
		"Go %#v":            printed("%#v"),
		"Go % #x":           printed("% #x"),
		"Go %+q":            func(data []byte) string { return joined(`"`, "", `"`, verb(`\x%02x`))(data) },
		"one 0x number":     printed("%#x"),
		"in a log":          counted("2024-01-05 09:00:01 INFO [w-1] read %[2]d bytes: %[1]v"),
		"after its length":  counted("len=%[2]d % [1]x"),
		"before its length": counted("% x (%d bytes)"),
		"inline code":       printed("`%x`"),
		"a log's field":     printed("level=debug data=%x peer=a"),
		"base64 in a call": func(data []byte) string {
			return `BinData(0,"` + base64.StdEncoding.EncodeToString(data) + "\")\n"
		},
		"Node":          printed("<Buffer % x>"),
		"Java":          joined("[", ", ", "]", signed),
		"Java source":   joined("new byte[] {", ", ", "};", verb("(byte) 0x%02x")),
		"Rust hex":      joined("[", ", ", "]", verb("%x")),
		"Erlang":        joined("<<", ",", ">>", verb("%d")),
		"colons":        joined("", ":", "", verb("%02x")),
		"bits":          joined("", " ", "", verb("%08b")),
		"dashes":        joined("", "-", "", verb("%02X")),
		"sign-extended": joined("", " ", "", func(c byte) string { return fmt.Sprintf("%02x", uint32(int8(c))) }),
		"C string":      joined(`write(3, "`, "", `", 48) = 48`, verb(`\%o`)),
		"base64":        func(data []byte) string { return base64.StdEncoding.EncodeToString(data) + "\n" },
		"base64 lines": inRows("", 57,
			func(_ int, row []byte) string { return base64.URLEncoding.EncodeToString(row) }),
		"C array": func(data []byte) string {
			row := func(_ int, row []byte) string {
				return strings.TrimSpace(joined("", ", ", ",", verb("0x%02x"))(row))
			}
			return inRows("unsigned char page[333] = {\n", 12, row)(data) + "};\n"
		},
		"Wireshark": withColumn("", "%04x  %-48s  %s", 0),
		"curl":      withColumn("<= Recv data, 48 bytes (0x30)\n", "%04x: %-48s%s", 0),
		"debugger":  withColumn("(lldb) memory read buffer\n", "0x%x: %-48s %s", 0x7ffeefbff4a0),
		"Netty": withColumn("         |  0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f |\n+--------+-----+-----+\n",
			"|%08x| %-48s|%-16s|", 0),
		"kernel": inRows("", 16, func(at int, row []byte) string {
			return fmt.Sprintf("[  5.%06d] rx: %08x: % x", at, uint32(at+1)*0x9e3779b9, row)
		}),
		"no offsets": inRows("", 16, func(_ int, row []byte) string {
			return fmt.Sprintf(" %-48s %s", fmt.Sprintf("% x", row), chars(row))
		}),
		"xxd -e": inRows("", 16, func(at int, row []byte) string {
			return fmt.Sprintf("%08x:%-36s  %s", at, littleWords(row), chars(row))
		}),
		"od":      likeOD(2, number(" %06o")),
		"od -b":   likeOD(1, number(" %03o")),
		"od -tu1": likeOD(1, number("%4d")),
		"od -d":   likeOD(2, number("%6d")),
		"od -tx4": likeOD(4, number(" %08x")),
		"od -c":   likeOD(1, odChar),
	}
}

func diffOf(p paste.Pair) *event.Diff { return p.Compare(mirror.View{Context: 2, Findings: 50}) }

func sentences(d *event.Diff) (texts []string) {
	for _, f := range d.Findings {
		texts = append(texts, f.Text)
	}
	return texts
}

func TestEveryFormGivesItsBytes(t *testing.T) {
	t.Parallel()
	for name, write := range forms() {
		for mangling, mangle := range pastes() {
			caseMatters := strings.HasPrefix(name, "base64") || name == "od -c"
			if mangling == "upper case" && caseMatters {
				continue
			}
			for _, size := range []int{48, 333} {
				data := sample(size)
				p, err := pairOf([]byte(mangle(write(data))), []byte(write(data[:size-1])))
				if err != nil {
					t.Errorf("%s, %s, %d bytes: %v", name, mangling, size, err)
				} else if !bytes.Equal(p.Original, data) || !bytes.Equal(p.Changed, data[:size-1]) || p.Start != 0 {
					t.Errorf("%s, %s: read %x and %x from %#x", name, mangling, p.Original, p.Changed, p.Start)
				}
			}
		}
	}
}

func TestTheHalvesMayBeInDifferentForms(t *testing.T) {
	t.Parallel()
	original := sample(45)
	changed := slices.Delete(slices.Clone(original), 21, 22)
	for first, writeFirst := range forms() {
		for second, writeSecond := range forms() {
			p, err := pairOf([]byte(writeFirst(original)), []byte(writeSecond(changed)))
			if err != nil || !slices.Equal(sentences(diffOf(*p)), []string{"one byte was dropped at 0x15"}) {
				t.Errorf("%s against %s: %v %+v", first, second, err, p)
			}
		}
	}
}

// wrapped breaks each line as a terminal does.
func wrapped(text string, width int) (broken string) {
	for line := range strings.Lines(text) {
		for part := range slices.Chunk([]byte(strings.TrimSuffix(line, "\n")), width) {
			broken += string(part) + "\n"
		}
	}
	return broken
}

func TestLinesThatATerminalWrapped(t *testing.T) {
	data := noise(300)
	for _, name := range []string{"Go %v", "Go %#v", "Java", "colons", "C string", "base64", "a log's field"} {
		for _, width := range []int{80, 133} {
			got, err := decode([]byte(wrapped(forms()[name](data), width)), "")
			if err != nil || !bytes.Equal(got, data) {
				t.Errorf("%s at %d columns: %x, %v", name, width, got, err)
			}
		}
	}
	zeros := strings.Repeat(strings.Repeat("0 ", 35)+"0\n", 3) // a mail program breaks between words
	if got, err := decode([]byte(zeros+"7 200\n"), ""); err != nil || len(got) != 110 {
		t.Errorf("%x, %v", got, err)
	}
}

func TestHexdumpOfOneByteIsNotOctal(t *testing.T) {
	if got, err := decode([]byte("0000000 0010\n0000001\n"), ""); err != nil || string(got) != "\x10" {
		t.Errorf("%x, %v", got, err)
	}
}

func TestBytesDecodedAsTextAreNoDump(t *testing.T) {
	for size := 8; size < 200; size += 8 {
		data := noise(size + 100)[size:]
		text := []byte(string([]rune(string(data))))
		if p, err := pairOf(data, text); err != nil || !bytes.Equal(p.Changed, text) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := pairOf([]byte("\xff\xfd\x80\n\x90"), []byte("\ufffd\ufffd\ufffd\n\ufffd")); err != nil {
		t.Error(err)
	}
}

func TestListsThatALogCut(t *testing.T) {
	for _, text := range []string{"[200, 7, 31, 140, 25", "[200 7 31 140 2...", "[0xc8, 0x7, 0x1f, 0x8c, 0xf\n"} {
		p, err := pairOf([]byte(text), []byte{200, 7, 31, 140, 255, 0})
		if err != nil || len(p.Original) != 4 || len(diffOf(*p).Findings) > 0 {
			t.Errorf("%s: %v %+v", text, err, p)
		}
	}
}

func TestFormsOfLogsAndDatabases(t *testing.T) {
	data := noise(21)
	for _, text := range []string{
		"level=INFO data=" + strconv.Quote(hex.Dump(data)),
		"2024/01/05 09:00:01 " + hex.Dump(data),
		">>" + strings.ReplaceAll(hex.Dump(data), "\n0", "\n>>0"),
		fmt.Sprintf("  data\n--------\n \\x%x\n(1 row)\n", data),
		fmt.Sprintf("'\\x%x'::bytea", data),
		fmt.Sprintf("  _col0\n-------\n % x+\n % x\n(1 row)\n", data[:16], data[16:]),
		fmt.Sprintf("+------+\n| data |\n+------+\n| 0x%X |\n+------+\n", data),
		fmt.Sprintf("> 2024/01/05 09:00:01  length=21 from=0 to=20\n % x\n", data),
		fmt.Sprintf("{code}\n%x\n{code}\n", data),
	} {
		if got, err := decode([]byte(text), ""); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: %x, %v", text, got, err)
		}
	}
}

func TestStringLiterals(t *testing.T) {
	for text, want := range map[string]string{
		`b'\x00a\'\\\n\t'`:                           "\x00a'\\\n\t",
		`bytearray(b"it's\xff")`:                     "it's\xff",
		`b"\01\xff"`:                                 "\x001\xff",
		`"\0001\377\1"`:                              "\x001\xff\x01",
		`"\x00€\u20ac\ud83d\ude00\u{1b}"`:            "\x00€€😀\x1b",
		"(b'\\x01\\x02'\n b'\\x03')":                 "\x01\x02\x03",
		`$1 = "\001", '\000' <repeats 3 times>, "a"`: "\x01\x00\x00\x00a",
		`$2 = {0x1, 0x0 <repeats 3 times>, 0x61}`:    "\x01\x00\x00\x00a",
		`a\001\002b\003\377`:                         "a\x01\x02b\x03\xff",
		"\"\\x01\u00a0€\"":                           "\x01\u00a0€",
		`[0o1, 0o377]`:                               "\x01\xff",
		`\x01\x02ab\x03\x04`:                         "\x01\x02ab\x03\x04",
	} {
		if got, err := decode([]byte(text), ""); err != nil || string(got) != want {
			t.Errorf("%s: %q, %v", text, got, err)
		}
	}
}

func TestNoSilentMisreading(t *testing.T) {
	const words = "0x20001000:\t0x1bbbb90b\t0xed52c2b2\t0x76cc1d7a\t0x145f656"
	const list = "[11, 185, 187, 27, 178, 194, 82, 237, 122, 29, 204, 118, 108, 101, 95, 20, 3, 246, 120, 3, 45"
	const odd = "<0b|b9|bb|1b|b2|c2|52|ed|7a|1d|cc|76|6c|65|5f|14|03|f6|78|03|2d|7"
	const odWords = " b90b 1bbb c2b2 ed52 1d7a 76cc 656c 145f\n f603 037"
	quoted := fmt.Sprintf("> % x\n", noise(16))
	broken := "[" + strings.Repeat("200 7 ", 13) + "1\n"
	oneLine := strings.ReplaceAll(tools()["xxd"].write(noise(19), 0), "\n", " ")
	wireshark := forms()["Wireshark"](sample(64))
	edited := strings.Replace(wireshark, "61 62 20", "71 62 20", 1)
	for _, c := range []struct{ original, changed, want string }{
		{"[10, 20, 30, 40]", "[10, 20, 31, 40]", "--from decimal or --from hex"},
		{"b'0bb9bb1bb2c252ed'", "b'0bb9bb1bb2c252ec'", "--from string or --from hex"},
		{words + "c\n", words + "d\n", "--from words-be or --from words-le"},
		{`"\x00é\x01"`, `"\x00è\x01"`, "--from string or --from string-latin1"},
		{list + "]", list + ", 1q1]", `line 1: "1q1]" is not written as`},
		{list + ", ..., 1, 2, 3, 4]", list + "]", "leaves out bytes in its middle"},
		{"%01%02ab%03%04", "%01%02ab%03%05", "looks like a dump"},
		{"port 22 cd 07 9a ff 31 0b e2 5c", "port 23 cd 07 9a ff 31 0b e2 5c", `"22" may be a byte`},
		{"cd 07 9a ff 31 0b e2 5c 12 ms", "cd 07 9a ff 31 0b e2 5c 13 ms", `"12" may be a byte`},
		{"Rx:000041-11 03 00 6B 76 87", "Rx:000042-2A 03 00 6B 76 87", `"11" may be a byte`},
		{edited, wireshark, "line 3: the row holds something that is no value, or its text does not match"},
		{odd + "9>", odd + "8>", "looks like a dump"},
		{"0bb9bb1bb2c252ed7a1dcc766c655f1403f6\n", odd + "8>", "looks like a dump"},
		{odWords + "8\n", odWords + "9\n", "--from hex or --from words-le"},
		{broken + "2 200]", broken + "2 201]", "wrapped inside a number"},
		{"\x00" + hex.Dump(noise(64)), string(noise(64)), "looks like a dump"},
		{"> " + list + ",\n...\n> 1, 2, 3, 4]", list + "]", "line 2"},
		{base64.StdEncoding.EncodeToString(noise(64))[:45], string(noise(64)), "lost or gained a character"},
		{quoted + "> 0b b9 bb 1b b2 c2 5z ed\n" + quoted, quoted, "line 2"},
		{oneLine + "e", oneLine + "f", "line 1"},
		{strings.Repeat("01101110", 8), strings.Repeat("01101110", 7), "may be bits"},
		{strings.Repeat("7.200.", 20), strings.Repeat("7.200.", 19), "looks like a dump"},
		{"0000000   o   k  nl\n0000003\n", "ok\n", "od -a"},
	} {
		p, err := pairOf([]byte(c.original), []byte(c.changed))
		if err == nil || !strings.Contains(hint.Text(err), c.want) {
			t.Errorf("%s against %s: want %q, got %v %+v", c.original, c.changed, c.want, err, p)
		}
	}
	for format, want := range map[paste.Format]string{notation.Decimal: "\x0a\x14", notation.Hex: "\x10\x20"} {
		if got, err := decode([]byte("[10, 20]"), format); err != nil || string(got) != want {
			t.Errorf("--from %s: %q, %v", format, got, err)
		}
	}
}

func TestTheOtherHalfSettlesAnAmbiguity(t *testing.T) {
	for text, data := range map[string]string{
		"[10, 20, 30, 40]":                       "\x10\x20\x30\x40",
		"[10, 20, 30, 41]":                       "\x0a\x14\x1e\x29",
		"0x1000:\t0x04030281\t0x88870605\n":      "\x81\x02\x03\x04\x05\x06\x87\x88",
		fmt.Sprintf("%x", "[1, 2, 3, 200, 5]\n"): "[1, 2, 3, 200, 5]\n",
	} {
		if p, err := pairOf([]byte(text), []byte(data)); err != nil || !bytes.Equal(p.Original, p.Changed) {
			t.Errorf("%s: %v %+v", text, err, p)
		}
	}
}

func TestSpellingAgainstAFlippedBit(t *testing.T) {
	hashes := inRows("", 32, func(_ int, row []byte) string { return fmt.Sprintf("%x", row) })(sample(320))
	p, err := pairOf([]byte(hashes), []byte(strings.Replace(hashes, "a", "A", 1)))
	if err != nil || len(diffOf(*p).Findings) != 1 || diffOf(*p).Findings[0].Bits[0] != 5 {
		t.Errorf("one letter changed its case: %v %+v", err, p)
	}
	p, err = pairOf([]byte(hashes), []byte(strings.ToUpper(hashes)))
	if err != nil || len(diffOf(*p).Findings) > 0 || !strings.Contains(p.Notes[0], "differ as text") {
		t.Errorf("every letter did: %v %+v", err, p)
	}
}

func TestExcerpts(t *testing.T) {
	data := sample(600)[208:]
	dump := func(data []byte) []string { return slices.Collect(strings.Lines(tools()["hexdump -C"].write(data, 0))) }
	whole, shorter := dump(data), dump(slices.Delete(slices.Clone(data), 21, 22))
	flipped := dump(slices.Concat(data[:100], []byte{data[100] ^ 1}, data[101:]))
	for name, c := range map[string]struct {
		original, changed []string
		want              string
	}{
		"fewer rows":   {whole[:5], whole[:3], ""},
		"cut in a row": {whole, append(whole[:2:2], whole[2][:21]), ""},
		"later rows":   {whole[:9], flipped[4:12], "one bit flipped at 0x64: bit 0"},
		"rows left out": {slices.Concat(whole[:2], []string{"...\n"}, whole[6:]), flipped,
			"one bit flipped at 0x64: bit 0"},
		"a loss":           {whole[:4], shorter[:4], "one byte was dropped at 0x15"},
		"a short last row": {whole[:3], dump(data[:22])[:2], "26 bytes were cut off the end, at 0x16"},
	} {
		p, err := pairOf([]byte(strings.Join(c.original, "")), []byte(strings.Join(c.changed, "")))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		d := diffOf(*p)
		if got := strings.Join(sentences(d), "; "); got != c.want || !d.Partial || len(d.Notes) == 0 {
			t.Errorf("%s: %q, notes %q", name, got, d.Notes)
		}
	}
}
