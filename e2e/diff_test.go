package e2e

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// diffHalves returns data, and the same with its one zero byte moved.
func diffHalves(distance int) (original, changed []byte) {
	original = make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(original)
	original = bytes.ReplaceAll(original, []byte{0}, []byte{1})
	original[0x68] = 0
	return original, slices.Insert(slices.Concat(original[:0x68], original[0x69:]), 0x68+distance, 0)
}

func diffFile(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func diffDump(t *testing.T, run string, distance int) (string, *event.Mismatch) {
	t.Helper()
	d := mirror.Dump{Mismatch: event.Mismatch{
		Header: event.Header{Run: run}, Sender: event.Node{Name: "vm-a"}, Frame: uint64(distance),
	}}
	d.Original, d.Changed = diffHalves(distance)
	mirror.Diagnose(&d)
	var text strings.Builder
	if err := mirror.WriteDump(&text, &d); err != nil {
		t.Fatal(err)
	}
	return text.String(), &d.Mismatch
}

func diffVerdict(run string, verdict event.Verdict) string {
	var text strings.Builder
	_ = mirror.WriteVerdict(&text, &event.Summary{Header: event.Header{Run: run}, Verdict: verdict, BytesVerified: 1})
	return text.String()
}

func diffEventLine(e event.Event) string {
	line, _ := json.Marshal(event.Stamp(e))
	return string(line) + "\n"
}

func TestDiffTwoFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	original, changed := diffHalves(820)
	a, b := diffFile(t, dir, "a", original), diffFile(t, dir, "b", changed)

	start(t, "diff", a, a).exits(0).says("no difference in 100,000 bytes")
	start(t, "diff", a, b).exits(1).
		says("one zero byte moved 820 bytes later, from 0x68", "read as binary", "__", "equal bytes")
	pipe(t, string(changed), "diff", a, "-").exits(1).says("moved 820 bytes later")
	pipe(t, hex.EncodeToString(changed), "diff", a, "-").exits(1).says("moved 820 bytes", "standard input, read as hex")
	pipe(t, hex.EncodeToString(original), "diff", a, "-", "--from", "binary").exits(1).says("input, read as binary")

	d := await[*event.Diff](start(t, "diff", a, b, "--json", "--as", "int64", "--as-offset", "0x68").exits(1))
	f := d.Findings[0]
	if len(d.Findings) != 1 || f.Kind != event.Displaced || f.Offset != 0x68 || f.Distance != 820 ||
		d.Values.Changed != 103 {
		t.Errorf("%+v", d)
	}
}

func TestDiffRefusesAnEndlessInput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no /dev/zero")
	}
	t.Parallel()
	start(t, "diff", "/dev/zero", diffFile(t, t.TempDir(), "a", []byte("some text\n"))).exits(2).says("more than 1 GiB")
}

func TestDiffRefusesADumpThatIsCutOrHasNoPartner(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	text, _ := diffDump(t, "r", 600)
	pipe(t, text[:len(text)/2], "diff").exits(2).says("is cut short")
	pipe(t, text, "diff", diffFile(t, dir, "a", []byte("some text\n")), "-").exits(2).says("holds both halves")
}

func TestDiffExitsByTheVerdict(t *testing.T) {
	t.Parallel()
	dump, mismatch := diffDump(t, "r", 600)
	begin, intact := diffEventLine(&event.Start{Header: event.Header{Run: "r"}}), diffVerdict("r", event.Intact)
	failure := diffEventLine(&event.Error{Message: "connection refused"})
	for _, c := range []struct {
		input  string
		code   int
		phrase string
	}{
		{intact, 0, "intact"},
		{begin + intact, 0, "intact"},
		{dump + diffVerdict("r", event.Corrupt), 1, "moved 600 bytes later"},
		{dump, 1, "vm-a"},
		{dump + diffVerdict("other", event.Intact), 1, "moved 600"},
		{diffVerdict("q", event.Corrupt) + intact, 1, "corrupt"},
		{begin + diffEventLine(mismatch), 1, "00000068 __"},
		{diffVerdict("q", event.Incomplete) + intact, 3, "incomplete"},
		{begin, 3, "without the verdict"},
		{begin + diffVerdict("other", event.Intact), 3, "without the verdict"},
		{intact + intact[:len(intact)-20], 3, "without the verdict"},
		{intact + intact[:30], 3, "without the verdict"},
		{intact + begin[:12], 3, "without the verdict"},
		{intact + begin[:40] + "\n" + diffEventLine(mismatch), 1, "moved 600 bytes later"},
		{intact + begin[:40] + diffEventLine(mismatch), 1, "corrupt: "},
		{intact + begin[:40] + "\n" + intact, 3, "the event on line 3 of standard input is cut off"},
		{intact + begin[:14] + "\n" + intact, 3, "the event on line 3 of standard input is cut off"},
		{failure, 2, "connection refused"},
		{intact + failure, 2, "connection refused"},
	} {
		pipe(t, c.input, "diff").exits(c.code).says(c.phrase)
		// What diff prints as JSON carries the same verdict on down the pipe.
		pipe(t, pipe(t, c.input, "diff", "--json").exits(c.code).stdout.String(), "diff").exits(c.code)
	}
}

func TestDiffGroupsADirectory(t *testing.T) {
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	for name, distance := range map[string]int{"1.txt": 600, "2.txt": 830, "3.txt": 700, ".unfinished": 5} {
		text, _ := diffDump(t, "r", distance)
		diffFile(t, dir, name, []byte(text))
	}
	diffFile(t, dir, "notes.txt", []byte("ticket 12\n"))
	page := filepath.Join(out, "page.html")
	const group = "one zero byte moved 600 to 830 bytes later"
	start(t, "diff", dir, "--html", page, "--extract", out).exits(1).says("3 of 3: "+group, "skipped")

	_, changed := diffHalves(830)
	if got, err := os.ReadFile(filepath.Join(out, "changed-2.bin")); err != nil || !bytes.Equal(got, changed) {
		t.Errorf("the second changed half was not extracted: %v", err)
	}
	if html, err := os.ReadFile(page); err != nil || !bytes.Contains(html, []byte(group)) {
		t.Errorf("the page lacks the group: %v", err)
	}
	start(t, "diff", filepath.Join(dir, "2.txt"), "--extract", out).exits(1).
		says("exists and holds other bytes", "moved 830")
}

func TestDiffReportsAtOnceAndOutlastsAnInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	t.Parallel()
	p := command(t, "diff", "--json")
	input, err := p.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.start()
	_, _ = io.WriteString(input, diffVerdict("first", event.Intact))
	await[*event.Summary](p)
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	await[*event.Notice](p) // it has taken the interrupt
	dump, _ := diffDump(t, "second", 600)
	_, _ = io.WriteString(input, dump)
	await[*event.Diff](p)
	_ = input.Close()
	p.exits(1)
}

func TestDiffNamesEachInjectedFault(t *testing.T) {
	t.Parallel()
	for _, kind := range event.DamageKinds() {
		run := start(t, "smoke", "-P", "2", "-n", "8M", "--pattern", "random", "--inject", string(kind), "--dump",
			"-").exits(1)
		d := await[*event.Diff](pipe(t, run.stdout.String(), "diff", "--json").exits(1))
		if len(d.Findings) != 1 || d.Findings[0].Kind != kind || d.Mismatch.Injected != string(kind) {
			t.Errorf("%s: %+v", kind, d.Findings)
		}
	}
	clean := start(t, "smoke", "-P", "2", "-n", "8M", "--dump", "-").exits(0)
	pipe(t, clean.stdout.String(), "diff").exits(0).says("intact")
}
