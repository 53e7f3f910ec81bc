package e2e

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// losePeers strikes at any moment from the handshake to after the last byte.
func (s *soak) losePeers(t *testing.T) {
	each(t, *soakLosses, 6, func(t *testing.T, number int, random *rand.Rand) {
		flags := fmt.Sprintf("--name loss-%d -P 4 -t 0.3 --stall-timeout 1 --connect-timeout 1", number)
		flags += fmt.Sprint(" --shape ", pick(random, append(settings.Shapes(), settings.AllShapes)...))
		flags += fmt.Sprint(" --write ", pick(random, usableWriteModes()...))
		flags += " " + pick(random, "", "-R", "--bidir", "--mirror")
		moment := time.Duration(random.Int64N(int64(400 * time.Millisecond)))
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[number%2]
		switch number % 6 {
		case 0, 1:
			s.loseDialler(t, flags, moment, signal)
		case 2, 3:
			s.loseReceiver(t, flags, moment, signal)
		default:
			struck := random.IntN(5)
			checkNoAlarm(s.send(t, relayTo(t, s.address, func(h hop) {
				if h.number == struck || number%2 == 0 {
					defer time.AfterFunc(moment, h.reset).Stop()
				}
				h.pass()
			}), flags))
		}
	})
	counts := map[event.Verdict]int{}
	for name, verdict := range s.verdictsOnceIdle(t) {
		counts[verdict]++
		if verdict == event.Corrupt {
			t.Errorf("a false alarm at the receiver in %s", name)
		}
	}
	t.Logf("%d runs lost a peer; the shared receiver's verdicts: %v", *soakLosses, counts)
}

func (s *soak) loseDialler(t *testing.T, flags string, moment time.Duration, signal syscall.Signal) {
	t.Helper()
	p := s.send(t, s.address, flags)
	time.Sleep(moment)
	_ = p.Process.Signal(signal)
	if signal == syscall.SIGSTOP {
		time.Sleep(1500 * time.Millisecond)
		_ = p.Process.Signal(syscall.SIGCONT)
		checkNoAlarm(p)
	}
}

func (s *soak) loseReceiver(t *testing.T, flags string, moment time.Duration, signal syscall.Signal) {
	t.Helper()
	receiver, address := listen(t, "receive")
	p := s.send(t, address, flags)
	time.Sleep(moment)
	_ = receiver.Process.Signal(signal)
	checkNoAlarm(p)
	if signal == syscall.SIGSTOP {
		_, _ = receiver.Process.Signal(syscall.SIGCONT), receiver.Process.Signal(syscall.SIGTERM)
		checkNoAlarm(receiver)
	}
}

func checkNoAlarm(p *process) {
	p.t.Helper()
	<-p.exited
	if code := p.ProcessState.ExitCode(); code == 2 || code == 3 {
		p.exits(code)
	} else {
		p.exits(0)
	}
}
