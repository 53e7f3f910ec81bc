//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
)

func TestMeshGoesOnWithoutNodesThatTakeNoPart(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 2)
	_, stranger := listen(t, "receive", "--token-file", writeFile(t, "token", []byte("another")))
	_, capped := listen(t, "receive", "--max-rate", "1M")
	_, once := listen(t, "receive", "--once")
	dead := relayTo(t, addresses[0], hop.reset)
	for absent, why := range map[string]string{
		stranger: "wrong token", capped: "--max-rate is 1M", once: "--once", dead: dead,
	} {
		s := meshMatrix(meshOf(t, append([]string{absent}, addresses...), "-n 10K").exits(3), "-??", "?-.", "?.-")
		if len(s.Suspects) != 0 || !strings.Contains(s.Pairs[0].Reason, why) {
			t.Errorf("want no suspect and %q: %+v", why, s)
		}
	}
	meshMatrix(meshOf(t, []string{addresses[0], stranger}, "--repeat 1000000").exits(3), "-?", "?-")
	meshOf(t, []string{stranger, once}, "").exits(2).says("no node can take part", "wrong token")
}

func TestMeshCreditsNoPairToAnAddressThatLeadsElsewhere(t *testing.T) {
	t.Parallel()
	receivers, addresses := meshReceivers(t, 3)
	// The coordinator's connection is the first.
	front, _ := newRelay(t, func(number int) string { return addresses[1+min(number, 1)] }, hop.pass)
	p := meshOf(t, []string{addresses[0], front}, "-n 10K").exits(3)
	meshMatrix(p.says("is not the receiver that the coordinator reached"), "-?", ".-")
	if len(events[*event.Start](receivers[2])) != 0 {
		t.Errorf("data went to the wrong receiver: %v", receivers[2])
	}
}

func TestMeshOutlivesANode(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			receivers, addresses := meshReceivers(t, 3)
			p := meshOf(t, addresses, "-t 1 -b 1M --repeat 3 --stall-timeout 5")
			await[*event.Start](receivers[0])
			_ = receivers[0].Process.Signal(signal)
			if s := meshMatrix(p.exits(3), "-??", "?-.", "?.-"); len(s.Suspects) != 0 {
				t.Errorf("%v", p)
			}
		})
	}
}

// endlessMesh returns once each node sends, in a first round that would take an hour.
func endlessMesh(t *testing.T) (coordinator *process, receivers []*process) {
	t.Helper()
	receivers, addresses := meshReceivers(t, 3)
	coordinator = meshOf(t, addresses, "-t 1h -b 1M -i 0.1 --stall-timeout 5")
	for _, p := range receivers {
		for !meshSends(p) {
			select {
			case <-coordinator.exited:
				t.Fatalf("%v", coordinator)
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
	return coordinator, receivers
}

func meshSends(p *process) bool {
	for _, interval := range events[*event.Interval](p) {
		if interval.Role == event.Dialer && interval.BytesVerified > 0 {
			return true
		}
	}
	return false
}

func TestMeshDrainsAtASignal(t *testing.T) {
	t.Parallel()
	p, _ := endlessMesh(t)
	_ = p.Process.Signal(syscall.SIGINT)
	meshMatrix(p.exits(3).says("stopped before this pair was tested"), "-.?", "?-.", ".?-")
}

func TestReceiversStopWhenTheirCoordinatorIsGone(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p, receivers := endlessMesh(t)
			_ = p.Process.Signal(signal)
			for _, receiver := range receivers {
				if s := await[*event.Summary](receiver); s.Verdict != event.Intact {
					t.Errorf("%v", receiver)
				}
			}
		})
	}
}
