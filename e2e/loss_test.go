//go:build unix

package e2e

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"wireproof/internal/event"
)

func checkIncomplete(p *process, reason string) {
	p.t.Helper()
	s := await[*event.Summary](p.exits(3))
	if s.Mismatches != 0 || len(s.Suspects) != 0 || !strings.Contains(strings.Join(s.Reasons, "\n"), reason) {
		p.t.Errorf("want %q: %v", reason, p)
	}
}

// stallTimeoutFor is short only where a stall is wanted. Elsewhere a busy machine could cause one.
func stallTimeoutFor(reason string) string {
	if reason == "stalled" {
		return " --stall-timeout 3"
	}
	return ""
}

func TestALostConnectionIsIncomplete(t *testing.T) {
	t.Parallel()
	resetting := func(_, _ *net.TCPConn) error { return errors.New("reset") }
	halfClosing := func(to, from *net.TCPConn) error {
		_ = to.CloseWrite()
		return swallowing(to, from)
	}
	for name, c := range map[string]struct {
		serve  func(hop)
		reason string
	}{
		"reset":              {only(2, after(500_000, resetting), faithfully), "connection"},
		"half-close":         {only(2, after(500_000, halfClosing), faithfully), "closed early"},
		"half-close of all":  {func(h hop) { h.carry(after(2_000_000, halfClosing), faithfully) }, "closed early"},
		"black hole":         {only(2, after(500_000, swallowing), faithfully), "stalled"},
		"control reset":      {only(0, fromFirstFrame(after(6000, resetting)), faithfully), "lost"},
		"control half-close": {only(0, fromFirstFrame(after(6000, halfClosing)), faithfully), "lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			receiver, address := receiveOnce(t)
			flags := "-P 4 -t 0 -b 200M" + stallTimeoutFor(c.reason)
			sender := sendTo(t, relayTo(t, address, c.serve), flags)
			checkIncomplete(sender, c.reason)
			checkIncomplete(receiver, c.reason)
		})
	}
}

func TestAKilledOrFrozenPeerIsIncomplete(t *testing.T) {
	t.Parallel()
	for signal, reason := range map[syscall.Signal]string{syscall.SIGKILL: "lost", syscall.SIGSTOP: "stalled"} {
		for victim, way := range []string{"", "", "-R", "-R"} {
			t.Run(signal.String()+way, func(t *testing.T) {
				t.Parallel()
				receiver, address := receiveOnce(t)
				flags := "-t 0 -b 200M -i 0.05 " + way + stallTimeoutFor(reason)
				ends := []*process{sendTo(t, address, flags), receiver}
				await[*event.Interval](receiver)
				_ = ends[victim%2].Process.Signal(signal)
				checkIncomplete(ends[1-victim%2], reason)
			})
		}
	}
}

func TestASignalDrains(t *testing.T) {
	t.Parallel()
	for victim, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
		receiver, address := receiveOnce(t)
		log := filepath.Join(t.TempDir(), "log")
		ends := []*process{sendTo(t, address, "-t 0 -i 0.05 --bidir -P 2 --shape all --log "+log), receiver}
		until(t, "bytes verified both ways", func() bool {
			var both [2]bool
			for _, interval := range events[*event.Interval](ends[0]) {
				for i, pair := range interval.Pairs {
					both[i] = both[i] || pair.BytesVerified > 0
				}
			}
			return both[0] && both[1]
		})
		_ = ends[victim%2].Process.Signal(signal)
		agree(ends[0], receiver, 0)
		if logged, _ := os.ReadFile(log); string(logged) != ends[0].stdout.String() {
			t.Errorf("the log is not the output: %s", logged)
		}
	}
}

func TestAReceiverUnderNohupOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	receiver := command(t, "receive", "--once", "--json", "--listen", "127.0.0.1:0")
	nohup := exec.CommandContext(t.Context(), "nohup", receiver.Args...)
	receiver.Path, receiver.Args = nohup.Path, nohup.Args
	address := await[*event.Listening](receiver.start()).Address
	_ = receiver.Process.Signal(syscall.SIGHUP)
	agree(sendTo(t, address, "-n 1M"), receiver, 0)
}

func TestARunThatVerifiedNothingIsNotIntact(t *testing.T) {
	t.Parallel()
	checkIncomplete(smokeWith(t, "--bidir -P 1 -n 1"), "no bytes were verified")
}

func TestAnEarlierRunDoesNotVouchForACutOffStream(t *testing.T) {
	t.Parallel()
	receiver := start(t, "receive", "--listen", "127.0.0.1:0", "--dump", "-")
	awaitText := func(in *transcript, pattern string) string {
		wanted := regexp.MustCompile(pattern)
		until(t, pattern, func() bool { return wanted.MatchString(in.String()) })
		return wanted.FindStringSubmatch(in.String())[1]
	}
	address := awaitText(&receiver.stderr, `listening on (\S+)\n`)
	sendTo(t, address, "-n 1M").exits(0)
	pipe(t, awaitText(&receiver.stdout, `(?s)(.*"summary".*\n)`), "diff").exits(0)
	sendTo(t, address, "-t 0 -b 1M")
	pipe(t, awaitText(&receiver.stdout, `(?s)(.*"summary".*"start".*\n)`), "diff").exits(3)
}

func TestReconnectListsTheGap(t *testing.T) {
	t.Parallel()
	first, firstAddress := listen(t, "receive")
	second, secondAddress := listen(t, "receive")
	via, _ := newRelay(t, func(number int) string { return []string{firstAddress, secondAddress}[min(1, number/3)] },
		hop.pass)
	sender := sendTo(t, via, "-P 2 -t 0 -b 50M -i 0.05 --reconnect")
	await[*event.Interval](first)
	_ = first.Process.Kill()
	await[*event.Interval](second)
	_ = sender.Process.Signal(syscall.SIGINT)
	checkIncomplete(sender, "lost")
	s, later := await[*event.Summary](sender), await[*event.Summary](second)
	if len(s.Gaps) != 1 || !s.Gaps[0].To.After(s.Gaps[0].From) || s.BytesVerified < later.BytesVerified ||
		later.Run != s.Run ||
		len(events[*event.Start](sender)) != 1 {
		t.Error(sender)
	}
}

func TestAFailingHostGetsAClearMessage(t *testing.T) {
	t.Parallel()
	limited := command(t, "smoke", "-P", "100")
	limited.Path, _ = exec.LookPath("sh")
	limited.Args = append([]string{"sh", "-c", `ulimit -n 64 && exec "$0" "$@"`}, limited.Args...)
	limited.start().exits(2).says("file descriptors", "ulimit -n")

	if _, err := os.Stat("/dev/full"); err == nil {
		smokeWith(t, "-n 1M --log /dev/full").exits(2).says("cannot write to the log", "no space")
	}
}

func TestBytesDroppedFromEveryHandshakeEndARunSoon(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	var tries atomic.Int64
	front := relayTo(t, address, func(h hop) {
		tries.Add(1)
		h.carry(after(20, func(to, from *net.TCPConn) error {
			_, _ = io.CopyN(io.Discard, from, 8)
			return faithfully(to, from)
		}), faithfully)
	})
	sendTo(t, front, "--stall-timeout 1s --connect-timeout 4s").exits(2)
	if tries.Load() > 4 {
		t.Errorf("it was dialled %d times", tries.Load())
	}
}
