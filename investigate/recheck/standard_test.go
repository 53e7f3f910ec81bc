package recheck

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	trials = flag.Int("trials", 1000, "how many unfixed faults to simulate")
	seed   = flag.Uint64("seed", 1, "the first seed of those")
)

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

const bytesPerSecond = 1e9

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func logUniform(r *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

// fault is damage in a simulated cluster, in which each pair carries bytesPerSecond.
type fault struct {
	*rand.Rand
	// badPairs and badFlows are the shares that it reaches, and rate its events for each of their bytes.
	badPairs, badFlows, rate float64
	// on and off are the mean seconds of its spells, or 0 if it is steady.
	on, off float64
	// clump is the most mismatches of one event.
	clump int
}

// spells returns the times at which the fault is active, as seconds from a random moment.
func (f fault) spells(seconds float64) (spells [][2]float64) {
	if f.off == 0 {
		return [][2]float64{{0, seconds}}
	}
	var now float64
	if f.Float64() > f.on/(f.on+f.off) {
		now = f.ExpFloat64() * f.off
	}
	for now < seconds {
		end := min(seconds, now+f.ExpFloat64()*f.on)
		spells, now = append(spells, [2]float64{now, end}), end+f.ExpFloat64()*f.off
	}
	return spells
}

func (f fault) badAmong(flows int) (bad int) {
	for range flows {
		if f.Float64() < f.badFlows {
			bad++
		}
	}
	return bad
}

// oldTest simulates pairs that are tested side by side, and may stop at their first damage.
func (f fault) oldTest(pairs, flows int, seconds float64, stops bool) (h History) {
	h.PairCount, h.FlowCount, h.Planned = pairs, pairs*flows, at(seconds).Sub(epoch)
	spells := f.spells(seconds)
	for range pairs {
		counts, end := make([]int64, f.badAmong(flows)), seconds
		if f.Float64() > f.badPairs {
			counts = nil
		}
		mean := float64(flows) / (f.rate * bytesPerSecond * float64(len(counts)))
		for _, spell := range spells {
			for now := spell[0] + f.ExpFloat64()*mean; now < min(end, spell[1]); now += f.ExpFloat64() * mean {
				flow := f.IntN(len(counts))
				for i := range 1 + f.IntN(f.clump) {
					counts[flow]++
					h.Hits = append(h.Hits, at(now+float64(i)*1e-4))
				}
				if stops {
					end = min(end, now+0.02)
				}
			}
		}
		pair := Pair{Bytes: int64(end * bytesPerSecond), Flows: flows}
		for i, count := range counts {
			if pair.Mismatches += count; count > 0 {
				pair.Damaged = append(pair.Damaged, Flow{1 + i, pair.Bytes / int64(flows), count})
			}
		}
		if h.Bytes += pair.Bytes; pair.Mismatches > 0 {
			h.Pairs, h.Tested = append(h.Pairs, pair), append(h.Tested, Span{epoch, at(end)})
		}
	}
	return h
}

// passes simulates a recheck of the same fault, and says whether it stays clean for as long as the standard asks.
func (f fault) passes(h History, flows int) (clean bool, seconds float64) {
	s := h.Standard()
	seconds = s.Time.Seconds()
	var badShare float64
	for _, needs := range s.Pairs {
		seconds = max(seconds, needs.Total(flows)/bytesPerSecond)
		pinned := min(len(needs), oldAtOnce(flows))
		if needs[0].Port == 0 {
			pinned = 0
		}
		const rounds = 8
		fresh := max(rounds*(atOnce(flows)-pinned), int(min(1e4, needs.Flows())))
		freshShare := 1 - float64(pinned)/float64(atOnce(flows))
		badShare += 1 - freshShare + freshShare*float64(f.badAmong(fresh))/float64(fresh)
	}
	var active float64
	if seconds > 1000*(f.on+f.off) && f.off > 0 {
		active = seconds * f.on / (f.on + f.off)
	} else {
		for _, spell := range f.spells(seconds) {
			active += spell[1] - spell[0]
		}
	}
	return f.ExpFloat64() > f.rate*bytesPerSecond*badShare*active, seconds
}

// Each fault is as likely to be rare as frequent. Those that come and go pause for up to a third of the old test.
func TestAnUnfixedFaultRarelyPasses(t *testing.T) {
	passed, multiples := 0, []float64{}
	for trial := range uint64(*trials) {
		r := rand.New(rand.NewPCG(*seed+trial, 0))
		pairs, flows, seconds := pick(r, 1, 1, 2, 30, 90), pick(r, 1, 4, 16, 16, 64), pick(r, 5.0, 10, 600)
		stops, pinned, comesAndGoes := r.IntN(2) == 0, r.IntN(4) > 0, r.IntN(2) == 0
		var f fault
		var h History
		for len(h.Pairs) == 0 {
			f = fault{
				Rand: r, badPairs: pick(r, 1, 0.2, 1/float64(pairs)), badFlows: pick(r, 1, 0.25, 1.0/16),
				rate: logUniform(r, 0.01, 300) / (bytesPerSecond * seconds), clump: pick(r, 1, 1, 8),
			}
			if comesAndGoes {
				f.off = seconds * logUniform(r, 0.01, 0.33)
				f.on = f.off * logUniform(r, 0.02, 2)
			}
			h = f.oldTest(pairs, flows, seconds, stops)
		}
		if !pinned {
			h = h.withoutPorts()
		}
		clean, took := f.passes(h, flows)
		if multiples = append(multiples, took/seconds); clean {
			passed++
			t.Logf("seed %d passed: %+v, %d pairs of %d flows, stops %v, pinned %v, %d hits, %.3g s of %v",
				*seed+trial, f, pairs, flows, stops, pinned, len(h.Hits), took, seconds)
		}
	}
	slices.Sort(multiples)
	t.Logf("%d of %d passed; the median took %.1f times the old test's -t", passed, *trials, multiples[*trials/2])
	if passed*100 >= *trials {
		t.Error("that is 1 in 100 or more")
	}
}

// steady is 10 s of one pair with 16 flows, of which some were damaged evenly in the given seconds.
func steady(damaged int, each int64, from, to float64) History {
	pair := Pair{Bytes: 16e9, Flows: 16, Mismatches: int64(damaged) * each}
	for port := range damaged {
		pair.Damaged = append(pair.Damaged, Flow{1 + port, 1e9, each})
	}
	h := History{Pairs: []Pair{pair}, Bytes: 16e9, PairCount: 1, FlowCount: 16, Tested: []Span{{epoch, at(10)}}}
	for i := range pair.Mismatches {
		h.Hits = append(h.Hits, at(from+(to-from)*(float64(i)+0.5)/float64(pair.Mismatches)))
	}
	return h
}

func TestTheLessARateIsKnownTheMoreItTakes(t *testing.T) {
	twoFaults := steady(4, 500, 0, 10)
	twoFaults.Pairs[0].Damaged[0].Mismatches = 1
	for name, c := range map[string]struct {
		History
		// times is the multiple of the old bytes.
		times float64
	}{
		"frequent":            {steady(4, 500, 0, 10), 0.06},
		"a dozen":             {steady(12, 1, 0, 10), 2.5},
		"one":                 {steady(1, 1, 0, 10), 249},
		"one beside frequent": {twoFaults, 249},
	} {
		needs := c.Standard().Pairs[0]
		bytes := needs.Total(16)
		if math.Abs(bytes/16e9/c.times-1) > 0.01 {
			t.Errorf("%s: it takes %.3g times the old bytes, want %v", name, bytes/16e9, c.times)
		}
		carried := func(part float64) Carried {
			c := Carried{Bytes: int64(part * bytes), ByPort: map[int]int64{}}
			for _, n := range needs {
				c.ByPort[n.Port] = c.Bytes / 16
			}
			return c
		}
		if needs.Met(carried(0.99)) || !needs.Met(carried(1.01)) || needs.Expected(carried(1.01)) < leastExpected {
			t.Errorf("%s: those bytes do not decide, or too few mismatches are expected: %+v", name, needs)
		}
	}
}

func TestOnlyAFaultThatPausedNeedsLong(t *testing.T) {
	if s := steady(4, 500, 0, 10).Standard(); s.CameAndWent || s.Time > time.Second {
		t.Errorf("a steady fault needs %v, and came and went: %v", s.Time, s.CameAndWent)
	}
	if s := steady(4, 500, 0, 2).Standard(); !s.CameAndWent || s.Time < 30*time.Minute {
		t.Errorf("a fault that stopped needs %v, and came and went: %v", s.Time, s.CameAndWent)
	}
	// The time between two passes is no pause, as nothing was sent then.
	passes := steady(4, 500, 0, 10)
	passes.Tested = append(passes.Tested, Span{at(3600), at(3610)})
	passes.Hits = append(passes.Hits, steady(4, 500, 3600, 3610).Hits...)
	if s := passes.Standard(); s.CameAndWent || s.Time > time.Second {
		t.Errorf("a fault that was in each pass needs %v, and came and went: %v", s.Time, s.CameAndWent)
	}
}
