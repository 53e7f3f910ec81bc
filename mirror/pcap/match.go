package pcap

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// pair is a flow of each capture that may be the same traffic.
type pair struct {
	flows [2]*flow
	// shift is what the second capture adds to the first one's sequence numbers.
	shift int64
	// relayed says that the flows are of different connections, as on the two sides of a proxy.
	relayed bool
	likeness
	// anchors is for flows of datagrams.
	anchors *anchoring
}

// sameNumbers says that TCP's random sequence numbers show the two flows to be one connection.
func (p *pair) sameNumbers() bool {
	a, b := p.flows[0], p.flows[1]
	if !a.isStream() || uint32(p.shift) != 0 {
		return false
	}
	// A firewall may shift one direction only, so the acknowledgements need the content to agree.
	sameAcks := a.firstAck != 0 && (a.firstAck == b.firstAck || a.lastAck == b.lastAck)
	sameStart := a.segments[0].key == b.segments[0].key
	return a.hasSYN && b.hasSYN && a.isn == b.isn || sameAcks && p.similar() ||
		p.sameEnds() && (sameAcks || sameStart || p.mostlyEqual())
}

func (p *pair) sameEnds() bool { return p.flows[0].Flow == p.flows[1].Flow }

// certain says that the headers alone show one flow. Through NAT, that takes the random numbers of both ends.
func (p *pair) certain() bool {
	a, b := p.flows[0], p.flows[1]
	handshake := a.hasSYN && b.hasSYN && a.isn == b.isn && a.firstAck != 0 && a.firstAck == b.firstAck
	return handshake || p.sameEnds() && (p.sameNumbers() || !a.isStream())
}

// crossed says that the other direction of either flow has a partner in a third connection.
func (p *pair) crossed() bool {
	for side, f := range p.flows {
		if r := f.reverse; r != nil && r.partner != nil && r.partner.flows[1-side] != p.flows[1-side].reverse {
			return true
		}
	}
	return false
}

func (f *flow) isUnmatched() bool { return f != nil && f.partner == nil && !f.isEmpty() }

// rank orders the pairs that compete for a flow.
func (p *pair) rank() float64 {
	a, b := p.flows[0], p.flows[1]
	rank := p.share()
	for _, holds := range []bool{
		p.sameNumbers(), p.sameEnds(), a.timestamped && b.timestamped && a.firstTimestamp == b.firstTimestamp,
	} {
		if holds {
			rank += 2
		}
	}
	// Between equals: the kept port, the kept numbers, the kept distance from the SYN.
	for _, holds := range []bool{
		a.Source.Port() == b.Source.Port() && a.Destination.Port() == b.Destination.Port(),
		uint32(p.shift) == 0, a.hasSYN && b.hasSYN && uint32(p.shift) == b.isn-a.isn,
	} {
		if holds {
			rank += 1e-9
		}
	}
	return rank
}

// matcher pairs the flows of two captures. Headers and content each suggest
// pairs, and every pair is then tried on samples of its payload.
type matcher struct {
	captures   [2]*capture
	flows      [2][]*flow
	candidates []*pair
	pairs      []*pair
	tried      map[attempt]bool
	// acrossProxy lets in the pairs that are relayed.
	acrossProxy bool
}

// attempt is a pair that has been sampled.
type attempt struct {
	flows [2]*flow
	shift int64
}

// minRelayed is how many sampled bytes must agree to pair different connections.
const minRelayed = 1024

// match also counts the flows left over that look like the two sides of a proxy.
func match(captures [2]*capture, flows [2][]*flow) (pairs []*pair, undecided int64) {
	m := matcher{captures: captures, flows: flows, tried: map[attempt]bool{}}
	for _, trait := range traits {
		m.suggestBy(trait)
		m.accept(func(p *pair) bool { return p.certain() && p.mostlyEqual() || p.sameNumbers() && p.identical() })
	}
	m.accept(func(p *pair) bool { return p.identical() && (p.sameNumbers() || p.sameEnds()) })
	m.search(0)
	m.search(1)
	m.accept(func(p *pair) bool { return p.certain() || p.sameNumbers() && p.similar() })
	m.accept((*pair).identical)
	for _, p := range m.pairs {
		a, b := p.flows[0].reverse, p.flows[1].reverse
		if a.isUnmatched() && b.isUnmatched() {
			m.suggest([2]*flow{a, b})
		}
	}
	path := pathOf(m.pairs)
	m.accept(func(p *pair) bool { return p.similar() && path.allows(p) && !p.crossed() })
	// A connection in common would show that no proxy lies between the captures, so relayed pairs count
	// only if there is none.
	certain := len(m.pairs)
	m.acrossProxy = true
	m.accept(func(p *pair) bool { return (certain == 0 || p.relayed) && p.mostlyEqual() && p.same >= minRelayed })
	if certain == 0 {
		return m.pairs, 0
	}
	return m.pairs[:certain], int64(len(m.pairs) - certain)
}

