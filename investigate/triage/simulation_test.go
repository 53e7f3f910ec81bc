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

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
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
	// route is drawn at random for each connection, as in a tunnel.
	route int
}

// path simulates a receiver behind a faulty path, on synctest's clock.
type path struct {
	// Triage only runs tests, so the rest of a Runner is left nil.
	fleet.Runner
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
	// control is the chance that a run has damage on its control connection too.
	control float64
	// setup is how long a run takes before it sends.
	setup  time.Duration
	refuse func(settings.Test) error

	random *rand.Rand
	born   time.Time
	ran    []settings.Test
	total  int64
}

func speedOf(test settings.Test) float64 {
	rate := min(pathSpeed, connectionSpeed*float64(test.Connections()))
	if test.WriteSize > 0 {
		rate = smallWriteSpeed
	}
	if test.Bitrate > 0 {
		rate = min(rate, float64(test.Bitrate))
	}
	return rate
}

func (p *path) openPorts(test settings.Test) (open []int) {
	for slot := range test.Connections() {
		port := test.ClientPort + slot
		if test.ClientPort == 0 {
			port = 32768 + p.random.IntN(28000)
		}
		if p.trigger == nil || p.trigger(traffic{test, speedOf(test), port, p.random.IntN(1 << 16)}) {
			open = append(open, port)
		}
	}
	return open
}

// hit is damage to the connection from a port, some seconds into a run.
type hit struct {
	port int
	at   float64
}

// carry returns how long a test runs, and its damage.
func (p *path) carry(test settings.Test) (length float64, hits []hit) {
	length, bytesPerSecond := math.Inf(1), speedOf(test)/8
	if test.Limit() > 0 {
		length = test.Limit().Seconds()
	}
	if test.Bytes > 0 {
		length = min(length, float64(test.Bytes)/bytesPerSecond)
	}
	open := p.openPorts(test)
	if p.closes > 0 {
		for _, port := range open {
			if p.random.Float64() < p.closes {
				hits = append(hits, hit{port, length})
			}
		}
		return length, hits
	}
	wait := p.gap / bytesPerSecond * float64(test.Connections()) / float64(len(open))
	for at := wait * p.random.ExpFloat64(); at < length; at += wait * p.random.ExpFloat64() {
		if p.active != nil && !p.active(time.Since(p.born)+seconds(at)) {
			continue
		}
		struck := open
		if !p.bursts {
			struck = open[p.random.IntN(len(open)):][:1]
		}
		for _, port := range struck {
			hits = append(hits, hit{port, at})
		}
		if test.OnMismatch == settings.Abort {
			return at, hits
		}
	}
	return length, hits
}

func (p *path) Run(ctx context.Context, end run.End, job run.Job) (*event.Summary, error) {
	test := job.Test
	time.Sleep(time.Millisecond + p.setup)
	if p.refuse != nil && p.refuse(test) != nil {
		return nil, p.refuse(test)
	}
	p.ran = append(p.ran, test)
	end.Events.Emit(&event.Start{})
	began := time.Now()
	length, hits := p.carry(test)
	select {
	case <-time.After(seconds(length)):
	case <-ctx.Done():
		length, hits = time.Since(began).Seconds(), nil
	}
	bytes := int64(math.Ceil(length * speedOf(test) / 8))
	s := &event.Summary{
		Verdict:       event.Intact,
		BytesSent:     bytes,
		BytesVerified: bytes,
		WireBytes:     bytes,
		Seconds:       length,
		Connections:   int64(test.Connections()),
		Mismatches:    int64(len(hits)),
		Dumps:         int64(min(len(hits), test.MaxDumps)),
		Hosts:         []event.Host{{Interface: "eth0", Offloads: []event.Offload{{Name: "tso", On: true}}}},
	}
	for _, hit := range hits {
		end.Events.Emit(p.mismatch(int64(hit.at / length * float64(bytes/s.Connections))))
		at := began.Add(seconds(hit.at))
		i := slices.IndexFunc(s.Flows, func(f event.Flow) bool { return f.SourcePort == hit.port })
		if i < 0 {
			i, s.Flows = len(s.Flows), append(s.Flows, event.Flow{Connection: 1, SourcePort: hit.port, First: at})
		}
		s.Verdict, s.Flows[i].Last = event.Corrupt, at
		s.Flows[i].Mismatches++
	}
	if p.control > 0 && p.random.Float64() < p.control {
		end.Events.Emit(&event.Mismatch{})
		s.Verdict, s.Mismatches = event.Corrupt, s.Mismatches+1
	}
	s.Pairs = []event.Pair{{Verdict: s.Verdict, BytesVerified: bytes, Mismatches: s.Mismatches}}
	p.total += s.Mismatches
	return s, nil
}

func (p *path) mismatch(offset int64) *event.Mismatch {
	m := &event.Mismatch{Connection: 1, StreamOffset: offset}
	m.Findings, m.Clues = []event.Finding{{Kind: event.Bitflip}}, []event.Clue{{Kind: event.ClueChecksumChanged}}
	if p.closes > 0 {
		m.Findings[0].Kind = event.Truncated
	}
	return m
}

// spells turns a fault on and off by the clock alone, every 1 to 3 s.
func spells(seed uint64) func(time.Duration) bool {
	random := rand.New(rand.NewPCG(seed, 2))
	changes := []time.Duration{-seconds(4 * random.Float64())}
	return func(age time.Duration) bool {
		for changes[len(changes)-1] <= age {
			changes = append(changes, changes[len(changes)-1]+seconds(1+2*random.Float64()))
		}
		passed, _ := slices.BinarySearch(changes, age)
		return passed%2 == 1
	}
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
		job := run.Job{Words: []string{"wireproof", "send", "vm2"}, Test: settings.Default().Lasting(UsualTime)}
		config := Config{Job: job, Budget: settings.Unset}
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
		v.summary, err = Run(t.Context(), &p, end, config)
		if err != nil || v.Triage == nil {
			t.Fatal(errors.Join(errors.New("no result"), err))
		}
		v.took = time.Since(p.born)
	})
	return v
}
