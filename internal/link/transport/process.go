package transport

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/secret"
)

// exitTime is how long a command may take to exit once its streams have ended.
const exitTime = 5 * time.Second

// Process is a connection over a child's standard input and output. Its EOF
// means that the child has not failed: a failure is an ExitError.
type Process struct {
	*Pipes
	name    string
	command *exec.Cmd
	stderr  tail
	exited  chan struct{}
	// failure is set before exited is closed.
	failure error
	// ending is what a read gives once the output has ended.
	ending func() error
}

// ExitError is a command that failed, in its own words.
type ExitError struct {
	Name string
	// Status is as in "exit status 1", and Code is -1 after a signal.
	Status string
	Code   int
	Stderr string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s ended with %s: %s", e.Name, e.Status, e.Stderr), ": ")
}

// Start runs a command, which errors call by the given name. They quote its standard error without the secrets.
func Start(command *exec.Cmd, name string, secrets secret.Values) (*Process, error) {
	p := &Process{name: name, command: command, stderr: tail{secrets: secrets}, exited: make(chan struct{})}
	p.ending = sync.OnceValue(p.awaitExit)
	stdin, toChild, err := os.Pipe()
	if err != nil {
		return nil, startError(name, err)
	}
	fromChild, stdout, err := os.Pipe()
	if err == nil {
		// A grandchild, such as ssh's ControlPersist master, may hold standard error open for good.
		command.WaitDelay = 200 * time.Millisecond
		command.Stdin, command.Stdout, command.Stderr = stdin, stdout, &p.stderr
		err = command.Start()
	}
	_, _ = stdin.Close(), stdout.Close()
	if err != nil {
		_, _ = toChild.Close(), fromChild.Close()
		return nil, startError(name, err)
	}
	p.Pipes = NewPipes(fromChild, toChild, fmt.Sprint("process ", command.Process.Pid))
	go p.wait()
	return p, nil
}

func startError(name string, err error) error {
	failure := fmt.Errorf("cannot run %s: %w", name, err)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EAGAIN) {
		return hint.With(failure, "raise 'ulimit -n' and 'ulimit -u', or lower -P")
	}
	return failure
}

func (p *Process) wait() {
	defer close(p.exited)
	var exit *exec.ExitError
	if errors.As(p.command.Wait(), &exit) {
		p.failure = &ExitError{Name: p.name, Status: exit.String(), Code: exit.ExitCode(), Stderr: p.stderr.String()}
	}
}

// awaitExit closes the command's input first, as many commands exit only then.
func (p *Process) awaitExit() error {
	_ = p.CloseWrite()
	select {
	case <-p.exited:
		return p.failure
	case <-p.closed:
		return net.ErrClosed
	case <-time.After(exitTime):
		return nil
	}
}

func (p *Process) Read(buffer []byte) (int, error) {
	n, err := p.Pipes.Read(buffer)
	if errors.Is(err, io.EOF) {
		if failure := p.ending(); failure != nil {
			return n, failure
		}
	}
	return n, err
}

func (p *Process) Write(data []byte) (int, error) {
	n, err := p.Pipes.Write(data)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		if failure := p.ending(); failure != nil {
			return n, failure
		}
	}
	return n, err
}

// Close ends both streams, and the command if it does not then exit by itself.
func (p *Process) Close() error {
	go p.Finish()
	return p.Pipes.Close()
}

// Linger ends the command's input, and gives it up to a limit to exit by itself.
func (p *Process) Linger(limit time.Duration) {
	_ = p.CloseWrite()
	select {
	case <-p.exited:
	case <-time.After(limit):
	}
}

// Finish waits for a command whose streams have ended, and kills one that lingers.
func (p *Process) Finish() {
	select {
	case <-p.exited:
	case <-time.After(exitTime):
		_ = p.Reset()
		<-p.exited
	}
}

// Reset implements Conn.
func (p *Process) Reset() error {
	select {
	case <-p.exited:
	default:
		kill(p.command)
	}
	return p.Pipes.Close()
}

// Quote adds the command's standard error to an error which lacks it.
func (p *Process) Quote(err error) error {
	said := p.stderr.String()
	if _, hasIt := errors.AsType[*ExitError](err); hasIt || said == "" {
		return err
	}
	return fmt.Errorf("%w; %s said: %s", err, p.name, said)
}

// Mask takes the command's secrets out of text that it printed.
func (p *Process) Mask(text string) string { return p.stderr.secrets.MaskText(text) }

// tail keeps the last bytes that were written to it.
type tail struct {
	secrets secret.Values
	mu      sync.Mutex
	text    []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const size = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-size):]
	return len(data), nil
}

// String is one line.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(t.secrets.MaskText(string(t.text)), "")), " ")
}
