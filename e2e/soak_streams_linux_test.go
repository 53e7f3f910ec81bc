package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
)

// TestSoakOfStreams runs the soak's faults and losses through a command, and through a Unix socket.
func TestSoakOfStreams(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]dialler{"command": sendThroughCommand, "unix": sendThroughUnix} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSoak(t)
			s.send = send
			t.Run("faults", s.injectFaults)
			t.Run("losses", s.losePeers)
			if name == "command" {
				t.Run("commands lost", s.loseCommands)
			}
		})
	}
}

func sendThroughCommand(t *testing.T, address, flags string) *process {
	t.Helper()
	return sendThrough(t, "exec '"+binary+"' connect %h:%p", address, flags)
}

func sendThrough(t *testing.T, line, address, flags string) *process {
	t.Helper()
	args := append([]string{"send", address, "--json", "--proxy-command", line}, strings.Fields(flags)...)
	return start(t, append(args, "--write", "write")...)
}

// sendThroughUnix puts a socket forwarder before the address.
func sendThroughUnix(t *testing.T, address, flags string) *process {
	t.Helper()
	// Linux's abstract names need no file, and have room whatever the test's directory is.
	path := transport.Unix(fmt.Sprintf("@wireproof-test-%x", rand.Uint64()))
	front, err := path.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = front.Close() })
	go func() {
		for near, err := front.Accept(); err == nil; near, err = front.Accept() {
			far, err := transport.TCP(address).Dial(t.Context(), transport.Options{})
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { _, _ = near.Reset(), far.Reset() })
			go transporttest.Relay(near, far, transporttest.Faithfully, transporttest.Faithfully)
		}
	}()
	return sendTo(t, path.String(), strings.ReplaceAll(flags, "--write zerocopy", ""))
}

// loseCommands signals one connection's command, at any moment of a run that may fit in its buffers.
func (s *soak) loseCommands(t *testing.T) {
	each(t, *soakLosses, 6, func(t *testing.T, number int, random *rand.Rand) {
		ids := filepath.Join(t.TempDir(), "ids")
		p := sendThrough(t, "echo $$ >>'"+ids+"'; exec '"+binary+"' connect %h:%p", s.address,
			fmt.Sprintf("--name command-%d -P 2 --stall-timeout 30 --connect-timeout 60 %s %s", number,
				pick(random, "-t 0.3", "-n 200K --shape slow-reader", "-n 8M"), pick(random, "", "-R", "--bidir")))
		await[*event.Start](p)
		text, _ := os.ReadFile(ids)
		id, _ := strconv.Atoi(pick(random, strings.Fields(string(text))...))
		// On Linux this holds the very process, even if its id is used again.
		struck, _ := os.FindProcess(id)
		time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(9))))
		_ = struck.Signal(pick(random, syscall.SIGKILL, syscall.SIGTERM))
		checkNoAlarm(p)
	})
	for name, verdict := range s.verdictsOnceIdle(t) {
		if verdict == event.Corrupt {
			t.Errorf("a false alarm at the receiver in %s", name)
		}
	}
}

// TestACommandThatLosesATail has done damage if it succeeds, and is a lost peer if it fails.
func TestACommandThatLosesATail(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	cutting := func(status int) *process {
		// The first run is the control connection. The next passes only its first 60,000 bytes.
		line := fmt.Sprintf(`mkdir first 2>/dev/null && exec '%[1]s' connect %%h:%%p
			'%[1]s' connect %%h:%%p | { dd bs=1 count=60000 2>/dev/null; cat >/dev/null; }
			echo the stream broke >&2; exit %[2]d`, binary, status)
		return sendThrough(t, line, address, "-n 64K -P 1 -R --shape saturate --connect-timeout 60 --stall-timeout 60")
	}
	cutting(1).exits(3).says("exit status 1: the stream broke")
	repeatIfPaused(func() *process { return cutting(0) }).exits(1).says(`"kind":"truncated"`)
}

// TestLineEndsAreNamed rewrites them in either direction, as a terminal's output and input do.
func TestLineEndsAreNamed(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	replacing := func(old, with string) copier {
		return func(to, from *net.TCPConn) error {
			return transporttest.Packets(1<<16, func(packet []byte) []byte {
				return bytes.ReplaceAll(packet, []byte(old), []byte(with))
			})(to, from)
		}
	}
	output, input := replacing("\n", "\r\n"), replacing("\r", "\n")
	for _, ways := range [][2]copier{{faithfully, output}, {output, faithfully}, {input, output}} {
		via := relayTo(t, address, func(h hop) { h.carry(ways[0], ways[1]) })
		sendThroughCommand(t, via, "-n 1M").exits(2).says("turns LF into CRLF", "as a terminal does")
	}
}
