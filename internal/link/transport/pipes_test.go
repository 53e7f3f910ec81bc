package transport_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
)

const relayVariable = "TRANSPORT_TEST_RELAY"

// TestMain lets the test binary be the command that a connection runs.
func TestMain(m *testing.M) {
	if address := os.Getenv(relayVariable); address != "" {
		conn, err := transport.TCP(address).Dial(context.Background(), transport.Options{})
		if err != nil {
			os.Exit(1)
		}
		transporttest.Relay(transport.NewPipes(os.Stdin, os.Stdout, "test"), conn,
			transporttest.Faithfully, transporttest.Faithfully)
		return
	}
	m.Run()
}

func needShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for a POSIX shell")
	}
}

func TestCommand(t *testing.T) {
	needShell(t)
	transporttest.Suite(t, func(t *testing.T) (transport.Dialer, transport.Listener) {
		tcp, listener := openTCP(t)
		line := "GORACE=atexit_sleep_ms=0 " + relayVariable + "=%h:%p exec '" + os.Args[0] + "'"
		return transport.Command{Address: tcp.String(), Line: line}, listener
	})
}

func TestOnlyACommandThatSucceedsEndsInEOF(t *testing.T) {
	needShell(t)
	for line, want := range map[string]string{
		"printf %h:%p,%%h": "",
		"printf %h:%p,%%h; echo it broke >&2; exit 7":       "the command ended with exit status 7: it broke",
		"printf %h:%p,%%h; exec >&-; sleep 0.1; kill -9 $$": "the command ended with signal: killed",
	} {
		conn, err := transport.Command{Address: "vm2:9", Line: strings.Replace(line, "printf", "printf %%s", 1)}.
			Dial(t.Context(), transport.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(conn)
		if string(got) != "vm2:9,%h" || (err == nil) != (want == "") || err != nil && err.Error() != want {
			t.Errorf("%s gave %q, %v", line, got, err)
		}
		_ = conn.Close()
	}
}

func TestAHostNameNeverReachesTheShellAsCode(t *testing.T) {
	_, err := transport.Command{Address: "a;b:9", Line: "echo %h"}.Dial(t.Context(), transport.Options{})
	if err == nil || !strings.Contains(err.Error(), "cannot stand for %h") {
		t.Errorf("got %v", err)
	}
}

func TestAResetEndsTheCommandsChildren(t *testing.T) {
	needShell(t)
	held, holder, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command := transport.Detached(exec.CommandContext(t.Context(), "sh", "-c", "sleep 600 & echo; wait"))
	command.ExtraFiles = []*os.File{holder}
	process, err := transport.Start(command, "sh", nil)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = process.Read(make([]byte, 1))
	_, _, _ = process.Reset(), holder.Close(), held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child still holds its pipe: %v", err)
	}
}

// socketPath is short, as a test's own directory may be past the limit for sockets.
func socketPath(t *testing.T) transport.Unix {
	dir, err := os.MkdirTemp("", "unix") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return transport.Unix(filepath.Join(dir, "s"))
}

func TestUnix(t *testing.T) {
	transporttest.Suite(t, func(t *testing.T) (transport.Dialer, transport.Listener) {
		path := socketPath(t)
		listener, err := path.Listen(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return path, listener
	})
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	path := socketPath(t)
	if _, err := path.Dial(t.Context(), transport.Options{}); !errors.Is(err, transport.ErrRefused) {
		t.Errorf("with no socket: %v", err)
	}
	old, err := net.ListenUnix("unix", &net.UnixAddr{Name: string(path)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := path.Listen(t.Context()); err == nil {
		t.Error("it took a live socket's path")
	}
	old.SetUnlinkOnClose(false)
	_ = old.Close()
	listener, err := path.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(listener.Close(), os.WriteFile(string(path), []byte("mine"), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err = path.Listen(t.Context())
	if kept, _ := os.ReadFile(string(path)); err == nil || string(kept) != "mine" {
		t.Errorf("over a file: %v, and it holds %q", err, kept)
	}
}
