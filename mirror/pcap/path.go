package pcap

import (
	"net/netip"
	"slices"
	"time"

	"wireproof/internal/packet"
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
		}
	}
	if n := len(offsets); n > 0 {
		slices.Sort(offsets)
		known.ahead = offsets[n/2]
		known.slack = 250*time.Millisecond + time.Duration(offsets[n-1-n/10]-offsets[n/10])
		if n >= enoughSYNs {
			known.spread = time.Millisecond + time.Duration(offsets[n-1-n/100]-offsets[n/100])
		}
	}
	return known
}

func (known path) allows(p *pair) bool {
	a, b := p.flows[0], p.flows[1]
	if a.Protocol == packet.TCP && known.plain[a.hosts()] && a.hosts() == b.hosts() {
		return false
	}
	if known.spread > 0 && a.hasSYN && b.hasSYN {
		return time.Duration(b.first-a.first-known.ahead).Abs() <= 2*known.spread
	}
	return known.slack == 0 || a.overlapsInTime(b, known.ahead, known.slack)
}
