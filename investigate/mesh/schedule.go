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
	// firstOnly leaves out every pair that the first node is not in.
	firstOnly bool
}

// has says whether the schedule tests two nodes that one of its rounds puts together.
func (s schedule) has(a, b int) bool { return !s.firstOnly || a == 0 || b == 0 }

// width is the number of pairings in a round.
func (s schedule) width() int {
	if s.firstOnly {
		return min(s.nodes, 2)
	}
	return s.nodes
}

// newSchedule has every round, or a random sample if rounds limits them. The seed picks the sample.
func newSchedule(nodes, rounds int, seed uint64) schedule {
	s := schedule{nodes: nodes}
	for step := 1; step < nodes; step++ {
		s.steps = append(s.steps, step)
	}
	if rounds > 0 && rounds < len(s.steps) {
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(s.steps), func(i, j int) { s.steps[i], s.steps[j] = s.steps[j], s.steps[i] })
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

// pairing is one test: which node dials which.
type pairing struct{ dialer, listener int }

// path is a directed pair.
type path struct{ sender, receiver int }

func (m pairing) path(direction event.Direction) path {
	sender, receiver := event.Orient(direction, m.dialer, m.listener)
	return path{sender, receiver}
}

// queue hands out a schedule's pairings. A pairing is due once both its nodes are
// through with their previous round, so no round waits for its slowest pair.
type queue struct {
	schedule
	// rounds counts those of all passes.
	rounds int
	// dialled and listened count each node's finished rounds in that role.
	dialled, listened []int
	due               []pairing
}

func (s schedule) queue(passes int) *queue {
	q := &queue{schedule: s, rounds: passes * len(s.steps)}
	q.dialled, q.listened = make([]int, s.nodes), make([]int, s.nodes)
	for node := range s.nodes {
		q.offer(node, 0)
	}
	return q
}

func (q *queue) step(round int) int { return q.steps[round%len(q.steps)] }

func (q *queue) offer(dialer, round int) {
	if round >= q.rounds || q.dialled[dialer] != round {
		return
	}
	if listener := (dialer + q.step(round)) % q.nodes; q.listened[listener] == round {
		q.due = append(q.due, pairing{dialer, listener})
	}
}

// next takes the pairing that has been due the longest.
func (q *queue) next() (m pairing, ok bool) {
	for len(q.due) > 0 {
		m, q.due = q.due[0], q.due[1:]
		if q.has(m.dialer, m.listener) {
			return m, true
		}
		q.release(m)
	}
	return m, false
}

// shorten ends the schedule after one more pass, so that every pair still gets a result.
func (q *queue) shorten() { q.rounds = min(q.rounds, slices.Max(q.dialled)+1+len(q.steps)) }

// release lets both nodes of a pairing go on to their next round.
func (q *queue) release(m pairing) {
	q.dialled[m.dialer]++
	q.listened[m.listener]++
	round := q.dialled[m.dialer]
	q.offer(m.dialer, round)
	if dialer := (m.listener + q.nodes - q.step(round)) % q.nodes; dialer != m.dialer {
		q.offer(dialer, round)
	}
}
