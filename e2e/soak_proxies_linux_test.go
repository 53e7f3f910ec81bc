package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/fault"
	"wireproof/internal/settings"
)

// TestSoakThroughProxies has the soak's trials on http://, https:// and tls://, at half of its sizes.
func TestSoakThroughProxies(t *testing.T) {
	s := startSoak(t)
	t.Run("http-faults", func(t *testing.T) { s.tryFaults(t, (*trial).runOverHTTP) })
	t.Run("tls-faults", func(t *testing.T) { s.tryFaults(t, (*trial).runOverTLS) })
	t.Run("records", s.damageRecords)
	t.Run("losses", s.loseProxiedPeers)
}

func (s *soak) tryFaults(t *testing.T, run func(c *trial, t *testing.T, address string, random *rand.Rand) *process) {
	trials := make([]*trial, *soakFaults/2)
	each(t, len(trials), 12, func(t *testing.T, number int, random *rand.Rand) {
		c := newTrial(number, random)
		c.flags += " --write write --stall-timeout 30"
		if c.connection == 0 || c.place == "handshake" {
			// Here a fault may leave nothing to do but wait.
			c.flags += " --stall-timeout 2 --connect-timeout 4"
		}
		p := run(c, t, s.address, random)
		code := p.ProcessState.ExitCode()
		if p.exits(max(0, code)); code != 2 {
			c.dialler = await[*event.Summary](p).Verdict
		}
		trials[number] = c
	})
	verdicts, counts := s.verdictsOnceIdle(t), map[string]int{}
	for _, c := range trials {
		if c == nil {
			continue
		}
		reader, other := verdicts[c.name], c.dialler
		if c.reverse {
			reader, other = other, reader
		}
		if problem := c.judge(reader, other); problem != "" {
			t.Errorf("%s (%q, and %q at the other end): %s at %d of connection %d, %+v, %s",
				problem, reader, other, c.place, *c.plan.Offset, c.connection, c.plan, c.flags)
		}
		if c.faults.Load() > 0 {
			counts[fmt.Sprint(c.place, " ", cmp.Or(reader, "refused"))]++
			counts["all"]++
		}
	}
	t.Logf("faults, by place and verdict of the end that read them: %v", counts)
}

// damage applies the trial's fault to one body. The offset counts from the end if it is in the trailer.
func (c *trial) damage(body []byte) []byte {
	plan, length := c.plan, int64(len(body))
	switch c.place {
	case "trailer":
		plan.Offset = new(length - 1 - *plan.Offset%64)
	case "last byte":
		plan.Offset = new(length - 1)
	default:
		plan.Offset = new(*plan.Offset % length)
	}
	var changed bytes.Buffer
	stream := fault.NewStream(plan, &changed)
	_, _ = stream.Write(body)
	_ = stream.Close()
	if !bytes.Equal(changed.Bytes(), body) {
		c.faults.Store(1)
	}
	return changed.Bytes()
}

// runOverHTTP damages a body of frames; for control, a note or a reply; and for handshake, a signed header.
func (c *trial) runOverHTTP(t *testing.T, address string, random *rand.Rand) *process {
	t.Helper()
	var passed atomic.Int64
	struck, name := 1+random.Int64N(2), map[bool]string{false: "Wireproof-Request", true: "Wireproof-Answer"}[c.reverse]
	strike := func(m *httpMessage) {
		if len(m.body) == 0 || m.hasFrames() == (c.place == "control") || passed.Add(1) != struck {
			return
		}
		if c.place != "handshake" {
			m.body = c.damage(m.body)
			return
		}
		// The first characters are not base64's spare bits, and a proxy passes only text on.
		m.header.Set(name, strings.Repeat("A", 4)+m.header.Get(name)[4:])
		c.faults.Store(1)
	}
	url, flags := newHTTPProxy(t, pick(random, httpProtocols...), func(request httpMessage) httpMessage {
		if !c.reverse {
			strike(&request)
		}
		response := request.forward(t, address)
		if c.reverse {
			strike(&response)
		}
		return response
	})
	p := sendTo(t, url, c.flags+flags)
	<-p.exited
	return p
}

// runOverTLS damages the bytes between the terminator and the receiver.
func (c *trial) runOverTLS(t *testing.T, address string, _ *rand.Rand) *process {
	t.Helper()
	ways := [2]copier{c.damaging, faithfully}
	if c.place != "handshake" {
		ways[0] = fromFirstFrame(c.damaging)
	}
	if c.reverse {
		ways[0], ways[1] = ways[1], ways[0]
	}
	via, stop := newRelay(t, func(int) string { return address }, only(c.connection, ways[0], ways[1]))
	p := sendTo(t, "tls://"+newTerminator(t, via, ""), c.flags+" --insecure")
	<-p.exited
	stop()
	return p
}

