//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const nobody = 65534

// Process is a command line that runs on a host, in a new directory. It is stopped when the case ends.
type Process struct {
	*exec.Cmd
	// Log is the file that takes its standard output.
	Log string
	// Took is the time from its start to its exit, once it has exited.
	Took time.Duration

	host   *Host
	errors string
	exited chan struct{}
}

// Wireproof starts wireproof with --json, as the host's user.
func (h *Host) Wireproof(words ...string) *Process {
	h.lab.Helper()
	return h.StartAsUser("wireproof", line(words), "--json")
}

// Receive starts a receiver, and waits until it listens.
func (h *Host) Receive(flags ...string) *Process {
	h.lab.Helper()
	return h.Wireproof("receive", line(flags)).listening()
}

// Inject starts wireproof's damaging proxy, and waits until it listens.
func (h *Host) Inject(words ...string) *Process {
	h.lab.Helper()
	return h.Wireproof("inject", line(words)).listening()
}

// Start starts one program as root.
func (h *Host) Start(words ...string) *Process {
	h.lab.Helper()
	return h.command("exec " + line(words)).start()
}

// StartAsUser starts one program as the host's user, such as from a line that wireproof printed.
func (h *Host) StartAsUser(words ...string) *Process {
	h.lab.Helper()
	p := h.command("exec " + line(words))
	if h.Unprivileged {
		p.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return p.start()
}

// Sh runs a script as root, wants it to succeed, and returns its output without the space around it.
func (h *Host) Sh(words ...string) string {
	h.lab.Helper()
	return strings.TrimSpace(h.command("set -e; " + line(words)).start().Exits(0).Output())
}

func (h *Host) command(script string) *Process {
	p := &Process{Cmd: exec.Command("/bin/sh", "-c", script), host: h, exited: make(chan struct{})}
	p.Dir = h.lab.Dir()
	p.Log, p.errors = p.Dir+".out", p.Dir+".err"
	path := []string{filepath.Dir(Binary), os.Getenv("PATH"), "/usr/sbin", "/sbin", Repository + "/.tools/bin"}
	p.Env = []string{"PATH=" + strings.Join(path, ":"), "HOME=" + h.lab.dir, "LC_ALL=C.UTF-8"}
	if h.lab.Token != "" {
		p.Env = append(p.Env, "WIREPROOF_TOKEN="+h.lab.Token)
	}
	// The signal ends it even if the cases are interrupted, and clean nothing up.
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	return p
}

func (p *Process) start() *Process {
	l := p.host.lab
	l.Helper()
	stdout, err := os.Create(p.Log)
	l.Must(err)
	stderr, err := os.Create(p.errors)
	l.Must(err)
	if p.Stdout == nil {
		p.Stdout, p.Stderr = stdout, stderr
	}
	began := time.Now()
	err = p.host.Do(p.Start)
	_, _ = stdout.Close(), stderr.Close()
	l.Must(err)
	go func() {
		_ = p.Wait()
		p.Took = time.Since(began)
		close(p.exited)
	}()
	l.Cleanup(p.Stop)
	return p
}

// Running reports whether it has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal signals its process group, as a terminal does.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = syscall.Kill(-p.Process.Pid, signal)
	}
}

// Stop ends it: politely, then by force.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	force := time.AfterFunc(5*time.Second, func() { p.Signal(syscall.SIGKILL) })
	defer force.Stop()
	<-p.exited
}

// Code waits for its exit code, which is -1 after a fatal signal.
func (p *Process) Code() int {
	l := p.host.lab
	l.Helper()
	select {
	case <-p.exited:
	case <-time.After(l.Timeout):
		l.Fatalf("still running after %v: %v", l.Timeout, p)
	}
	return p.ProcessState.ExitCode()
}

// Exits waits for it, and wants one of these exit codes.
func (p *Process) Exits(codes ...int) *Process {
	p.host.lab.Helper()
	// A panic exits 2, as bad usage does.
	if code := p.Code(); !slices.Contains(codes, code) || strings.Contains(p.Errors(), "\ngoroutine ") {
		p.host.lab.Fatalf("exit code %d, want %v: %v", code, codes, p)
	}
	return p
}

// Output is its standard output so far.
func (p *Process) Output() string { return p.host.lab.Read(p.Log) }

// Errors is its standard error so far.
func (p *Process) Errors() string { return p.host.lab.Read(p.errors) }

// Path finds a file that it named, such as a dump.
func (p *Process) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, name)
}

func (p *Process) String() string {
	return fmt.Sprintf("on %s: %s\nstdout:\n%sstderr:\n%s",
		p.host.Name, p.Args[2], lastLines(p.Output(), 6), lastLines(p.Errors(), 40))
}

// lastLines returns the end of some output, with long lines cut short.
func lastLines(text string, count int) (tail string) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for _, text := range lines[max(0, len(lines)-count):] {
		tail += fmt.Sprintf("%.4000s\n", text)
	}
	return tail
}
