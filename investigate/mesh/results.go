package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

// results adds up the pairings of all passes. Any goroutine may call it.
type results struct {
	nodes []event.Node

	mu     sync.Mutex
	totals result.Totals
	// untested has, for each step of the schedule, the senders that have no result yet.
	untested map[int][]bool
	// dialling has each node's host facts from the runs that it dialled. listened marks the nodes that were dialled.
	dialling []*event.Host
	listened []bool
	leftHost bool
}

// newResults lists the pairs by sender, and then by receiver.
func newResults(nodes []event.Node, s schedule, directions []event.Direction) *results {
	n, steps := len(nodes), s.dataSteps(directions)
	r := &results{nodes: nodes, untested: map[int][]bool{}, dialling: make([]*event.Host, n), listened: make([]bool, n)}
	for _, step := range steps {
		r.untested[step] = make([]bool, n)
	}
	for sender := range nodes {
		wrap, _ := slices.BinarySearch(steps, n-sender)
		for _, step := range slices.Concat(steps[wrap:], steps[:wrap]) {
			if receiver := (sender + step) % n; s.has(sender, receiver) {
				r.untested[step][sender] = true
				r.totals.AddPair(event.Pair{Sender: nodes[sender], Receiver: nodes[receiver]})
			}
		}
	}
	return r
}

func (r *results) addPair(at path, pair event.Pair) {
	pair.Sender, pair.Receiver, pair.Direction = r.nodes[at.sender], r.nodes[at.receiver], ""
	if pair.Verdict != event.Incomplete {
		pair.Reason = ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.AddPair(pair)
	if senders := r.untested[(at.receiver-at.sender+len(r.nodes))%len(r.nodes)]; senders != nil {
		senders[at.sender] = false
	}
}

// addRun counts all of a run but its pairs.
func (r *results) addRun(p pairing, s *event.Summary) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.AddDetails(s)
	if len(s.Hosts) < 2 {
		return // its dialler was lost
	}
	r.leftHost = r.leftHost || !s.Loopback
	dialer, listener := s.Hosts[0], s.Hosts[1]
	dialer.Node, listener.Node, r.listened[p.listener] = r.nodes[p.dialer], r.nodes[p.listener], true
	r.totals.AddHost(listener)
	if r.dialling[p.dialer] == nil {
		r.dialling[p.dialer] = &dialer
	} else {
		r.dialling[p.dialer].Add(dialer)
	}
}

// require makes each intact pair incomplete if it verified too little. It is for when every pairing has ended.
func (r *results) require(least settings.Size) {
	for _, pair := range r.totals.Sum().Pairs {
		if pair.Verdict == event.Intact && pair.BytesVerified < int64(least) {
			r.totals.AddPair(event.Pair{
				Sender: pair.Sender, Receiver: pair.Receiver, Verdict: event.Incomplete,
				Reason: fmt.Sprintf("%s verified, under --min-bytes %v", phrase.Size(pair.BytesVerified), least),
			})
		}
	}
}

// summary is for when every pairing has ended. Any of the reasons makes the mesh incomplete.
// Each flow was counted so many times, as pinned ports repeat the same flows in each pass.
func (r *results) summary(reasons []string, times int) *event.Summary {
	pair := event.Pair{Verdict: event.Incomplete, Reason: "the mesh was stopped before this pair was tested"}
	for step, senders := range r.untested {
		for sender, untested := range senders {
			if untested {
				r.addPair(path{sender, (sender + step) % len(r.nodes)}, pair)
			}
		}
	}
	places := map[event.Node]int{}
	for i, host := range r.dialling {
		places[r.nodes[i]] = i
		// A node has both roles at once, so its host-wide counters come from only one.
		if host != nil && r.listened[i] {
			r.totals.AddHost(event.Host{Node: host.Node, MSS: host.MSS, Retransmissions: host.Retransmissions})
		} else if host != nil {
			r.totals.AddHost(*host)
		}
	}
	for _, reason := range reasons {
		r.totals.AddReason(reason)
	}
	r.totals.DivideFlows(times)
	s := r.totals.Summary()
	slices.SortFunc(s.Hosts, func(a, b event.Host) int { return cmp.Compare(places[a.Node], places[b.Node]) })
	s.Role, s.Loopback = event.Coordinator, !r.leftHost && len(s.Hosts) > 0
	return s
}