// damageRecords changes the bytes between the dialler and the TLS server.
func (s *soak) damageRecords(t *testing.T) {
	var count atomic.Int64
	each(t, max(6, *soakFaults/8), 6, func(t *testing.T, number int, random *rand.Rand) {
		scheme, front := "tls://", newTerminator(t, s.address, "")
		if protocol := []string{"", "https", "h2"}[number%3]; protocol != "" {
			url, _ := newHTTPProxy(t, protocol, inTurn(t, s.address))
			scheme, front = "https://", strings.TrimPrefix(url, "https://")
		}
		ways, direction := [2]copier{flippingRecord(random.IntN(16 << 10)), faithfully}, event.Forward
		if number%2 == 1 {
			ways[0], ways[1], direction = ways[1], ways[0], event.Reverse
		}
		flags := fmt.Sprintf("--name record-%d --insecure -P 1 -n 1M -R=%v", number, direction == event.Reverse)
		p := sendTo(t, scheme+relayTo(t, front, only(1, ways[0], ways[1])), flags).exits(1).says("run plain TCP")
		m, summary := await[*event.Mismatch](p), await[*event.Summary](p)
		if m.TLSError != "bad record MAC" || m.Direction != direction || summary.Mismatches != 1 {
			t.Errorf("want one bad record MAC, %s: %v", direction, p)
		}
		count.Add(1)
	})
	for name, verdict := range s.verdictsOnceIdle(t) {
		if strings.HasPrefix(name, "record-") && verdict != event.Corrupt {
			t.Errorf("%s is %s at the receiver", name, verdict)
		}
	}
	t.Logf("%d bad records were corrupt", count.Load())
}

// loseProxiedPeers kills or freezes either end, or resets connections on either side of the proxy.
func (s *soak) loseProxiedPeers(t *testing.T) {
	var mu sync.Mutex
	codes := map[int]int{}
	each(t, 2**soakLosses, 12, func(t *testing.T, number int, random *rand.Rand) {
		flags := fmt.Sprintf("--name loss-%d -P 4 -t 0.4 -b 200M --stall-timeout 1 --connect-timeout 1 --shape %s %s", number,
			pick(random, append(settings.Shapes(), settings.AllShapes)...), pick(random, "", "-R", "--bidir", "--mirror"))
		moment := time.Duration(random.Int64N(int64(400 * time.Millisecond)))
		signal, kind := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[number%2], number%6
		struck, strike := context.WithCancel(t.Context())
		defer strike()
		resetting := func(target string) string {
			return relayTo(t, target, func(h hop) {
				defer context.AfterFunc(struck, h.reset)()
				h.pass()
			})
		}
		var receiver *process
		address := s.address
		if kind == 2 || kind == 3 {
			receiver, address = listen(t, "receive")
		} else if kind == 4 {
			address = resetting(address)
		}
		url, more := "tls://"+newTerminator(t, address, ""), " --insecure"
		if number/6%2 == 0 {
			url, more = newHTTPProxy(t, pick(random, httpProtocols...), inTurn(t, address))
		}
		if scheme, front, _ := strings.Cut(url, "://"); kind == 5 {
			url = scheme + "://" + resetting(front)
		}
		if kind < 2 {
			(&soak{address: url}).loseDialler(t, flags+more, moment, signal)
			return
		}
		p := sendTo(t, url, flags+more)
		if random.IntN(4) > 0 {
			awaitStartOrExit(p)
		}
		time.Sleep(moment)
		strike()
		if receiver != nil {
			_ = receiver.Process.Signal(signal)
		}
		checkNoAlarm(p)
		mu.Lock()
		defer mu.Unlock()
		codes[p.ProcessState.ExitCode()]++
	})
	for name, verdict := range s.verdictsOnceIdle(t) {
		if verdict == event.Corrupt {
			t.Errorf("a false alarm at the receiver in %s", name)
		}
	}
	t.Logf("%d runs lost a peer; the exit codes of diallers that were left alone: %v", 2**soakLosses, codes)
}

// awaitStartOrExit keeps most strikes from all falling in the handshake, on a loaded machine.
func awaitStartOrExit(p *process) {
	for len(events[*event.Start](p)) == 0 {
		select {
		case <-p.exited:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}
