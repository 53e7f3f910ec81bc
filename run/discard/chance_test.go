package discard

import (
	"math/rand/v2"
	"testing"
	"time"
)

// poisson draws a count with a small mean.
func poisson(random *rand.Rand, mean float64) (count int64) {
	for sum := random.ExpFloat64(); sum < mean; sum += random.ExpFloat64() {
		count++
	}
	return count
}

// rates are events in a window: the run's damaged segments, another program's,
// duplicates, and drops whose cause the host does not count.
type rates struct{ ours, theirs, duplicates, uncounted float64 }

// simulate says whether ten seconds of windows show damage.
func simulate(seed uint64, r rates) bool {
	var e evidenceOfDrops
	random := rand.New(rand.NewPCG(seed, 0))
	for range 10 * time.Second / longestWindow {
		ours, duplicates := poisson(random, r.ours), poisson(random, r.duplicates)
		errors := ours + poisson(random, r.theirs)
		drops := ours + duplicates + poisson(random, r.uncounted)
		e.add(window{
			length: longestWindow, drops: drops, sockets: int(min(drops, 16)), otherCauses: duplicates > 0,
			leastErrors: errors, mostErrors: errors, newErrors: errors,
		})
	}
	return e.ruledOut
}

func TestOnlyTheRunsOwnErrorsRuleOutChance(t *testing.T) {
	for r, want := range map[rates]bool{
		{ours: 20}: true, {ours: 0.05}: true, {ours: 1, duplicates: 1}: true,
		{ours: 1, theirs: 5, duplicates: 0.5}: true,

		{theirs: 20, duplicates: 20}: false, {theirs: 1, duplicates: 1}: false, {theirs: 0.1, duplicates: 5}: false,
		{theirs: 0.1, uncounted: 0.1}: false, {theirs: 20, uncounted: 0.005}: false, {uncounted: 3}: false,
	} {
		wrong := 0
		for seed := range uint64(200) {
			if simulate(seed, r) != want {
				wrong++
			}
		}
		if want && wrong > 2 || !want && wrong > 0 {
			t.Errorf("%+v: %d of 200 wrong", r, wrong)
		}
	}
}
