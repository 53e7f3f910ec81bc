package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/settings"
)

// sendTo starts a test with JSON output; flags are split at spaces.
func sendTo(t *testing.T, address, flags string) *process {
	t.Helper()
	return start(t, append([]string{"send", address, "--json", "--name", "near"}, strings.Fields(flags)...)...)
}

func receiveOnce(t *testing.T, flags ...string) (*process, string) {
	t.Helper()
	return listen(t, append([]string{"receive", "--once", "--name", "far"}, flags...)...)
}

func smokeWith(t *testing.T, flags string) *process {
	t.Helper()
	return start(t, append([]string{"smoke", "--json"}, strings.Fields(flags)...)...)
}

// agree checks both ends' exit codes and counts, and returns the dialler's summary.
func agree(sender, receiver *process, code int) *event.Summary {
	sender.t.Helper()
	ours, theirs := await[*event.Summary](sender.exits(code)), await[*event.Summary](receiver.exits(code))
	counts := func(s *event.Summary) string {
		return fmt.Sprint(s.Run, s.Verdict, s.BytesSent, s.BytesVerified, s.WireBytes, s.Mismatches, s.Seconds,
			len(s.Pairs))
	}
	if counts(ours) != counts(theirs) {
		sender.t.Errorf("the ends disagree: %s and %s", counts(ours), counts(theirs))
	}
	return ours
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func usableWriteModes() []settings.WriteMode {
	return slices.DeleteFunc(settings.WriteModes(), func(m settings.WriteMode) bool {
		return m.LendsPages() && runtime.GOOS != "linux"
	})
}

func TestSendVerifiesExactlyWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	for flags, senders := range map[string][]string{
		"": {"near"}, "-R -l 999": {"far"},
		"--bidir --mirror --checksum xxh3": {"near", "far"}, "-P 200 -w 64K -4": {"near"},
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			receiver, address := receiveOnce(t, "--label", "zone=b")
			sender := sendTo(t, address, "-n 5000003 "+flags)
			s, verified := agree(sender, receiver, 0), int64(0)
			for _, interval := range events[*event.Interval](sender) {
				verified += interval.BytesVerified
			}
			if s.BytesSent != 5000003 || s.BytesVerified != s.BytesSent || verified != s.BytesSent ||
				s.WireBytes <= s.BytesSent {
				t.Errorf("intervals add up to %d in %v", verified, sender)
			}
			if len(s.Pairs) != len(senders) || len(s.Suspects) != 0 || s.Hosts[1].Labels["zone"] != "b" {
				t.Fatal(sender)
			}
			for i, name := range senders {
				if s.Pairs[i].Sender.Name != name || s.Pairs[i].Verdict != event.Intact {
					t.Errorf("pair %d is %+v", i, s.Pairs[i])
				}
			}
			if _, err := os.Stat(filepath.Join(sender.Dir, "wireproof-dumps")); err == nil {
				t.Error("a clean run made a dump directory")
			}
		})
	}
}

// TestEveryKindOfTraffic covers each pattern, shape and write mode under each
// of four sets of flags; scripts/soak covers their whole product.
func TestEveryKindOfTraffic(t *testing.T) {
	t.Parallel()
	patterns, shapes, modes := payload.Patterns(), append(settings.Shapes(), settings.AllShapes), usableWriteModes()
	for round, extra := range []string{"", "--mirror", "-R", "--bidir --mirror"} {
		for i, pattern := range patterns {
			flags := fmt.Sprintf("--pattern %s --shape %s --write %s %s",
				pattern, shapes[(i+round)%len(shapes)], modes[(i+2*round)%len(modes)], extra)
			t.Run(flags, func(t *testing.T) {
				t.Parallel()
				checkCleanAndDamaged(t, flags)
			})
		}
	}
}

func checkCleanAndDamaged(t *testing.T, flags string) {
	t.Helper()
	flags += " -P 2 -n 600K -l 70K --max-dumps 1"
	if s := await[*event.Summary](smokeWith(t, flags).exits(0)); s.BytesVerified != 600<<10 {
		t.Errorf("%s verified %d bytes", flags, s.BytesVerified)
	}
	m := await[*event.Mismatch](smokeWith(t, flags+" --inject bitflip").exits(1))
	if len(m.Findings) != 1 || m.Findings[0].Kind != event.Bitflip || m.Original == event.BasisUnconfirmed {
		t.Errorf("%s found %+v", flags, m)
	}
}

