//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func osPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func TestAReaderThatLeavesIsNoError(t *testing.T) {
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "run.jsonl")
	start(t, "smoke", "-n", "1M", "--inject", "bitflip", "--log", saved).exits(1)
	for line, code := range map[string]int{
		"smoke -n 1M": 0, "smoke -n 1M --inject bitflip": 1, "report " + saved: 1, "diff " + saved: 1,
		"version": 0, "send --help": 0, "completion bash": 0,
	} {
		reader, writer := osPipe(t)
		_ = reader.Close()
		p := command(t, strings.Fields(line)...)
		p.Stdout = writer
		if strings.Contains(p.start().exits(code).stderr.String(), "pipe") {
			t.Error(p)
		}
	}
	if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil {
		p := command(t, "smoke", "-n", "1M")
		p.Stdout = full
		p.start().exits(2).says("cannot write to standard output", "no space")
		_ = full.Close()
	}
}

func TestAReceiverWithBlockedOutputObeysSIGTERM(t *testing.T) {
	t.Parallel()
	_, full := osPipe(t)
	// A write that begins after its deadline leaves the pipe empty.
	for written := 0; written == 0; {
		_ = full.SetWriteDeadline(time.Now().Add(time.Second / 4))
		written, _ = full.Write(make([]byte, 4<<20))
	}
	receiver := command(t, "receive", "--json", "--listen", "unix:socket", "--log", "log")
	receiver.Stdout = full
	receiver.start()
	logged := func(text string) bool {
		log, _ := os.ReadFile(filepath.Join(receiver.Dir, "log"))
		return strings.Contains(string(log), text)
	}
	until(t, "the receiver", func() bool { return logged(`"listening"`) })
	sender := command(t, "send", "unix:socket", "-n", "1M")
	sender.Dir = receiver.Dir
	sender.start().exits(0)

	_ = receiver.Process.Signal(syscall.SIGTERM)
	receiver.exits(2).says("cannot write to standard output: it is blocked")
	if !logged(`"verdict":"intact"`) {
		t.Error("the log lacks the run")
	}
}
