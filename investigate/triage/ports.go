package triage

import (
	"math/rand/v2"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// No common system hands out source ports in this range by itself, so they stay
// free between runs.
const firstUnusedPort, unusedPorts = 21000, 9000

// pinned says that every run of a test uses the same source ports.
func pinned(test settings.Test) bool { return test.ClientPort != 0 && !test.Shape.Churns() }

// onUnusedPorts moves a test to source ports that neither it nor the system uses.
func onUnusedPorts(test settings.Test) settings.Test {
	was, parallel := test.ClientPort, test.Connections()
	test.ClientPort = firstUnusedPort + rand.IntN(unusedPorts)
	if was != 0 && test.ClientPort < was+parallel && was < test.ClientPort+parallel {
		test.ClientPort = was + parallel
	}
	return test
}

// pinnedPorts returns tests with fixed source ports: first on unused ones, then on ranges around a damaged one.
func pinnedPorts(b *baseline) []settings.Test {
	test := onUnusedPorts(b.test)
	if test.Shape.Churns() && !b.losesTails() {
		// Churn may have done no more than meet a bad port.
		test.Shape = settings.Saturate
	}
	if pinned(b.test) || !pinned(test) || !b.portsMayPin() || isSpecial(b.test) {
		return nil
	}
	tests := []settings.Test{test}
	if worst := blame.WorstPort(b.ports); worst != 0 {
		for _, first := range []int{worst, worst - b.test.Connections() + 1} {
			test.ClientPort = first
			tests = append(tests, test)
		}
		// Its neighbours may be taken.
		test.ClientPort, test.Parallel = worst, 1
		tests = append(tests, test)
	}
	return tests
}

func (b *baseline) portsMayPin() bool {
	return !slices.ContainsFunc(b.total.Summary().Flows, func(f event.Flow) bool {
		return !f.OnControl() && !blame.PortMayPin(f)
	})
}

// withConnections changes -P and keeps the worst port in use, in its direction,
// so that fewer connections do not also mean another route.
func (b *baseline) withConnections(test settings.Test, count int) settings.Test {
	test.Parallel = count
	slot := blame.WorstPort(b.ports) - b.test.ClientPort
	if pinned(b.test) && slot >= 0 && slot < b.test.Connections() {
		direction, place := slot/b.test.Parallel, slot%b.test.Parallel
		test.ClientPort = b.test.ClientPort + slot - min(place, count-1) - direction*count
	}
	return test
}

// suspectsPorts says that the damage kept to some source ports. If the survey could not tell, it
// goes by the first damage of each run.
func (b *baseline) suspectsPorts() bool {
	if b.route.spread != unknownSpread || !pinned(b.test) || b.test.Bidir {
		return b.route.spread == somePorts
	}
	var hits int
	for _, runs := range b.ports {
		hits += runs
	}
	return blame.Clustered(int64(len(b.ports)), int64(b.test.Connections()), int64(hits))
}

// damagedPortRange is the worst port, and the damaged ones in a row with it.
func (b *baseline) damagedPortRange() (first, count int) {
	first = blame.WorstPort(b.ports)
	for b.ports[first-1] > 0 {
		first--
	}
	for b.ports[first+count] > 0 {
		count++
	}
	return first, count
}

// cleanPort is the last of the baseline's source ports that had no damage.
func (b *baseline) cleanPort() int {
	port := b.test.ClientPort + b.test.Parallel - 1
	for b.ports[port] > 0 {
		port--
	}
	return port
}