func TestChurnUsesNewPortsFromCportUpward(t *testing.T) {
	t.Parallel()
	receiver, address := receiveOnce(t)
	ports := make(chan uint16, 1000)
	via := relayTo(t, address, func(h hop) {
		if h.number > 0 {
			ports <- netip.MustParseAddrPort(h.dialler.RemoteAddr().String()).Port()
		}
		h.pass()
	})
	// Above the ports that triage picks, and below those of fleet's tests and those that systems hand out.
	first := 30500 + os.Getpid()%1000
	s := agree(sendTo(t, via, fmt.Sprintf("-P 2 -n 8M --shape churn -B 127.0.0.1 --cport %d", first)), receiver, 0)
	seen := map[uint16]bool{}
	for range s.Connections {
		port := <-ports
		if seen[port] || int(port) < first || int(port) > first+100 {
			t.Errorf("port %d", port)
		}
		seen[port] = true
	}
	if len(seen) < 8 || !seen[uint16(first)] {
		t.Errorf("ports %v", seen)
	}
}

func TestASlowRunIsNoStall(t *testing.T) {
	t.Parallel()
	// Each of the 64 connections waits longer than the timeout for its turn.
	s := await[*event.Summary](smokeWith(t, "-b 200k -P 64 -t 3 --stall-timeout 2").exits(0))
	if most := int64(s.Seconds*200e3/8) + 2048; s.BytesVerified > most {
		t.Errorf("%d bytes in %v s is over the rate", s.BytesVerified, s.Seconds)
	}
}

func TestSendToNoReceiver(t *testing.T) {
	t.Parallel()
	closed, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(ownHost())})
	if err != nil {
		t.Fatal(err)
	}
	// A listener that never accepts still completes connections.
	sendTo(t, closed.Addr().String(), "--connect-timeout 0.2").exits(2).says("no answer")
	_ = closed.Close()
	sendTo(t, closed.Addr().String(), "--connect-timeout 0.3").exits(2).
		says("refused the connection", "wireproof receive")
}

func TestATokenFileAsUsersSaveIt(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	saved := writeFile(t, "token", []byte("\ufeff"+token+"\r\n\r\n"))
	sendTo(t, address, "-n 1M --token-file "+saved).exits(0)
}

func TestALoadBalancerIsRefused(t *testing.T) {
	t.Parallel()
	_, first := listen(t, "receive")
	_, second := listen(t, "receive")
	via, _ := newRelay(t, func(number int) string { return []string{first, second}[number%2] }, hop.pass)
	sendTo(t, via, "-t 30").exits(2).says("load balancer")
	sendTo(t, first, "-n 1M").exits(0)
}

func TestAProxyWithoutHalfCloseIsNoLoss(t *testing.T) {
	t.Parallel()
	closingBoth := func(to, from *net.TCPConn) error {
		_ = faithfully(to, from)
		_, _ = to.Close(), from.Close()
		return nil
	}
	for _, flags := range []string{"-n 9M", "-n 9M --bidir --shape churn"} {
		receiver, address := receiveOnce(t)
		agree(sendTo(t, relayTo(t, address, func(h hop) { h.carry(closingBoth, closingBoth) }), flags), receiver, 0)
	}
}

func TestStrangersUseUpNothing(t *testing.T) {
	t.Parallel()
	receiver, address := receiveOnce(t)
	for i := range 1000 {
		stranger, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = stranger.Close() })
		switch i % 4 {
		case 0:
			_ = stranger.Close()
		case 1:
			fmt.Fprintf(stranger, "GET /healthz HTTP/1.1\r\nHost: %s\r\nUser-Agent: a health check\r\n\r\n", address)
		case 2:
			fmt.Fprint(stranger, "\x16\x03")
		}
	}
	agree(sendTo(t, address, "-n 1M"), receiver, 0)
	if notices := events[*event.Notice](receiver); len(notices) > 0 {
		t.Errorf("strangers are in the log: %v", notices[0].Message)
	}
}

func TestOneReceiverServesSeveralAtOnce(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	endless := sendTo(t, address, "-t 0 -b 10M")
	await[*event.Start](endless)
	for _, p := range []*process{sendTo(t, address, "-n 9M"), sendTo(t, address, "-n 9M -R")} {
		p.exits(0)
	}
	_ = endless.Process.Kill()
	sendTo(t, address, "-n 1M").exits(0)
}
