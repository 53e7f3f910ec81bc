package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/run/inject"
)

// trial is one run with one fault.
type trial struct {
	name, flags, place string
	plan               inject.Plan
	connection         int
	// reverse says that the dialler reads the damaged bytes.
	reverse bool
	faults  atomic.Int64
	dialler event.Verdict
}

const (
	trialFrames = 5
	trialLength = 8 << 10
)

func newTrial(number int, random *rand.Rand) *trial {
	kinds, patterns := event.DamageKinds(), payload.Patterns()
	c := &trial{name: fmt.Sprint("fault-", number), connection: 1 + random.IntN(2), reverse: random.IntN(2) == 0}
	c.plan = inject.Plan{Kind: kinds[number%len(kinds)], Seed: random.Uint64()}
	if c.plan.Kind != event.Truncated && c.plan.Kind != event.Bitflip {
		c.plan.Length = 1 + random.Int64N(1<<random.IntN(15))
	}
	format := wire.Format{Mirror: random.IntN(3) == 0, Length: trialLength}
	c.flags = fmt.Sprintf(
		"--name %s -P 2 -l %d -n %d --pattern %s --mirror=%v -R=%v --checksum %s --write %s --on-mismatch %s", c.name,
		trialLength, 2*trialFrames*trialLength, patterns[number/len(kinds)%len(patterns)], format.Mirror, c.reverse,
		pick(random, "xxh64", "xxh3"), pick(random, usableWriteModes()...), pick(random, "continue", "retry"))
	c.flags += " --shape saturate"
	frame, trailer := format.MarkOf(random.Uint64N(trialFrames)).Offset, format.MarkOf(trialFrames).Offset
	var offset int64
	c.place = pick(random, "payload", "payload", "header", "checksum", "trailer", "last byte", "control", "handshake")
	switch c.place {
	case "payload":
		offset = frame + wire.HeaderSize + random.Int64N(int64(trialLength*format.Copies()))
	case "header":
		offset = frame + random.Int64N(wire.HeaderSize)
	case "checksum":
		offset = frame + wire.PayloadSumAt + random.Int64N(2*wire.SumSize)
	case "trailer":
		offset = trailer + random.Int64N(wire.HeaderSize)
	case "last byte":
		offset = trailer + wire.HeaderSize - 1
	case "control":
		c.connection, offset = 0, random.Int64N(4000)
	default:
		c.connection, offset = random.IntN(3), random.Int64N(400)
	}
	c.plan.Offset = &offset
	return c
}

// damaging applies the trial's fault to the rest of a stream.
func (c *trial) damaging(to, from *net.TCPConn) error {
	stream, buffer := inject.NewWriter(c.plan, to), make([]byte, 32<<10)
	defer func() { c.faults.Add(stream.Faults()) }()
	for {
		_ = from.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		n, err := from.Read(buffer)
		_, _ = stream.Write(buffer[:n])
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = stream.Flush()
		case errors.Is(err, io.EOF):
			return stream.Close()
		case err != nil:
			return err
		}
	}
}

func (c *trial) run(t *testing.T, s *soak) {
	t.Helper()
	ways := [2]copier{c.damaging, faithfully}
	if c.place != "handshake" {
		ways[0] = fromFirstFrame(c.damaging)
	}
	if c.reverse {
		ways[0], ways[1] = ways[1], ways[0]
	}
	timeout := " --stall-timeout 30 --connect-timeout 30"
	if c.connection == 0 || c.place == "handshake" {
		// Here a fault may leave nothing to do but wait.
		timeout = " --stall-timeout 2 --connect-timeout 4"
	}
	p := repeatIfPaused(func() *process {
		via, stop := newRelay(t, func(int) string { return s.address }, func(h hop) {
			// A lost tail is damage only if it is lost again when the stream is repeated.
			repeat := h.number > 2 && c.inData() && (c.plan.Kind == event.Truncated || c.plan.Kind == event.Dropped)
			if repeat || h.number == c.connection {
				h.carry(ways[0], ways[1])
			} else {
				h.pass()
			}
		})
		defer stop()
		p := s.send(t, via, c.flags+timeout)
		<-p.exited
		return p
	})
	code := p.ProcessState.ExitCode()
	p.exits(max(0, code))
	if code != 2 {
		c.dialler = await[*event.Summary](p).Verdict
	}
}

func (s *soak) injectFaults(t *testing.T) {
	var (
		mu      sync.Mutex
		trials  []*trial
		numbers atomic.Int64
	)
	each(t, *soakFaults, 24, func(t *testing.T, _ int, random *rand.Rand) {
		// A fault that changes no byte, such as zeroed zeros, does not count.
		for tries, changed := 0, false; !changed && tries < 20; tries++ {
			c := newTrial(int(numbers.Add(1)), random)
			c.run(t, s)
			changed = c.faults.Load() > 0
			mu.Lock()
			trials = append(trials, c)
			mu.Unlock()
		}
	})
	s.check(t, trials)
}

func (s *soak) check(t *testing.T, trials []*trial) {
	t.Helper()
	verdicts, counts := s.verdictsOnceIdle(t), map[string]int{}
	for _, c := range trials {
		reader, other := verdicts[c.name], c.dialler
		if c.reverse {
			reader, other = other, reader
		}
		if problem := c.check(reader, other); problem != "" {
			t.Errorf("%s (%q, and %q at the other end): %s at %d of connection %d, %+v, %s",
				problem, reader, other, c.place, *c.plan.Offset, c.connection, c.plan, c.flags)
		}
		if c.faults.Load() > 0 {
			counts[fmt.Sprint(c.place, " ", cmp.Or(reader, "refused"))]++
			counts["all"]++
		}
	}
	inHandshakes := counts["handshake corrupt"] + counts["handshake incomplete"] + counts["handshake refused"]
	if t.Name() == "TestSoak/faults" && counts["all"] >= 300 && inHandshakes == 0 {
		t.Error("no fault changed a handshake, so none was tested")
	}
	t.Logf("faults, by place and verdict of the end that read them: %v", counts)
}

func (c *trial) inData() bool { return c.connection > 0 && c.place != "handshake" }

func (c *trial) check(reader, other event.Verdict) string {
	switch changed := c.faults.Load() > 0; {
	case !changed && (reader == event.Corrupt || other == event.Corrupt):
		return "a false alarm"
	case changed && reader == event.Intact:
		return "a missed fault"
	case changed && c.inData() && (reader != event.Corrupt || other != event.Corrupt):
		return "damage to data that is not corrupt at both ends"
	}
	return ""
}
