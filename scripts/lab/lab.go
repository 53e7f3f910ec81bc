//go:build linux

package lab

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	// Binary is the wireproof under test, where any user may run it.
	Binary string
	// Repository is the checkout.
	Repository string
)

// Main runs the cases against $WIREPROOF, or else a fresh build, and returns the exit code.
func Main(m *testing.M) int {
	// Most cases wait for a rate limit, so more of them than there are cores run at once.
	_ = flag.Set("test.parallel", strconv.Itoa(4*runtime.NumCPU()))
	dir, err := os.MkdirTemp("", "wireproof-lab")
	if err == nil {
		defer os.RemoveAll(dir) //nolint:errcheck // only a temporary directory is left
		err = install(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		return 1
	}
	return m.Run()
}

func install(dir string) (err error) {
	if os.Geteuid() != 0 {
		return fmt.Errorf("making namespaces needs root: %w", os.ErrPermission)
	}
	if Repository, err = filepath.Abs("../.."); err != nil {
		return err
	}
	Binary = filepath.Join(dir, "wireproof")
	if given := os.Getenv("WIREPROOF"); given != "" {
		err = runInRepository("install", given, Binary)
	} else {
		err = goBuild(Binary, ".")
	}
	return errors.Join(err, os.Chmod(dir, 0o755))
}

func goBuild(program, source string) error {
	return runInRepository("env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", program, source)
}

func runInRepository(program string, arguments ...string) error {
	command := exec.Command(program, arguments...)
	command.Dir = Repository
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, out)
	}
	return nil
}

// Lab is one case's hosts and networks.
type Lab struct {
	testing.TB
	// Token is the WIREPROOF_TOKEN of each process, unless it is empty.
	Token string
	// Timeout ends a wait that hangs. It measures nothing.
	Timeout time.Duration

	dir      string
	hosts    []*Host
	networks []*Network
}

// New makes an empty lab, which runs side by side with others.
func New(t *testing.T) *Lab {
	t.Parallel()
	return Alone(t)
}

// Alone makes a lab that has the processors to itself, for a case whose result depends on speed.
func Alone(t testing.TB) *Lab {
	l := &Lab{TB: t, Token: "lab-" + strings.ToLower(rand.Text()), Timeout: 4 * time.Minute}
	l.dir = l.makeDir(filepath.Dir(Binary))
	t.Cleanup(func() { l.Must(os.RemoveAll(l.dir)) })
	return l
}

// Table runs each named case in a lab of its own.
func Table[C any](t *testing.T, cases map[string]C, run func(*Lab, C)) {
	t.Parallel()
	TimedTable(t, cases, run)
}

// TimedTable is Table for cases with a time limit, which share the processors only with each other.
func TimedTable[C any](t *testing.T, cases map[string]C, run func(*Lab, C)) {
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { run(New(t), cases[name]) })
	}
}

// Each is Table for cases that are their own names, such as flags.
func Each(t *testing.T, names []string, run func(*Lab, string)) {
	cases := map[string]string{}
	for _, name := range names {
		cases[name] = name
	}
	Table(t, cases, run)
}

// Must ends the case if there is an error.
func (l *Lab) Must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// Await polls until done says so.
func (l *Lab) Await(what string, done func() bool) {
	l.Helper()
	if !poll(l.Timeout, done) {
		l.Fatalf("gave up waiting for %s", what)
	}
}

// poll asks less often the longer it waits, and reports whether done said so in time.
func poll(limit time.Duration, done func() bool) bool {
	for began := time.Now(); !done(); time.Sleep(5*time.Millisecond + min(time.Since(began)/10, time.Second/4)) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

// Dir makes a directory that every user of every host may write to.
func (l *Lab) Dir() string { return l.makeDir(l.dir) }

func (l *Lab) makeDir(parent string) string {
	dir, err := os.MkdirTemp(parent, "")
	l.Must(err)
	l.Must(os.Chmod(dir, 0o777))
	return dir
}

// File saves text under that name in a new directory, and returns its path.
func (l *Lab) File(name, text string) string {
	path := filepath.Join(l.Dir(), name)
	l.Must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Read returns a file's text.
func (l *Lab) Read(path string) string {
	l.Helper()
	text, err := os.ReadFile(path)
	l.Must(err)
	return string(text)
}

// Atoi reads a whole number, such as a program printed.
func (l *Lab) Atoi(text string) int {
	l.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	l.Must(err)
	return n
}

// Quote makes text one word for sh.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func line(words []string) string { return strings.Join(words, " ") }
