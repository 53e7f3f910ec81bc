package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// maxRecentLegs bounds the clean traffic that is kept whole.
const maxRecentLegs = 4096

// evidence is the bursts that are kept, the oldest first. One with damage is kept whole, as its clean flows
// are what the damaged ones are compared with. Of an old clean one, only the damaged pairs' counts remain.
type evidence []*burst

// burst is a summary, taken apart so that it can lose flows and pairs.
type burst struct {
	// rest is the summary without its pairs and routes.
	rest       event.Summary
	legs       []*leg
	mismatches []*event.Mismatch
}

// leg is what one pair carried in a burst, or in several clean ones.
type leg struct {
	event.Pair
	// listed are the flows that were damaged, traced or tested again. One without a port stands for
	// damage beside the flows: to a datagram or to a control message.
	listed []*event.TracedFlow
}

// damage is a damaged flow in one burst.
type damage struct {
	*leg
	flow *event.TracedFlow
}

func burstOf(s *event.Summary, mismatches []*event.Mismatch) *burst {
	b := &burst{rest: *s, mismatches: mismatches}
	b.rest.Pairs, b.rest.Routes = nil, nil
	for _, pair := range s.Pairs {
		l := &leg{Pair: pair}
		for _, f := range s.Routes {
			if f.Ends() == pair.Ends() {
				l.listed = append(l.listed, &f)
			}
		}
		if pair.Mismatches > 0 && !slices.ContainsFunc(l.listed, isDamaged) {
			l.listed = append(l.listed, &event.TracedFlow{Damaged: true, Mismatches: pair.Mismatches})
		}
		b.legs = append(b.legs, l)
	}
	return b
}

// summary puts a burst together again, with the counts of what it still has.
func (b *burst) summary() *event.Summary {
	s := b.rest
	s.Verdict, s.BytesVerified, s.Mismatches, s.Discarded = event.Intact, 0, 0, 0
	if len(s.Reasons) > 0 {
		s.Verdict = event.Incomplete
	}
	for _, l := range b.legs {
		s.Pairs, s.Verdict = append(s.Pairs, l.Pair), s.Verdict.Worse(l.Verdict)
		s.BytesVerified += l.BytesVerified
		s.Mismatches += l.Mismatches
		s.Discarded += l.Discarded
		for _, f := range l.listed {
			if flow := *f; f.SourcePort != 0 {
				flow.Sender, flow.Receiver = l.Sender, l.Receiver
				s.Routes = append(s.Routes, flow)
			}
		}
	}
	s.BytesSent = max(s.BytesSent, s.BytesVerified)
	return &s
}

func isDamaged(f *event.TracedFlow) bool { return f.Damaged }

func (b *burst) damage() (all []damage) {
	for _, l := range b.legs {
		for _, f := range l.listed {
			if f.Damaged {
				all = append(all, damage{l, f})
			}
		}
	}
	return all
}

func (e evidence) damage() (all []damage) {
	for _, b := range e {
		all = append(all, b.damage()...)
	}
	return all
}

func (e evidence) legs(yield func(*leg) bool) {
	for _, b := range e {
		for _, l := range b.legs {
			if !yield(l) {
				return
			}
		}
	}
}

// sample is the pair's traffic, none of it told apart.
func (l *leg) sample() blame.Sample {
	return blame.Sample{
		Sender: l.Sender, Receiver: l.Receiver, Flows: l.Flows, Bytes: l.BytesVerified,
		From: time.UnixMilli(l.From), To: time.UnixMilli(l.To),
	}
}

func (l *leg) sampleOf(f *event.TracedFlow) blame.Sample {
	s := l.sample()
	s.SourcePort, s.Datagram, s.Route, s.Flows, s.Mismatches = f.SourcePort, f.Datagram, f.Route, 1, f.Mismatches
	if f.SourcePort != 0 {
		s.Bytes = f.BytesVerified
	} else {
		s.Bytes /= int64(max(1, l.Flows))
	}
	return s
}

// samples gives blame some of the damage, and the clean flows of the legs that began by some time.
func (e evidence) samples(some []damage, until time.Time) *blame.Evidence {
	samples, wanted := &blame.Evidence{}, map[*event.TracedFlow]bool{}
	for _, d := range some {
		wanted[d.flow] = true
	}
	for l := range e.legs {
		if l.From > until.UnixMilli() {
			continue
		}
		rest := l.sample()
		for _, f := range l.listed {
			one := l.sampleOf(f)
			if !f.Damaged || wanted[f] {
				samples.Add(one)
			}
			rest.Flows, rest.Bytes = rest.Flows-1, rest.Bytes-one.Bytes
		}
		if rest.Flows > 0 {
			samples.Add(rest)
		}
	}
	return samples
}

