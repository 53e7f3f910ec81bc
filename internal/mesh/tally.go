package mesh

import (
	"cmp"

	"wireproof/internal/event"
)

type counts struct{ verified, mismatches int64 }

func countsOf(pair event.Pair) counts { return counts{pair.BytesVerified, pair.Mismatches} }

func (c *counts) add(other counts) {
	c.verified += other.verified
	c.mismatches += other.mismatches
}

// cell adds up the tests of one directed pair. It has no verdict until one ends.
type cell struct {
	counts
	verdict event.Verdict
	reason  string
}

// tally adds up the matches of all passes.
type tally struct {
	nodes []event.Node
	// cells has a cell for each sender, by the step to its receiver. A step that
	// the schedule lacks gets cells only if a control connection is damaged there.
	cells   [][]cell
	planned []bool
	// runs has the totals that only the pairs' own summaries know.
	runs event.Summary
	// dialling and listening have each node's facts from its runs in that role.
	dialling, listening []*event.Host
	leftHost            bool
}

func newTally(nodes []event.Node, steps []int) *tally {
	n := len(nodes)
	t := &tally{nodes: nodes, cells: make([][]cell, n), planned: make([]bool, n), dialling: make([]*event.Host, n), listening: make([]*event.Host, n)}
	for _, step := range steps {
		t.cells[step], t.planned[step] = make([]cell, n), true
	}
	return t
}

func (t *tally) step(p path) int { return (p.receiver - p.sender + len(t.nodes)) % len(t.nodes) }

func (t *tally) cell(p path) *cell {
	step := t.step(p)
	if t.cells[step] == nil {
		t.cells[step] = make([]cell, len(t.nodes))
	}
	return &t.cells[step][p.sender]
}

func (t *tally) count(p path, more counts) {
	if t.cell(p).add(more); more.mismatches > 0 {
		t.judge(p, event.Corrupt, "")
	}
}

func (t *tally) judge(p path, verdict event.Verdict, reason string) {
	c := t.cell(p)
	if worse := c.verdict.Worse(verdict); worse != c.verdict {
		if c.verdict, c.reason = worse, ""; worse == event.Incomplete {
			c.reason = reason
		}
	}
}

func (t *tally) addRun(m match, s *event.Summary) {
	t.runs.AddTotals(s)
	t.leftHost = t.leftHost || !s.Loopback
	if len(s.Hosts) >= 2 {
		addHost(&t.dialling[m.dialer], s.Hosts[0])
		addHost(&t.listening[m.listener], s.Hosts[1])
	}
}

func addHost(sum **event.Host, later event.Host) {
	if *sum == nil {
		*sum = &later
	} else {
		(*sum).Add(later)
	}
}

// hosts takes the host-wide counters from one role, as a node has both at once.
func (t *tally) hosts() (hosts []event.Host) {
	for i, node := range t.nodes {
		if known := cmp.Or(t.listening[i], t.dialling[i]); known != nil {
			host := *known
			if other := t.dialling[i]; other != nil && other != known {
				host.Add(event.Host{MSS: other.MSS, Retransmissions: other.Retransmissions})
			}
			host.Node = node
			hosts = append(hosts, host)
		}
	}
	return hosts
}

const untested = "the mesh was stopped before this pair was tested"

// pairs lists the pairs by sender, and then by receiver.
func (t *tally) pairs(planned int) []event.Pair {
	pairs := make([]event.Pair, 0, planned)
	for sender := range t.nodes {
		for receiver := range t.nodes {
			step := t.step(path{sender, receiver})
			if t.cells[step] == nil {
				continue
			}
			c := t.cells[step][sender]
			if c.verdict == "" && t.planned[step] {
				c.verdict, c.reason = event.Incomplete, untested
			}
			if c.verdict != "" {
				pairs = append(pairs, event.Pair{
					Sender: t.nodes[sender], Receiver: t.nodes[receiver],
					Verdict: c.verdict, BytesVerified: c.verified, Mismatches: c.mismatches, Reason: c.reason,
				})
			}
		}
	}
	return pairs
}
