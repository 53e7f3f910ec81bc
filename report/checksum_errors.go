package report

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// checksumErrors is what a result shows of the damage that TCP caught.
type checksumErrors struct {
	// OnHosts says by how much the hosts' counts rose. The other three say so for the pairs that were
	// followed up, by outcome.
	OnHosts, Ours, NotOurs, Unsettled string
	// Open is the undamaged pair with the most errors that nothing explains, if there is one.
	Open *event.Pair
	// Counted and Captured count the discarded segments that only counters saw, and that a capture holds.
	Counted, Captured int64
	Datagrams         *event.Datagrams

	// byCounters is a pair whose damage only counters saw, if there is one.
	byCounters *event.Pair
	// discarded says that TCP discarded some of the test's own packets.
	discarded bool
	corrupt   bool
}

func (v result) checksumErrors() checksumErrors {
	e := checksumErrors{Datagrams: v.Datagrams, OnHosts: v.hostRises(), corrupt: v.Verdict == event.Corrupt}
	rose := map[event.FollowUpOutcome][]*event.Pair{}
	for i := range v.Pairs {
		pair := &v.Pairs[i]
		f := pair.FollowUp
		if f == nil {
			continue
		}
		e.discarded = e.discarded || f.Outcome == event.Ours
		if f.Outcome == event.Ours && f.By == event.ByCounters {
			e.Counted, e.byCounters = e.Counted+pair.Discarded, cmp.Or(e.byCounters, pair)
		}
		if f.ChecksumErrors > 0 && (f.Outcome != event.Unsettled || pair.Verdict != event.Corrupt) {
			rose[f.Outcome] = append(rose[f.Outcome], pair)
		}
	}
	e.Captured = max(0, v.Discarded-e.Counted-cmp.Or(v.Datagrams, &event.Datagrams{}).Discarded)
	e.discarded = e.corrupt && (e.discarded || e.Captured > 0)
	if open := rose[event.Unsettled]; len(open) > 0 {
		slices.SortStableFunc(open, func(a, b *event.Pair) int {
			return cmp.Compare(b.FollowUp.ChecksumErrors, a.FollowUp.ChecksumErrors)
		})
		e.Open = open[0]
	}
	e.Ours, e.NotOurs = v.rises(rose[event.Ours]), v.rises(rose[event.NotOurs])
	e.Unsettled = v.rises(rose[event.Unsettled])
	return e
}

// rises says where the errors of some pairs rose. In a mesh it also names the senders.
func (v result) rises(pairs []*event.Pair) string {
	if len(pairs) == 0 {
		return ""
	}
	oneSender := !slices.ContainsFunc(pairs, func(pair *event.Pair) bool { return pair.Sender != pairs[0].Sender })
	text := phrase.Joined(lines(pairs, screenDetail.items, func(pair *event.Pair) string {
		rise := "by " + phrase.Grouped(pair.FollowUp.ChecksumErrors) + " on " + v.names.of(pair.Receiver)
		if v.isMesh() && !oneSender {
			rise += " while " + v.names.of(pair.Sender) + " sent to it"
		}
		return rise
	})...)
	if v.isMesh() && oneSender {
		return "in the pairs that " + v.names.of(pairs[0].Sender) + " sends: " + text
	}
	return text
}

func (v result) hostRises() string {
	var rises []string
	for _, host := range v.Hosts {
		if n := host.TCPChecksumErrors; n != nil && *n > 0 {
			rises = append(rises, "by "+phrase.Grouped(*n)+" on "+cmp.Or(host.Node.Name, host.Node.Address))
		}
	}
	return listed(slices.Compact(rises), screenDetail.items)
}

// remark says what the errors mean. It is empty if there were none, or if other damage says more.
func (e checksumErrors) remark() string {
	switch {
	case e.discarded:
		return prose("discarded", e)
	case e.Open != nil:
		return prose("unsettled", e)
	case e.corrupt:
		return ""
	case e.NotOurs != "":
		return prose("not ours", e)
	case e.OnHosts != "":
		return prose("unexamined", e)
	}
	return ""
}

// followUpSteps gives the commands that would show what counters could not.
func (v result) followUpSteps() (steps []step) {
	e := v.checksumErrors()
	of := func(pair *event.Pair) string {
		if !v.isMesh() {
			return ""
		}
		return " for " + v.names.pair(pair.Sender, pair.Receiver)
	}
	if pair := e.byCounters; pair != nil {
		steps = append(steps, step{"To get the damaged bytes" + of(pair) + ":", pair.FollowUp.Command})
	}
	if pair := e.Open; pair != nil {
		orUDP := phrase.Known("open UDP port %d at the end that listens and test again, or ", pair.FollowUp.Port)
		purpose := "To settle it" + of(pair) + ", " + orUDP + "run this with CAP_NET_RAW at both ends:"
		steps = append(steps, step{purpose, pair.FollowUp.Command})
	}
	return steps
}