// forget drops some damaged flows, and their pairs' earlier clean traffic, which would dilute what is left.
func (e evidence) forget(all []damage) {
	until := map[event.Ends]int64{}
	for _, d := range all {
		until[d.Ends()] = max(until[d.Ends()], d.To)
		d.listed = slices.DeleteFunc(d.listed, func(f *event.TracedFlow) bool { return f == d.flow })
		d.Flows, d.DamagedFlows = d.Flows-1, d.DamagedFlows-1
		d.BytesVerified, d.Mismatches = d.BytesVerified-d.flow.BytesVerified, d.Mismatches-d.flow.Mismatches
		d.Discarded = min(d.Discarded, d.Mismatches)
	}
	for _, b := range e {
		b.legs = slices.DeleteFunc(b.legs, func(l *leg) bool {
			last, lost := until[l.Ends()]
			return lost && l.To <= last && !slices.ContainsFunc(l.listed, isDamaged)
		})
		if b.rest.Mismatches > 0 {
			b.dropStale()
		}
	}
}

// dropStale drops what the summary and the events say of damage that the burst no longer has.
func (b *burst) dropStale() {
	left := b.damage()
	if len(left) == 0 {
		b.strip()
		return
	}
	b.rest.Flows = slices.DeleteFunc(slices.Clone(b.rest.Flows), func(f event.Flow) bool {
		return !slices.ContainsFunc(left, func(d damage) bool {
			return d.flow.SourcePort == f.SourcePort || d.flow.SourcePort == 0
		})
	})
	b.mismatches = slices.DeleteFunc(b.mismatches, func(m *event.Mismatch) bool {
		return !slices.ContainsFunc(left, func(d damage) bool { return d.Ends() == endsOf(m) })
	})
}

func endsOf(m *event.Mismatch) event.Ends { return event.Ends{Sender: m.Sender, Receiver: m.Receiver} }

// strip leaves a clean burst only what holds for any part of its pairs.
func (b *burst) strip() {
	s := &b.rest
	b.mismatches, *s = nil, event.Summary{
		Header: s.Header, Role: s.Role, Command: s.Command, UDP: s.UDP, Loopback: s.Loopback,
		Suspects: []event.Suspect{},
	}
}

// aged returns what is left once the clean bursts before some time, or past maxRecentLegs, are folded.
func (e evidence) aged(before time.Time) (kept evidence) {
	ports := map[event.Ends][]int{}
	for _, d := range e.damage() {
		ports[d.Ends()] = append(ports[d.Ends()], d.flow.SourcePort)
	}
	old := len(e)
	for legs := 0; old > 0 && legs < maxRecentLegs && !e[old-1].rest.Time.Before(before); old-- {
		legs += max(1, len(e[old-1].legs))
	}
	var folded *burst
	for _, b := range e[:old] {
		if len(b.damage()) > 0 {
			kept, folded = append(kept, b), nil
			continue
		}
		for _, l := range b.legs {
			if ports[l.Ends()] == nil || l.BytesVerified == 0 {
				continue
			} else if folded == nil {
				folded = &burst{rest: b.rest}
				folded.strip()
				kept = append(kept, folded)
			}
			folded.fold(l, ports[l.Ends()])
		}
	}
	return append(kept, e[old:]...)
}

// fold adds a clean leg to the burst's own for the pair. It goes on counting only some ports by themselves.
func (b *burst) fold(l *leg, ports []int) {
	at := slices.IndexFunc(b.legs, func(have *leg) bool { return have.Ends() == l.Ends() })
	if at < 0 {
		pair := event.Pair{Sender: l.Sender, Receiver: l.Receiver, Verdict: event.Intact, From: l.From}
		at, b.legs = len(b.legs), append(b.legs, &leg{Pair: pair})
	}
	sum := b.legs[at]
	sum.BytesVerified, sum.Flows, sum.To = sum.BytesVerified+l.BytesVerified, sum.Flows+l.Flows, l.To
	for _, f := range l.listed {
		same := func(have *event.TracedFlow) bool { return have.SourcePort == f.SourcePort }
		if i := slices.IndexFunc(sum.listed, same); i >= 0 {
			sum.listed[i].BytesVerified += f.BytesVerified
			sum.Flows--
		} else if slices.Contains(ports, f.SourcePort) {
			sum.listed = append(sum.listed, new(*f))
		}
	}
}

// rename follows nodes to their new addresses, and says whether any of them has damage.
func (e evidence) rename(moved map[event.Node]event.Node) (damaged bool) {
	if len(moved) == 0 {
		return false
	}
	now := func(n event.Node) event.Node { return cmp.Or(moved[n], n) }
	for l := range e.legs {
		was := l.Ends()
		l.Sender, l.Receiver = now(l.Sender), now(l.Receiver)
		damaged = damaged || l.Mismatches > 0 && l.Ends() != was
	}
	for _, b := range e {
		b.rest.Hosts = slices.Clone(b.rest.Hosts)
		for i := range b.rest.Hosts {
			b.rest.Hosts[i].Node = now(b.rest.Hosts[i].Node)
		}
		for i, m := range b.mismatches {
			renamed := *m
			renamed.Sender, renamed.Receiver = now(m.Sender), now(m.Receiver)
			b.mismatches[i] = &renamed
		}
	}
	return damaged
}

// pairsOf lists the pairs of some damage, in the order in which they first came.
func pairsOf(all []damage) []event.Ends {
	first := map[event.Ends]int{}
	for i, d := range slices.Backward(all) {
		first[d.Ends()] = i
	}
	return slices.SortedFunc(maps.Keys(first), func(a, b event.Ends) int { return first[a] - first[b] })
}
