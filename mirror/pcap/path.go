package pcap

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// path is what the certain pairs show about the network between the captures. It keeps two similar
// flows, each seen by only one capture, from being taken for one damaged flow.
type path struct {
	// plain holds the hosts between which nothing is translated or shifted.
	plain map[[2]netip.Addr]bool
	// ahead is the second capture's clock less the first one's, give or take slack.
	ahead int64
	slack time.Duration
	// spread is how much that varied among the SYNs, if there were enough to tell.
	spread time.Duration
}

func (f *flow) hosts() [2]netip.Addr { return [2]netip.Addr{f.Source.Addr(), f.Destination.Addr()} }

const enoughSYNs = 20

// usualSlack is how much the delay of a path is taken to vary, where that was not measured.
const usualSlack = 250 * time.Millisecond

func pathOf(pairs []*pair) path {
	known := path{plain: map[[2]netip.Addr]bool{}}
	var offsets []int64
	for _, p := range pairs {
		a, b := p.flows[0], p.flows[1]
		if p.sameEnds() && p.sameNumbers() {
			known.plain[a.hosts()] = true
		}
		if a.hasSYN && b.hasSYN {
			offsets = append(offsets, b.first-a.first)
		} else if p.anchors != nil && len(p.anchors.sides[0].anchors) > 0 {
			offsets = append(offsets, int64(p.anchors.delay(0, 0)))
		}
	}
	if n := len(offsets); n > 0 {
		slices.Sort(offsets)
		known.ahead = offsets[n/2]
		known.slack = usualSlack + time.Duration(offsets[n-1-n/10]-offsets[n/10])
		if n >= enoughSYNs {
			known.spread = time.Millisecond + time.Duration(offsets[n-1-n/100]-offsets[n/100])
		}
	}
	return known
}

func (known path) allows(p *pair) bool {
	a, b := p.flows[0], p.flows[1]
	if a.isStream() && known.plain[a.hosts()] && a.hosts() == b.hosts() {
		return false
	}
	if known.spread > 0 && a.hasSYN && b.hasSYN {
		return time.Duration(b.first-a.first-known.ahead).Abs() <= 2*known.spread
	}
	return known.slack == 0 || a.overlapsInTime(b, known.ahead, known.slack)
}

// leftOver counts the flows without a partner that may yet be one of the other capture's: they ran at the same
// time, with the same ends, or between hosts whose flows the path was seen to translate.
func (known path) leftOver(pairs []*pair, flows [2][]*flow) (n int64) {
	translated, keepsNumbers := map[[2]netip.Addr][2]netip.Addr{}, len(pairs) > 0
	for _, p := range pairs {
		if a, b := p.flows[0].hosts(), p.flows[1].hosts(); !p.sameEnds() {
			translated[a], translated[[2]netip.Addr{a[1], a[0]}] = b, [2]netip.Addr{b[1], b[0]}
		}
		keepsNumbers = keepsNumbers && uint32(p.shift) == 0
	}
	betweenHosts := func(key flowKey, hosts [2]netip.Addr) flowKey {
		key.Source, key.Destination, key.vni = netip.AddrPortFrom(hosts[0], 0), netip.AddrPortFrom(hosts[1], 0), 0
		return key
	}
	alone := map[flowKey][]*flow{}
	for _, b := range flows[1] {
		if b.partner == nil {
			key := betweenHosts(b.flowKey, b.hosts())
			alone[key], alone[b.flowKey] = append(alone[key], b), append(alone[b.flowKey], b)
		}
	}
	for _, a := range flows[0] {
		others := alone[a.flowKey]
		if hosts, found := translated[a.hosts()]; found {
			others = alone[betweenHosts(a.flowKey, hosts)]
		}
		at, _ := slices.BinarySearchFunc(others, a.first+known.ahead,
			func(b *flow, first int64) int { return cmp.Compare(b.first, first) })
		mayBe := func(b *flow) bool {
			numbersDiffer := keepsNumbers && a.hasSYN && b.hasSYN && a.isn != b.isn
			return !numbersDiffer && known.allows(&pair{flows: [2]*flow{a, b}}) &&
				a.overlapsInTime(b, known.ahead, cmp.Or(known.slack, usualSlack))
		}
		if a.partner == nil && slices.ContainsFunc(others[max(at-1, 0):min(at+1, len(others))], mayBe) {
			n++
		}
	}
	return n
}
