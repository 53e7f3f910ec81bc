package mesh

import (
	"math/rand/v2"
	"slices"

	"wireproof/internal/event"
)

// schedule lays one pass out in rounds. In each round every node dials the one
// that stands a fixed step after it in the ring, so each dials once and is
// dialled once, and the steps from 1 to N-1 make every directed pair.
type schedule struct {
	nodes int
	steps []int
}

// newSchedule draws its rounds by the seed, if it may not have them all.
func newSchedule(nodes, rounds int, seed uint64) schedule {
	s := schedule{nodes: nodes}
	for step := 1; step < nodes; step++ {
		s.steps = append(s.steps, step)
	}
	if rounds > 0 && rounds < len(s.steps) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(s.steps), func(i, j int) { s.steps[i], s.steps[j] = s.steps[j], s.steps[i] })
		s.steps = s.steps[:rounds]
	}
	return s
}

// dataSteps lists the steps from a sender to the nodes that its data reaches.
func (s schedule) dataSteps(directions []event.Direction) []int {
	var steps []int
	for _, direction := range directions {
		for _, step := range s.steps {
			if direction == event.Reverse {
				step = s.nodes - step
			}
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

// match is one test: a node dials another.
type match struct{ dialer, listener int }

// path is a directed pair.
type path struct{ sender, receiver int }

func (m match) path(direction event.Direction) path {
	if direction == event.Reverse {
		return path{m.listener, m.dialer}
	}
	return path{m.dialer, m.listener}
}

// turns hands out a schedule's matches. A match is due once both its nodes are
// through with their previous round, so no round waits for its slowest pair.
type turns struct {
	schedule
	// rounds counts those of all passes.
	rounds int
	// dialled and listened count each node's finished rounds in that role.
	dialled, listened []int
	due               []match
}

func (s schedule) turns(passes int) *turns {
	t := &turns{schedule: s, rounds: passes * len(s.steps), dialled: make([]int, s.nodes), listened: make([]int, s.nodes)}
	for node := range s.nodes {
		t.offer(node, 0)
	}
	return t
}

func (t *turns) step(round int) int { return t.steps[round%len(t.steps)] }

func (t *turns) offer(dialer, round int) {
	if round >= t.rounds || t.dialled[dialer] != round {
		return
	}
	if listener := (dialer + t.step(round)) % t.nodes; t.listened[listener] == round {
		t.due = append(t.due, match{dialer, listener})
	}
}

// next takes the match that has been due the longest.
func (t *turns) next() (m match, ok bool) {
	if len(t.due) == 0 {
		return m, false
	}
	m, t.due = t.due[0], t.due[1:]
	return m, true
}

// curtail leaves each pair one more turn.
func (t *turns) curtail() { t.rounds = min(t.rounds, slices.Max(t.dialled)+1+len(t.steps)) }

// yield ends a match's turn at both its nodes.
func (t *turns) yield(m match) {
	t.dialled[m.dialer]++
	t.listened[m.listener]++
	round := t.dialled[m.dialer]
	t.offer(m.dialer, round)
	if dialer := (m.listener + t.nodes - t.step(round)) % t.nodes; dialer != m.dialer {
		t.offer(dialer, round)
	}
}
