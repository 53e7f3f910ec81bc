package e2e

import (
	"bytes"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestReportCountsBothEndsOnce(t *testing.T) {
	t.Parallel()
	receiver, address := receiveOnce(t)
	_, proxy := listen(t, "inject", address, "--kind", "bitflip", "--every", "1M")
	sender := sendTo(t, proxy, "-n 16M -P 4 --bidir --on-mismatch continue").exits(1)
	receiver.exits(1)
	want := await[*event.Summary](sender)
	logs := []string{
		writeFile(t, "receiver.jsonl", []byte(receiver.stdout.String())),
		writeFile(t, "sender.jsonl", []byte(sender.stdout.String())),
	}

	whole := start(t, "report", "--format", "json", logs[0], logs[1]).exits(1)
	for _, p := range []*process{whole, pipe(t, whole.stdout.String(), "report", "--json").exits(1)} {
		got := await[*event.Summary](p)
		if got.Mismatches != want.Mismatches || got.BytesVerified != want.BytesVerified ||
			len(got.Pairs) != 2 || len(got.Reasons) > 0 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	pipe(t, whole.stdout.String(), "report").exits(1).says("corrupt:", "bitflip", "original changed")

	var cut string
	for line := range strings.Lines(receiver.stdout.String() + sender.stdout.String()) {
		if !strings.Contains(line, `"event":"summary"`) {
			cut += line
		}
	}
	got := await[*event.Summary](pipe(t, cut, "report", "--json").exits(1))
	if got.Mismatches != want.Mismatches || len(got.Pairs) != 2 {
		t.Errorf("without summaries, got %+v, want %+v", got, want)
	}
}

func TestReportExitsByTheVerdict(t *testing.T) {
	t.Parallel()
	clean := start(t, "smoke", "--json", "-n", "1M").exits(0)
	log := clean.stdout.String()
	for _, format := range []string{"text", "json", "junit", "html"} {
		pipe(t, clean.stderr.String()+log, "report", "--format", format).exits(0).says("intact")
		pipe(t, log[:len(log)-20], "report", "--format", format).exits(3).says("ends before its summary")
	}
}

func TestReportFilesHoldNothingOfThePayloadFile(t *testing.T) {
	t.Parallel()
	secret := writeFile(t, "secret", bytes.Repeat([]byte("hunter2"), 4096))
	leak := regexp.MustCompile(`hunter|68 ?75 ?6e ?74`)
	for _, name := range []string{"r.txt", "r.json", "r.xml", "r.html"} {
		path := writeFile(t, name, nil)
		if err := os.Chmod(path, 0o644); err != nil {
			t.Fatal(err)
		}
		p := start(t, "smoke", "--json", "--payload-file", secret, "--inject", "bitflip", "--report", path).exits(1)
		text, err := os.ReadFile(path)
		if err != nil || leak.Match(text) || !bytes.Contains(text, []byte("bitflip")) ||
			!leak.MatchString(p.stdout.String()) {
			t.Errorf("%s (%v), beside the events that do hold those bytes:\n%s", name, err, text)
		}
		private := runtime.GOOS != "windows" && (name == "r.txt" || name == "r.json")
		if info, err := os.Stat(path); err != nil || private && info.Mode().Perm() != 0o600 {
			t.Errorf("%s is %v (%v)", name, info, err)
		}
	}
}
