package paste_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror/paste/notation"
)

// verdictOn returns no verdict for a refusal.
func verdictOn(original, changed string) (event.Verdict, string) {
	p, err := pairOf([]byte(original), []byte(changed))
	if err != nil {
		return "", hint.Text(err)
	}
	d := diffOf(*p)
	return d.Verdict(), strings.Join(sentences(d), "; ") + d.Undecided
}

func allForms() map[string]writer {
	all := forms()
	for name, w := range tools() {
		all[name] = func(data []byte) string { return w.write(data, 0) }
	}
	return all
}

// A paste that lost its end in copying is no damage, and no proof that there is none.
func TestACutPasteIsNeverDamagedOrIntact(t *testing.T) {
	t.Parallel()
	data := noise(100)
	for name, write := range allForms() {
		text := write(data)
		for cut := len(text) / 2; cut < len(text)*3/4; cut += 7 {
			if notation.IsHex([]byte(text[strings.LastIndex(text[:cut], "\n")+1:cut])) && text[cut] == ' ' {
				continue // it ends in an offset, and so is a whole dump of fewer bytes
			}
			verdict, says := verdictOn(text[:cut], string(data))
			if verdict == event.Intact || verdict == event.Corrupt {
				t.Errorf("%s, cut after %q: %s, %s", name, text[cut-20:cut], verdict, says)
			}
		}
	}
}

// Whatever the bytes, a form is read right or refused, and it is hardly ever refused.
func TestAnyBytesAreReadRightOrRefused(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	alphabets := []string{string(noise(256)), "\x00\x00\x00\x00\x01\xff", "0123456789", "ab cd|.<> ", "The fox.\n"}
	refused, tried := 0, 0
	for _, alphabet := range alphabets {
		data := make([]byte, 24+random.IntN(80))
		for i := range data {
			data[i] = alphabet[random.IntN(len(alphabet))]
		}
		flipped, at := slices.Clone(data), random.IntN(len(data)-2)
		flipped[at] ^= 4
		for name, write := range allForms() {
			if verdict, says := verdictOn(write(data), string(data)); verdict != event.Intact {
				t.Errorf("%s of %q against its bytes: %s, %s", name, data, verdict, says)
			}
			verdict, says := verdictOn(write(data), write(flipped))
			if tried++; verdict == "" {
				refused++
			} else if !strings.Contains(says, fmt.Sprintf("at %#x", at)) || strings.Contains(says, ";") {
				t.Errorf("%s of %q with a flip at %#x: %s, %s", name, data, at, verdict, says)
			}
		}
	}
	if 20*refused > tried {
		t.Errorf("%d of %d were refused", refused, tried)
	}
}

func TestNumbersBesideTheBytesAreNotData(t *testing.T) {
	data := append([]byte{0xcd}, noise(63)...)
	numbered := func(format string, number func(at int) int) string {
		return inRows("", 16, func(at int, row []byte) string { return fmt.Sprintf(format, number(at), row) })(data)
	}
	line := func(at int) int { return at/16 + 1 }
	for _, text := range []string{
		fmt.Sprintf("len: 64 % x\n", data),
		fmt.Sprintf("read 64 bytes % x\n", data),
		fmt.Sprintf("Rx:000042-% X\n", data),
		fmt.Sprintf("from port 22\n% x\n", data),
		numbered("%6d\t% x", line),
		numbered("%02d % x", line),
		numbered("%d: % x", line),
		numbered("%d % x", func(at int) int { return line(at) + 20 }),
		numbered("%02x % x", func(at int) int { return at }),
	} {
		if verdict, says := verdictOn(text, string(data)); verdict != event.Intact {
			t.Errorf("%s: %s, %s", text, verdict, says)
		}
	}
}

func TestAListWrappedAnywhereKeepsItsBytes(t *testing.T) {
	t.Parallel()
	data := noise(90)
	names := []string{"Rust hex", "Java", "Go %v", "Go %#v", "Node", "C string", "one 0x number", "base64"}
	for _, name := range names {
		for width := 60; width < 140; width += 3 {
			verdict, says := verdictOn(wrapped(forms()[name](data), width), string(data))
			if verdict != event.Intact && !strings.Contains(says, "wrapped inside a number") {
				t.Errorf("%s at %d columns: %s, %s", name, width, verdict, says)
			}
		}
	}
}

