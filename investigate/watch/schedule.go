package watch

import (
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

const (
	// handful is the most nodes of one burst.
	handful = 8
	// maxShares is how many pairs may share what a node sends in a round.
	maxShares = 4
	// maxRetests is how many of a fault's damaged pairs are tested again in a round.
	maxRetests = 8
	// strangers is how many other senders and receivers try the nodes of damage that is not placed.
	strangers = 2
)

// pairing is one pair's part in a round. Its nodes are entries of the list.
type pairing struct {
	sender, receiver string
	// shares counts the pairings of its sender.
	shares int
}

// plan returns the bursts of the next round, in a random order. Each node sends to its next peer, so that all
// come round. Those that can tell something about a fault share their bytes with the pairs that do.
func (w *Watch) plan() (bursts [][]pairing) {
	var all []pairing
	planned, shares := map[pairing]bool{}, map[string]int{}
	add := func(p pairing, limit int) {
		if p.sender != "" && p.receiver != "" && p.sender != p.receiver && !planned[p] && shares[p.sender] < limit {
			all, planned[p] = append(all, p), true
			shares[p.sender]++
		}
	}
	for _, p := range w.aimed() {
		add(p, maxShares-1)
	}
	for _, p := range rotation(w.roster.order, w.rounds) {
		add(p, maxShares)
	}
	var hosts []string
	for _, p := range all {
		if hosts = hostsOf(hosts, p); len(bursts) == 0 || len(hosts) > handful {
			bursts, hosts = append(bursts, nil), hostsOf(nil, p)
		}
		p.shares = shares[p.sender]
		bursts[len(bursts)-1] = append(bursts[len(bursts)-1], p)
	}
	w.random.Shuffle(len(bursts), func(i, j int) { bursts[i], bursts[j] = bursts[j], bursts[i] })
	return bursts
}

// hostsOf adds the nodes of some pairings to a list, each once.
func hostsOf(hosts []string, pairings ...pairing) []string {
	for _, p := range pairings {
		for _, host := range []string{p.sender, p.receiver} {
			if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// rotation has each node send to the one that is some steps on. All turns together have every pair.
// Each receiver is the next sender, so that a burst has nearly as many pairs as nodes.
func rotation(hosts []string, turn int) (pairings []pairing) {
	n := len(hosts)
	if n < 2 {
		return nil
	}
	step, sent := 1+turn%(n-1), make([]bool, n)
	for first := range n {
		for i := first; !sent[i]; i = (i + step) % n {
			sent[i], pairings = true, append(pairings, pairing{sender: hosts[i], receiver: hosts[(i+step)%n]})
		}
	}
	return pairings
}

// aimed lists the pairs that may place a fault, and those that may clear one.
func (w *Watch) aimed() (pairings []pairing) {
	for _, f := range w.faults {
		var again []pairing
		for _, i := range w.random.Perm(len(f.unmet)) {
			p := pairing{sender: w.roster.hostOf(f.unmet[i].Sender), receiver: w.roster.hostOf(f.unmet[i].Receiver)}
			if p.sender != "" && p.receiver != "" && len(again) < maxRetests {
				again = append(again, p)
			}
		}
		if !f.isPlaced() && len(again) > 0 {
			pairings = append(append(pairings, again[0]), w.around(again[0])...)
		}
		pairings = append(pairings, again...)
	}
	return pairings
}

// around tries the nodes of a damaged pair with others, where a leading account expects damage,
// and the others among themselves.
func (w *Watch) around(damaged pairing) (pairings []pairing) {
	other := func() string { return w.roster.order[w.random.IntN(len(w.roster.order))] }
	for range strangers {
		x, y := other(), other()
		for _, p := range []pairing{
			{sender: damaged.sender, receiver: x}, {sender: y, receiver: damaged.receiver},
			{sender: x, receiver: damaged.sender}, {sender: damaged.receiver, receiver: y},
		} {
			flow := blame.Sample{Sender: w.roster.nodeAt(p.sender), Receiver: w.roster.nodeAt(p.receiver)}
			if slices.ContainsFunc(w.accounts, func(a blame.Account) bool {
				return a.Kind != event.SuspectUnplaced && a.Holds(flow) > 0
			}) {
				pairings = append(pairings, p)
			}
		}
		pairings = append(pairings, pairing{sender: y, receiver: x})
	}
	return pairings
}

// portsOf lists the ports that a pair is to test again, the most wanted first.
func (all faults) portsOf(pair event.Ends) (ports []int) {
	for _, f := range all {
		for _, r := range f.unmet {
			if r.Ends == pair {
				ports = append(ports, r.ports...)
			}
		}
	}
	return ports
}
