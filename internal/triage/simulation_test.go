package triage

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/run"
	"wireproof/internal/settings"
)

const (
	gigabit = 1e9
	// One connection is slower than many, as on a real path.
	connectionSpeed, pathSpeed, smallWriteSpeed = 2 * gigabit, 10 * gigabit, gigabit
)

// traffic is what a simulated fault can depend on.
type traffic struct {
	settings.Test
	rate float64
	port int
}

// path simulates a receiver behind a faulty path, on synctest's clock.
type path struct {
	// trigger says whether a connection is open to damage; nil is always.
	trigger func(traffic) bool
	// gap is the mean number of such bytes between faults.
	gap float64
	// active says whether the fault is there at some age; nil is always.
	active func(age time.Duration) bool
	// bursts damages every connection at once.
	bursts bool
	// closes is the chance that a connection loses its tail.
	closes float64
	refuse func(settings.Test) error

	random *rand.Rand
	born   time.Time
	ran    []settings.Test
	total  int64
}

func speedOf(test settings.Test) float64 {
	rate := min(pathSpeed, connectionSpeed*float64(test.Lanes()))
	if test.WriteSize > 0 {
		rate = smallWriteSpeed
	}
	if test.Bitrate > 0 {
		rate = min(rate, float64(test.Bitrate))
	}
	return rate
}

func (p *path) openPorts(test settings.Test) (open []int) {
	for lane := range test.Lanes() {
		port := test.ClientPort + lane
		if test.ClientPort == 0 {
			port = 32768 + p.random.IntN(28000)
		}
		if p.trigger == nil || p.trigger(traffic{test, speedOf(test), port}) {
			open = append(open, port)
		}
	}
	return open
}

// carry returns how long a test runs, and the ports that it ends with damage on.
func (p *path) carry(test settings.Test) (length float64, damaged []int) {
	length, bytesPerSecond := math.Inf(1), speedOf(test)/8
	if test.Limit() > 0 {
		length = test.Limit().Seconds()
	}
	if test.Bytes > 0 {
		length = min(length, float64(test.Bytes)/bytesPerSecond)
	}
	open := p.openPorts(test)
	if p.closes > 0 {
		return length, slices.DeleteFunc(open, func(int) bool { return p.random.Float64() > p.closes })
	}
	wait := p.gap / bytesPerSecond * float64(test.Lanes()) / float64(len(open))
	for at := wait * p.random.ExpFloat64(); at < length; at += wait * p.random.ExpFloat64() {
		switch {
		case p.active != nil && !p.active(time.Since(p.born)+seconds(at)):
		case p.bursts:
			return at, open
		default:
			return at, []int{open[p.random.IntN(len(open))]}
		}
	}
	return length, nil
}

func (p *path) dial(ctx context.Context, end run.End, job run.Job) (*event.Summary, error) {
	test := job.Test
	time.Sleep(time.Millisecond)
	if err := test.Validate(); err != nil {
		return nil, err
	} else if p.refuse != nil && p.refuse(test) != nil {
		return nil, p.refuse(test)
	}
	p.ran = append(p.ran, test)
	end.Events.Emit(&event.Start{})
	began := time.Now()
	length, damaged := p.carry(test)
	select {
	case <-time.After(seconds(length)):
	case <-ctx.Done():
		length, damaged = time.Since(began).Seconds(), nil
	}
	bytes := int64(math.Ceil(length * speedOf(test) / 8))
	s := &event.Summary{
		Verdict: event.Intact, BytesSent: bytes, BytesVerified: bytes, WireBytes: bytes, Seconds: length,
		Connections: int64(test.Lanes()), Mismatches: int64(len(damaged)), Dumps: int64(min(len(damaged), test.MaxDumps)),
	}
	for _, port := range damaged {
		m := &event.Mismatch{Connection: 1, StreamOffset: bytes / s.Connections}
		if m.Findings = []event.Finding{{Kind: event.Bitflip}}; p.closes > 0 {
			m.Findings[0].Kind = event.Truncated
		}
		end.Events.Emit(m)
		s.Verdict, s.Flows = event.Corrupt, append(s.Flows, event.Flow{Connection: 1, SourcePort: port})
	}
	p.total += s.Mismatches
	return s, nil
}

// verdict is all that a simulated triage told.
type verdict struct {
	*event.Triage
	summary *event.Summary
	path    *path
	listed  int
	took    time.Duration
}

func (v verdict) overlay(name string) event.Overlay {
	if i := slices.IndexFunc(v.Overlays, func(o event.Overlay) bool { return o.Name == name }); i >= 0 {
		return v.Overlays[i]
	}
	return event.Overlay{}
}

func (v verdict) cleared() (names []string) {
	for _, overlay := range v.Overlays {
		if overlay.Outcome == event.Clears {
			names = append(names, overlay.Name)
		}
	}
	return names
}

func simulate(t *testing.T, p path, seed uint64, changes ...func(*Config)) (v verdict) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p.random, p.born, v.path = rand.New(rand.NewPCG(seed, 1)), time.Now(), &p
		config := Config{Job: run.Job{Address: "vm2", Test: settings.Default().Lasting(UsualTime)}, Budget: time.Hour, Dial: p.dial}
		for _, change := range changes {
			change(&config)
		}
		end := run.End{Events: event.SinkFunc(func(e event.Event) {
			switch e := e.(type) {
			case *event.Triage:
				v.Triage = e
			case *event.Mismatch:
				v.listed++
			}
		})}
		var err error
		if v.summary, err = Run(t.Context(), end, config); err != nil || v.Triage == nil {
			t.Fatal(errors.Join(errors.New("no result"), err))
		}
		v.took = time.Since(p.born)
	})
	return v
}
