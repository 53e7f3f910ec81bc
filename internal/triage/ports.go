package triage

import (
	"maps"
	"math/rand/v2"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// No common system hands out source ports in this range by itself, so they stay
// free between runs.
const firstQuietPort, quietPorts = 21000, 9000

// pinned says that every run of a test uses the same source ports.
func pinned(test settings.Test) bool {
	return test.ClientPort != 0 && test.Shape != settings.Churn && test.Shape != settings.AllShapes
}

// onQuietPorts moves a test to source ports that it does not use now.
func onQuietPorts(test settings.Test) settings.Test {
	was, lanes := test.ClientPort, test.Lanes()
	test.ClientPort = firstQuietPort + rand.IntN(quietPorts)
	if was != 0 && test.ClientPort < was+lanes && was < test.ClientPort+lanes {
		test.ClientPort = was + lanes
	}
	return test
}

// pinnedPorts tries quiet ports first, and then those around a damaged one.
func pinnedPorts(b *baseline) []settings.Test {
	quiet := onQuietPorts(b.test)
	if !pinned(quiet) && !b.losesTails() {
		// Churn may have done no more than meet a bad port.
		quiet.Shape = settings.Saturate
	}
	if pinned(b.test) || !pinned(quiet) {
		return nil
	}
	tests := []settings.Test{quiet}
	if worst := blame.WorstPort(b.ports); worst != 0 {
		for _, first := range []int{worst, worst - b.test.Lanes() + 1} {
			quiet.ClientPort = first
			tests = append(tests, quiet)
		}
		// Its neighbours may be taken.
		quiet.ClientPort, quiet.Parallel = worst, 1
		tests = append(tests, quiet)
	}
	return tests
}

// withConnections changes -P and keeps the worst port in use, in its direction,
// so that fewer connections do not also mean another route.
func (b *baseline) withConnections(test settings.Test, count int) settings.Test {
	test.Parallel = count
	if lane := blame.WorstPort(b.ports) - b.test.ClientPort; pinned(b.test) && lane >= 0 && lane < b.test.Lanes() {
		direction, place := lane/b.test.Parallel, lane%b.test.Parallel
		test.ClientPort = b.test.ClientPort + lane - min(place, count-1) - direction*count
	}
	return test
}

// suspectPorts is the baseline's FewPorts, unless damage came on another too.
func (t *triage) suspectPorts() []int {
	if t.trialNamed(sparedPort).shows(event.Reproduces) {
		return nil
	}
	return t.base.failure(0).FewPorts()
}

// FewPorts lists the damaged source ports, if chance would have spread the
// damage over more of them.
func (f Failure) FewPorts() []int {
	hits := 0
	for _, runs := range f.Ports {
		hits += runs
	}
	if !pinned(f.Test) || !blame.Clustered(int64(len(f.Ports)), int64(f.Test.Lanes()), int64(hits)) {
		return nil
	}
	return slices.Sorted(maps.Keys(f.Ports))
}
