// Package e2e drives the built binary over real sockets.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
)

const (
	token = "a token for tests"
	// timeout only ends a hang; no test measures speed.
	timeout = 2 * time.Minute
)

var binary string

// racing says that the binary is built with the race detector.
var racing bool

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) {
		// Under nohup, every child would inherit the deafness. Catching the signal ends that.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	dir, err := os.MkdirTemp("", "wireproof-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "wireproof")
	args := []string{"build", "-ldflags=-w", "-o", binary}
	// Most tests wait for a rate limit or a time-out, so several share a core. The race detector keeps them busier.
	testsPerCore := 4
	if info, ok := debug.ReadBuildInfo(); ok &&
		slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args, testsPerCore, racing = append(args, "-race"), 2, true
	}
	_ = flag.Set("test.parallel", strconv.Itoa(testsPerCore*runtime.NumCPU()))
	code := 1
	if out, err := exec.CommandContext(context.Background(), "go", append(args, "..")...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// transcript is a buffer that a test may read while a process writes.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// process is one run of the binary, in a directory of its own.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
	exited         chan struct{}
}

// command prepares a process, for tests that change it before it starts.
func command(t *testing.T, args ...string) *process {
	t.Helper()
	return commandFor(t, timeout, args...)
}

func commandFor(t *testing.T, limit time.Duration, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, binary, args...), t: t, exited: make(chan struct{})}
	p.Dir = t.TempDir()
	p.Env = append(os.Environ(), "WIREPROOF_TOKEN="+token, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		_ = p.Process.Kill()
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			p.t.Errorf("%v", p)
		}
	})
	return p
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	return command(t, args...).start()
}

// pipe runs the binary with the given standard input.
func pipe(t *testing.T, input string, args ...string) *process {
	t.Helper()
	p := command(t, args...)
	p.Stdin = strings.NewReader(input)
	return p.start()
}

// listen starts receive or inject on a free loopback port and returns its address.
// It lives as long as the test, whose subtests may wait minutes for their turn.
func listen(t *testing.T, args ...string) (*process, string) {
	t.Helper()
	p := commandFor(t, time.Hour, append(args, "--json", "--listen", "127.0.0.1:0")...).start()
	return p, await[*event.Listening](p).Address
}

func (p *process) String() string {
	tail := func(s string) string { return s[max(0, len(s)-4000):] }
	return fmt.Sprintf("%v\nstdout:\n%s\nstderr:\n%s", p.Args[1:], tail(p.stdout.String()), tail(p.stderr.String()))
}

// exits waits for the process and checks its exit code.
func (p *process) exits(code int) *process {
	p.t.Helper()
	<-p.exited
	if got := p.ProcessState.ExitCode(); got != code || strings.Contains(p.stderr.String(), "goroutine ") {
		p.t.Fatalf("exit code %d, want %d: %v", got, code, p)
	}
	return p
}

// says checks that each phrase is on one of the two streams, however it is wrapped.
func (p *process) says(phrases ...string) *process {
	p.t.Helper()
	all := strings.Join(strings.Fields(p.stdout.String()+" "+p.stderr.String()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			p.t.Errorf("no %q in %v", phrase, p)
		}
	}
	return p
}

// events returns the events of one type that p has printed so far.
func events[E event.Event](p *process) []E {
	p.t.Helper()
	var found []E
	for line := range strings.Lines(p.stdout.String()) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		if !json.Valid([]byte(line)) {
			p.t.Fatalf("a line is not JSON in %v", p)
		}
		decoded, damaged, err := eventlog.Line([]byte(line))
		if err != nil || damaged {
			p.t.Fatalf("an event is unreadable (%v) in %v", err, p)
		}
		if e, ok := ownEvent(decoded).(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// ownEvent is a line's own event, which follows any that a JSON report holds.
func ownEvent(events []event.Event) event.Event {
	if len(events) == 0 {
		return nil
	}
	return events[len(events)-1]
}

// await returns the first event of one type, once p has printed it.
func await[E event.Event](p *process) E {
	p.t.Helper()
	for gone := false; ; {
		if found := events[E](p); len(found) > 0 {
			return found[0]
		}
		if gone {
			p.t.Fatalf("no %T from %v", *new(E), p)
		}
		select {
		case <-p.exited:
			gone = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// until polls until done says so, and fails the test if that takes too long.
func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
