package locate

import (
	"cmp"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/trace"
)

// maxFlows is how many ports a pair tries before it goes back to earlier ones.
const maxFlows = 1024

// choose picks the next round's pairs and flows, and counts the flows. Each node sends once at most, and receives once.
func (s *search) choose() (legs []*leg, count int64) {
	sends, receives := map[int]bool{}, map[int]bool{}
	for _, p := range s.candidates() {
		if p.failure != nil || sends[p.sender] || receives[p.receiver] {
			continue
		}
		if l := s.legOf(p); len(l.again)+l.fresh > 0 {
			sends[p.sender], receives[p.receiver] = true, true
			legs, count = append(legs, l), count+int64(len(l.again)+l.fresh)
		}
	}
	return legs, count
}

// candidates lists pairs, the most wanted first. Every pair gets its turn. Once there is damage, each
// second round goes to the damaged pairs, and to the others that some account would have damaged.
func (s *search) candidates() []*pair {
	if s.rounds%2 == 0 || len(s.result.Accounts) == 0 {
		s.rotations++
		return s.rotation(s.rotations - 1)
	}
	damaged := slices.DeleteFunc(slices.Clone(s.pairs), func(p *pair) bool { return len(p.flows.bad()) == 0 })
	others := slices.DeleteFunc(s.rotation(s.random.Int()), func(p *pair) bool {
		return !slices.ContainsFunc(s.result.Accounts, func(a blame.Account) bool {
			return a.Holds(blame.Sample{Sender: p.ends.Sender, Receiver: p.ends.Receiver}) > 0
		})
	})
	pairs := slices.Concat(damaged, others)
	s.random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	return pairs
}

// rotation has each node send to the one that is some steps on. All turns together have every pair.
func (s *search) rotation(turn int) (pairs []*pair) {
	n := len(s.order)
	for i, sender := range s.order {
		if p := s.pairOf(sender, s.order[(i+1+turn%(n-1))%n]); p != nil {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// pairOf is nil for a pair that is not to be tested.
func (s *search) pairOf(sender, receiver int) *pair {
	p, known := s.byEnds[[2]int{sender, receiver}]
	if known {
		return p
	}
	if path := s.network.Path(sender, receiver); path != nil {
		ends := event.Ends{Sender: s.nodes[sender], Receiver: s.nodes[receiver]}
		p = &pair{Path: path, sender: sender, receiver: receiver, ends: ends}
		p.table, s.pairs = trace.NewTable(p.probe), append(s.pairs, p)
	}
	s.byEnds[[2]int{sender, receiver}] = p
	return p
}

// legOf picks a pair's flows. While damage is rare they are all new, so that each mismatch is a new draw.
// Where it is frequent, tracing is what takes time, so the flows that there are get tested until each is bad or clean.
func (s *search) legOf(p *pair) *leg {
	old := p.flows.where(func(f *flow) bool { return f.Label == 0 })
	if !s.frequent && len(old) < maxFlows {
		return &leg{pair: p, fresh: s.parallel}
	}
	bad := old.bad()
	slices.Reverse(bad)
	// A few bad flows show whether the fault is active.
	controls := min(len(bad), s.parallel/4)
	doubtful := s.mostTelling(old.where(func(f *flow) bool { return !f.bad() && !f.clean() && f.MSS >= s.leastMSS }))
	l := &leg{pair: p, again: slices.Concat(bad.first(controls), doubtful.first(s.parallel-controls))}
	room := s.parallel - len(l.again)
	switch wantsMore := len(doubtful) == 0 || len(bad) < leastTraced; {
	case wantsMore && p.backlog() < s.parallel/4 && len(old) < maxFlows && (s.isCluster() || !s.spread.doubtful()):
		l.fresh = room
	case !s.frequent || s.spread.of(s.flows) == event.SpreadUnknown:
		rest := slices.Concat(bad[controls:], old.clean())
		s.random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		l.again = append(l.again, rest.first(room)...)
		if len(l.again) == 0 {
			l.fresh = room
		}
	case len(doubtful) == 0:
		l.again = nil
	}
	return l
}

// mostTelling sorts flows by how much the accounts disagree about them, and then by how little they have carried.
func (s *search) mostTelling(some flows) flows {
	dispute := map[*flow]float64{}
	for _, f := range some {
		var in, out float64
		for _, a := range s.result.Accounts {
			holds := a.Holds(f.identity())
			in, out = in+a.Probability*holds, out+a.Probability*(1-holds)
		}
		dispute[f] = in * out
	}
	slices.SortStableFunc(some, func(a, b *flow) int {
		return cmp.Or(cmp.Compare(dispute[b], dispute[a]), cmp.Compare(a.BytesVerified, b.BytesVerified))
	})
	return some
}