// accept takes the best of the candidates that meet a condition.
func (m *matcher) accept(condition func(*pair) bool) {
	taken := func(p *pair) bool { return p.flows[0].partner != nil || p.flows[1].partner != nil }
	slices.SortStableFunc(m.candidates, func(p, q *pair) int { return cmp.Compare(q.rank(), p.rank()) })
	for _, p := range m.candidates {
		if !taken(p) && (m.acrossProxy || !p.relayed) && condition(p) {
			p.flows[0].partner, p.flows[1].partner, m.pairs = p, p, append(m.pairs, p)
		}
	}
	m.candidates = slices.DeleteFunc(m.candidates, taken)
}

// unmatched lists the flows of one capture that have no partner yet.
func (m *matcher) unmatched(side int) []*flow {
	return slices.DeleteFunc(slices.Clone(m.flows[side]), func(f *flow) bool { return f.partner != nil })
}

// trait is something that a flow may keep along a path. The zero value is none.
type trait struct {
	source, destination netip.AddrPort
	number              uint32
	other               string
}

var traits = []func(*flow) trait{
	func(f *flow) trait { return trait{f.Source, f.Destination, f.isn, f.other} },
	func(f *flow) trait { return trait{source: f.Source, destination: f.Destination} },
	func(f *flow) trait { return trait{number: f.isn} },
	func(f *flow) trait { return trait{number: f.firstAck} },
	func(f *flow) trait { return trait{number: f.lastAck} },
	func(f *flow) trait { return trait{number: f.firstTimestamp} },
	func(f *flow) trait { return trait{number: f.opening} },
	func(f *flow) trait { return trait{number: uint32(f.Source.Port())<<16 | uint32(f.Destination.Port())} },
	func(f *flow) trait { return trait{source: f.Source} },
	func(f *flow) trait { return trait{destination: f.Destination} },
}

// maxGroup bounds the pairs tried among flows that share a trait. A trait that common says little.
const maxGroup = 64

func (m *matcher) suggestBy(traitOf func(*flow) trait) {
	groups := map[trait][]*flow{}
	for _, f := range m.unmatched(0) {
		groups[traitOf(f)] = append(groups[traitOf(f)], f)
	}
	delete(groups, trait{})
	others, rivals := m.unmatched(1), map[trait]int{}
	for _, f := range others {
		rivals[traitOf(f)]++
	}
	for _, b := range others {
		if group := groups[traitOf(b)]; len(group)*rivals[traitOf(b)] <= maxGroup {
			for _, a := range group {
				m.suggest([2]*flow{a, b})
			}
		}
	}
}

// suggest tries two flows with the shifts that their headers suggest, and some more.
func (m *matcher) suggest(flows [2]*flow, shifts ...int64) {
	a, b := flows[0], flows[1]
	if a.Protocol != b.Protocol || a.other != b.other || a.hasSYN && b.hasSYN && a.dialled != b.dialled {
		return
	}
	if !a.isStream() {
		m.try(&pair{flows: flows})
		return
	}
	shifts = append(shifts, 0)
	if a.hasSYN && b.hasSYN {
		shifts = []int64{int64(b.isn - a.isn)}
	}
	// Each capture counts the wraps of the sequence number from its own first packet.
	const wrap = 1 << 32
	least := b.segments[0].key - a.segments[len(a.segments)-1].key - int64(a.longest) + 1
	most := b.segments[len(b.segments)-1].key + int64(b.longest) - a.segments[0].key
	for _, shift := range shifts {
		for shift = least + (shift-least)&(wrap-1); shift < most; shift += wrap {
			m.try(&pair{flows: flows, shift: shift})
		}
	}
}

func (m *matcher) try(p *pair) {
	a, b := p.flows[0], p.flows[1]
	if m.tried[attempt{p.flows, p.shift}] {
		return
	}
	m.tried[attempt{p.flows, p.shift}] = true
	together := p.sameEnds() && a.overlapsInTime(b, 0, 0)
	p.relayed = uint32(p.shift) != 0 && a.clocksDiffer(&b.connection) && !together
	if p.relayed && !a.overlapsInTime(b, 0, time.Second) {
		return
	}
	if a.isStream() {
		p.likeness = sampleStreams(m.captures, p)
	} else {
		p.likeness = sampleDatagrams(m.captures, p)
	}
	if p.overlaps && (p.similar() || p.certain()) {
		m.candidates = append(m.candidates, p)
	}
}