func TestOpenEnds(t *testing.T) {
	data := noise(4096)
	header := func(name, comment string) string {
		return fmt.Sprintf("// %s\nunsigned char %s[] = {\n%s};\nunsigned int %[2]s_len = 40;\n",
			comment, name, joined("", ", ", "", verb("0x%02x"))(data[:40]))
	}
	const node = "<Buffer cd 07 9a ff 31 0b e2 5c 11 ... 9 more bytes>"
	const list, bytes = "205 7 154 255 9 1 200 7 154 255 91 140", "\xcd\a\x9a\xff\t\x01\xc8\a\x9a\xff[\x8c"
	const field = `,"data":[205, 7, 154, 255, 9, 1, 200]}`
	xxd, plain := allForms()["xxd"], allForms()["xxd -p"]
	for name, c := range map[string]struct {
		original, changed string
		want              event.Verdict
	}{
		"Go dumps of two lengths":   {hex.Dump(data), hex.Dump(data[:2048]), event.Incomplete},
		"Go dumps of one length":    {hex.Dump(data), hex.Dump(data), event.Intact},
		"a short last row":          {hex.Dump(data), hex.Dump(data[:2047]), event.Corrupt},
		"xxd, cut between rows":     {xxd(data), xxd(data[:64]), event.Incomplete},
		"xxd, with a short row":     {xxd(data), xxd(data[:65]), event.Corrupt},
		"plain, cut between rows":   {plain(data), plain(data[:60]), event.Incomplete},
		"plain, with a short row":   {plain(data), plain(data[:61]), event.Corrupt},
		"only the longer is open":   {xxd(data), string(data[:64]), event.Corrupt},
		"a stated length":           {"cd 07 9a ff 31 (5 bytes)", "cd 07 9a ff (4 bytes)", event.Corrupt},
		"no stated length":          {"cd 07 9a ff 31", "cd 07 9a ff", event.Incomplete},
		"more is stated":            {"len=512 cd 07 9a ff", "len=40 cd 07 9a ff", event.Incomplete},
		"Node leaves out the rest":  {node, node, event.Incomplete},
		"a list cut in a number":    {list[:len(list)-1], bytes, event.Incomplete},
		"a string's last space":     {`\x01\xfe\x02a ` + "\n", "\x01\xfe\x02a ", event.Incomplete},
		"gdb hides a NUL":           {`$1 = "\001\376\002a"`, "\x01\xfe\x02a\x00", event.Incomplete},
		"gdb hides nothing else":    {`$1 = "\001\376\002a"`, "\x01\xfe\x03a\x00", event.Corrupt},
		"a flip outside the array":  {header("a", "A test"), header("a", "A tdst"), event.Incomplete},
		"arrays of different names": {header("a", "A test"), header("b", "A test"), event.Intact},
		"another field":             {`{"id":7` + field, `{"id":8` + field, event.Incomplete},
		"another comment":           {"# A test\n[" + list + "]", "# A tdst\n[" + list + "]", event.Incomplete},
		"another prompt":            {"$ cat a\n[" + list + "]", "$ cat b\n[" + list + "]", event.Intact},
		"two labels":                {"sent: cd 07 9a ff", "received: cd 07 9a ff", event.Intact},
	} {
		if got, says := verdictOn(c.original, c.changed); got != c.want {
			t.Errorf("%s: %s, %s", name, got, says)
		}
	}
}

func TestAPrefixSwallowsNoLine(t *testing.T) {
	const text = "> 0xc8,0x07,0x1f,\n> 0x8c,0x01,0x02,\n0xa1,0xa2,0xa3,\n> 0x04,0xff"
	if verdict, says := verdictOn(text, "\xc8\x07\x1f\x8c\x01\x02\xa1\xa2\xa3\x04\xff"); verdict != event.Intact {
		t.Errorf("%s, %s", verdict, says)
	}
}

// A list without brackets marks neither end. Damage within it, or beside a list with brackets, is still damage.
func TestWhatDiffersOnlyAtAnEndOfABareListIsUndecided(t *testing.T) {
	t.Parallel()
	data := noise(64)
	bare := fmt.Sprintf("% x", data)
	for text, want := range map[string]event.Verdict{
		"12 " + bare: event.Incomplete, bare + " 12": event.Incomplete, bare[6:]: event.Incomplete,
		bare: event.Intact, bare[:30] + bare[33:]: event.Corrupt, "[12 " + bare + "]": event.Corrupt,
	} {
		if verdict, says := verdictOn(string(data), text+"\n"); verdict != want {
			t.Errorf("%s: %s, %s", text, verdict, says)
		}
	}
}
