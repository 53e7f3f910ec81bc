package paste_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"wireproof/mirror/paste"
	"wireproof/mirror/paste/notation"
)

func TestHexDumps(t *testing.T) {
	const start = 0x1230
	for name, w := range tools() {
		for mangling, mangle := range pastes() {
			for _, size := range []int{208, 333} {
				data := sample(size)
				c, err := readTwo(t, "", mangle(w.write(data, start)), string(data))
				if err != nil {
					t.Errorf("%s, %s: %v", name, mangling, err)
					continue
				}
				p := c.pairs[0]
				if !bytes.Equal(p.Original, data) || p.Inputs[0].Format != string(w.format) ||
					(p.Start == start) != w.keepsOffset {
					t.Errorf("%s, %s: read as %s from %#x: %x", name, mangling, p.Inputs[0].Format, p.Start, p.Original)
				}
			}
		}
	}
}

func wantLine(t *testing.T, what string, c *collector, err error, line int) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d:", line)) || len(c.pairs) > 0 {
		t.Errorf("%s: got %d pairs and %v, want an error at line %d", what, len(c.pairs), err, line)
	}
}

func onLine(text string, number int, edit func(string) string) string {
	return eachLine(text, func(n int, line string) string {
		if n == number {
			return edit(line)
		}
		return line
	})
}

func firstLines(text string, n int) string {
	return strings.Join(strings.SplitAfter(text, "\n")[:n], "")
}

func TestDamagedHexDumps(t *testing.T) {
	for name, w := range tools() {
		good := w.write(sample(333), 0)
		check := func(what, text string, line int) {
			c, err := readTwo(t, "", good, text)
			wantLine(t, name+", "+what, c, err, line)
		}
		for _, line := range []int{1, 2} {
			check("bad digit", onLine(good, line, func(s string) string { return s[:14] + "zz" + s[16:] }), line)
		}
		check("stray line", onLine(good, 3, func(s string) string { return "--More--\n" + s }), 3)
		check("lost digits", onLine(good, 2, func(s string) string { return s[:12] + s[18:] }), 2)
		if w.keepsOffset {
			check("lost row", onLine(good, 3, func(string) string { return "" }), 3)
		}
		if w.closing != "" {
			check("two dumps", good+good, strings.Count(good, "\n")+1)
		}
	}
}

func TestOrdinaryTextComparesAsBytes(t *testing.T) {
	const sum = "0beec7b5ea3f0fdbc95d0dd47f3c5bc275da8a33"
	for _, text := range []string{
		"", "\n", "hello\nworld\n", "10\n20\n30\n", "100001\n100002\n", "abcdef1\nabcdef1\n",
		"2024 01 05\n2024 01 06\n",
		"a bad\nface\ndead\n", "commit " + sum + "\ncommit " + sum + "\n", sum + "  notes.txt\n",
		"Title\n" + sum + "\n",
		`{"event":"login","schema":1}` + "\n", "1700000000 12 34\n1700000060 56 78\n", "0001: apples\n0002: pears\n",
		"1,2,3\n4,5,6\n7,8,9\n", "1000 5\n1001 7\n1002 9\n", `{"name":"a","ports":[22,80,44,25]}`, "HelloWorld\n",
		"name: web\nreplicas: 3\nports: [80, 22]\n", "00:1b:44:11:3a:b7\n00:1b:44:11:3a:b8\n", "1 2 3 4 5 6 7 8 9 10\n",
		"int main() {\n\tputs(\"\\x1b[0m\");\n\treturn 0;\n}\n", "/usr/local/share/doc/Some/Path0\n", `"hello"`,
		">gene\n" + strings.Repeat(strings.Repeat("GATTACA", 9)[:60]+"\n", 4), "123e4567-e89b-12d3-a456-426614174000\n",
	} {
		c, err := readTwo(t, "", text, text+"1")
		if err != nil || string(c.pairs[0].Original) != text || string(c.pairs[0].Changed) != text+"1" {
			t.Errorf("%q: %v %+v", text, err, c.pairs)
		}
	}
}

func TestANamedFormatOverridesDetection(t *testing.T) {
	for format, want := range map[paste.Format]string{notation.Binary: "10\n2030\n", notation.Hex: "\x10\x20\x30"} {
		c, err := readTwo(t, format, "10\n2030\n", "10")
		if err != nil || string(c.pairs[0].Original) != want {
			t.Errorf("%s: %v %+v", format, err, c.pairs)
		}
	}
	if _, err := readTwo(t, notation.XXD, "hello\n", "hello\n"); err == nil {
		t.Error("plain text passed for xxd")
	}
}

func TestTheSizeLimit(t *testing.T) {
	row := "00000000  01 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|\n*\n"
	for _, end := range []string{"40000010", "7ffffffffffff0"} {
		_, err := readTwo(t, "", row+end, "x")
		if err == nil || !strings.Contains(err.Error(), "line 3: it holds more than 1 GiB") {
			t.Errorf("up to %s: %v", end, err)
		}
	}
}

func TestLongObjectIdentifiersAreNoDump(t *testing.T) {
	line := ".1.3.6.1.2.1.4.24.7.1.7" + strings.Repeat(".254.128.7", 12) + " = INTEGER: "
	p, err := pairOf([]byte(line+"2\n"), []byte(line+"3\n"))
	if err != nil || string(p.Original) != line+"2\n" {
		t.Errorf("got %+v, %v", p, err)
	}
}
