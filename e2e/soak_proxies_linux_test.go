package e2e

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"wireproof/internal/event"
	"wireproof/run/inject"
)

// TestSoakThroughProxies runs the soak's faults and losses over tls://, http:// and https://.
func TestSoakThroughProxies(t *testing.T) {
	t.Parallel()
	t.Run("tls", func(t *testing.T) {
		t.Parallel()
		s := startSoak(t)
		s.send = func(t *testing.T, address, flags string) *process {
			t.Helper()
			return sendTo(t, "tls://"+newTerminator(t, address, ""), flags+" --insecure --write write")
		}
		t.Run("faults", s.injectFaults)
		t.Run("records", s.damageRecords)
		t.Run("losses", s.losePeers)
	})
	t.Run("http", func(t *testing.T) {
		t.Parallel()
		s := startSoak(t)
		s.send = sendThroughHTTP
		t.Run("faults", s.injectHTTPFaults)
		t.Run("losses", s.losePeers)
	})
}

// sendThroughHTTP takes any protocol, or no proxy at all, so that resets reach the dialler too.
func sendThroughHTTP(t *testing.T, address, flags string) *process {
	t.Helper()
	url, more := "http://"+address, ""
	if way := int(crc32.ChecksumIEEE([]byte(flags)) % 5); way < len(httpProtocols) {
		url, more = newHTTPProxy(t, httpProtocols[way], inTurn(t, address))
	}
	return sendTo(t, url, flags+more+" --write write")
}

// injectHTTPFaults is injectFaults for a proxy, which damages bodies and not streams.
func (s *soak) injectHTTPFaults(t *testing.T) {
	trials := make([]*trial, *soakFaults)
	each(t, len(trials), 12, func(t *testing.T, number int, random *rand.Rand) {
		c := newTrial(number, random)
		c.flags += " --write write --stall-timeout 30 --connect-timeout 30"
		// A body is known by its first bytes here, and a bit of a compressed one may mean nothing.
		c.flags += " --requests plain,chunked"
		if c.connection == 0 || c.place == "handshake" {
			// Here a fault may leave nothing to do but wait.
			c.flags += " --stall-timeout 2 --connect-timeout 4"
		}
		p := repeatIfPaused(func() *process { return c.runOverHTTP(t, s.address, random) })
		code := p.ProcessState.ExitCode()
		p.exits(max(0, code))
		if code != 2 {
			c.dialler = await[*event.Summary](p).Verdict
		}
		trials[number] = c
	})
	s.check(t, slices.DeleteFunc(trials, func(c *trial) bool { return c == nil }))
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
	stream := inject.NewWriter(plan, &changed)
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
	c.faults.Store(0)
	var passed atomic.Int64
	var cut atomic.Bool
	struck, name := 1+random.Int64N(2), map[bool]string{false: "Wireproof-Request", true: "Wireproof-Answer"}[c.reverse]
	strike := func(m *httpMessage) {
		switch {
		case len(m.body) == 0 || m.hasFrames() == (c.place == "control"):
			return
		case passed.Add(1) != struck:
			if m.hasFrames() && cut.Load() {
				// A truncation is believed only if it recurs.
				m.body = m.body[:len(m.body)-1]
			}
			return
		case c.place != "handshake":
			whole := m.body
			m.body = c.damage(whole)
			cut.Store(len(m.body) < len(whole) && bytes.HasPrefix(whole, m.body))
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
		flags := fmt.Sprintf("--name record-%d --insecure -P 1 -n 1M --shape saturate -R=%v",
			number, direction == event.Reverse)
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
