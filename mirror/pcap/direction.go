package pcap

import (
	"net/netip"
	"time"
)

// Basis says how the original of a changed packet was told from it.
type Basis uint8

// The bases. The first three are for two captures, and the others for one.
const (
	ByTTL Basis = iota + 1
	ByTiming
	ByFileOrder
	ByChecksum
	ByMajority
	ByRetransmission
)

// direction says which capture is nearer a flow's sender.
type direction struct {
	upstream int
	basis    Basis
}

// towards takes the first capture as the upstream one if measure is positive, and otherwise the second.
func towards(measure int64, basis Basis) direction {
	if measure > 0 {
		return direction{0, basis}
	}
	return direction{1, basis}
}

// directions finds each pair's direction. A pair that shows none takes that of
// others between the same hosts.
func directions(pairs []*pair) []direction {
	found, votes := make([]direction, len(pairs)), map[[2]netip.Addr][2]int{}
	vote := func(hosts [2]netip.Addr, upstream int) {
		count := votes[hosts]
		count[upstream]++
		votes[hosts] = count
	}
	for i, p := range pairs {
		found[i] = p.direction()
		if hosts := p.flows[0].hosts(); found[i].basis == ByTiming && hosts[0] != hosts[1] {
			vote(hosts, found[i].upstream)
			vote([2]netip.Addr{hosts[1], hosts[0]}, 1-found[i].upstream)
		}
	}
	for i, p := range pairs {
		if count := votes[p.flows[0].hosts()]; found[i].basis == ByFileOrder && (count[0] == 0) != (count[1] == 0) {
			found[i] = towards(int64(count[0]), ByTiming)
		}
	}
	return found
}

// jitter is what two timestamps of one packet at one place may differ by.
const jitter = int64(4 * time.Microsecond)

func (p *pair) direction() direction {
	a, b := p.flows[0], p.flows[1]
	if a.ttl != b.ttl {
		return towards(int64(a.ttl)-int64(b.ttl), ByTTL)
	}
	if a.outerTTL != b.outerTTL && a.outerTTL > 0 && b.outerTTL > 0 {
		return towards(int64(a.outerTTL)-int64(b.outerTTL), ByTTL)
	}
	// A reply takes longer to arrive at the capture nearer the sender of the request. Each wait is read
	// from one clock, so the clocks need not agree.
	if p.openedAlike() {
		waitA, waitB := a.reverse.first-a.first, b.reverse.first-b.first
		if longer := waitA - waitB; max(longer, -longer) > jitter+max(waitA, -waitA)/500 {
			return towards(longer, ByTiming)
		}
	}
	// These waits are for different packets, so they need a wide margin.
	if waitA, waitB := a.quickestAck, b.quickestAck; min(waitA, waitB) > 0 &&
		max(waitA, waitB) > 2*min(waitA, waitB)+4*jitter {
		return towards(waitA-waitB, ByTiming)
	}
	return direction{0, ByFileOrder}
}

// openedAlike says that both captures hold the same first packet of each direction.
func (p *pair) openedAlike() bool {
	a, b := p.flows[0], p.flows[1]
	if a.reverse == nil || b.reverse == nil {
		return false
	}
	alike := func(a, b *flow) bool {
		if a.begun {
			return a.hasSYN && b.hasSYN
		}
		return len(a.datagrams) > 0 && len(b.datagrams) > 0 && a.datagrams[0].key == b.datagrams[0].key
	}
	return alike(a, b) && alike(a.reverse, b.reverse)
}
