package locate

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

var (
	trials    = flag.Int("trials", 12, "simulate so many searches for a rare fault")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

// rareFault plants one of a spine, a rack's uplinks, a sender or a receiver, which strikes about once in so long.
// It returns what the right suspect's name begins with.
func rareFault(r *racks, random *rand.Rand, gap time.Duration) (want string) {
	nodes := r.count * r.size
	node, spine, kind := random.IntN(nodes), random.IntN(r.spines), random.IntN(4)
	rack, crossing := node/r.size, float64(nodes-r.size)/float64(nodes-1)
	// Paths is how many paths' worth of traffic meets the fault.
	paths := []float64{float64(nodes) * crossing / float64(r.spines), float64(r.size) * crossing, 1, 1}[kind]
	r.plant = func(n *network, sender, receiver int) {
		oneIn := paths * gap.Seconds() * n.bytesPerSecond / packetSize
		switch routed := len(n.tiers) > 0; {
		case kind == 0 && routed:
			n.damage(1, spine, oneIn)
		case kind == 1 && routed && sender/r.size == rack, kind == 2 && sender == node, kind == 3 && receiver == node:
			n.faults = []*fault{{oneIn: oneIn}}
		}
	}
	return []string{
		fmt.Sprintf(" 10.1.%d.", spine), fmt.Sprintf(" 10.0.%d.0 ", rack),
		fmt.Sprintf("sender db%d ", node), fmt.Sprintf("receiver db%d ", node),
	}[kind]
}

// The full check is: go test ./investigate/locate -run 'Twelve|Rarely' -v -trials 1000 -seed 3000000
func TestARareFaultIsNamedFromTwelveMismatches(t *testing.T) {
	var counts []int64
	var named, wrong int
	var gaps float64
	for seed := *firstSeed; seed < *firstSeed+uint64(*trials); seed++ {
		random := rand.New(rand.NewPCG(seed, 22))
		r := &racks{seed: seed, count: 2 + random.IntN(3), size: 2 + random.IntN(3), spines: 2 << random.IntN(3)}
		r.inbound = random.IntN(2) == 0
		gap := time.Duration(math.Pow(100, random.Float64()) * float64(time.Second))
		want := rareFault(r, random, gap)
		s, summary := searchRacks(t, r, Limits{Parallel: MinFlows, Time: 120 * gap, Seed: seed})
		var mismatches int64
		for _, f := range s.flows {
			mismatches += f.Mismatches
		}
		counts, gaps = append(counts, mismatches), gaps+summary.Seconds/gap.Seconds()
		found := slices.DeleteFunc(summary.Suspects, func(s event.Suspect) bool { return s.Probability == 0 })
		isOther := func(s event.Suspect) bool {
			return !slices.ContainsFunc(append(s.Alternatives, s), func(s event.Suspect) bool {
				return strings.Contains(nameOf(s)+" ", want)
			})
		}
		switch {
		case slices.ContainsFunc(found, isOther):
			wrong++
			t.Logf("seed %d: WRONG %s", seed, nameOf(found[0]))
		case len(found) == 1 && mismatches <= 12:
			named++
			continue
		}
		t.Logf("seed %d, %d racks of %d, %d spines, %q every %v: %d suspects from %d mismatches in %d rounds",
			seed, r.count, r.size, r.spines, want, gap.Round(time.Second), len(found), mismatches, s.rounds)
	}
	slices.Sort(counts)
	t.Logf("of %d faults, %d were named from at most 12 mismatches, and %d wrongly; median %d, in %.1f mean gaps",
		*trials, named, wrong, counts[len(counts)/2], gaps/float64(*trials))
	if 200*wrong >= max(*trials, 200) || 5*named < 4**trials {
		t.Fail()
	}
}
