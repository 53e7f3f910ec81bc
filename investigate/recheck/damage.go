package recheck

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
)

// maxUnlisted is how many of a pair's damaged flows count without being listed. More would save little traffic.
const maxUnlisted = 64

// Damage is what a log found.
type Damage struct {
	// Subjects are the corrupt pairs.
	Subjects []*Subject
	// Earlier says that the log is from a release that counted no flows.
	Earlier bool

	// whole is the history, less its pairs.
	whole History
}

// Subject is a corrupt pair, and how it was tested.
type Subject struct {
	Dialer, Listener event.Node
	Direction        event.Direction
	// Origin is the command that the user ran, and Command that of the test that was damaged. Both are only data.
	Origin, Command string
	// The caller sets Test from Command, and in a cluster the addresses that reach the two nodes.
	Test                     settings.Test
	DialerHost, ListenerHost string

	logged event.Pair
	hits   []hit
	// flows are the damaged ones that the log lists.
	flows []*oldFlow
	// seconds is how long it carried data.
	seconds float64
}

// oldFlow is a damaged flow, as the log has it.
type oldFlow struct {
	Flow
	datagram bool
	// sockets is nil if the log has only its port.
	sockets *event.Flow
	// via has the hops that a flow must cross to meet the same fault, if any are known.
	via   []hop
	named bool
}

// InCluster says that the dialling side was a node, and not the process that wrote the log.
func (s *Subject) InCluster() bool { return s.Dialer != s.Dialer.WithoutPort() }

func (s *Subject) ends() (ends event.Ends) {
	ends.Sender, ends.Receiver = event.Orient(s.Direction, s.Dialer, s.Listener)
	return ends
}

// Damage finds the corrupt pairs in the sum of the log's events.
func (l *Log) Damage(sum *event.Summary) (*Damage, error) {
	d := &Damage{Earlier: !blame.HasFlows(sum), whole: History{Bytes: sum.BytesVerified, PairCount: len(sum.Pairs)}}
	for _, p := range sum.Pairs {
		if d.whole.FlowCount += p.Flows; p.Verdict == event.Corrupt {
			d.Subjects = append(d.Subjects, &Subject{logged: p})
		}
	}
	if len(d.Subjects) == 0 {
		err := errors.New("the log shows no damaged pair, so there is nothing to recheck")
		if len(sum.Reasons) > 0 {
			err = fmt.Errorf("%w; it is incomplete: %s", err, sum.Reasons[0])
		}
		return nil, err
	}
	index := indexOf(d.Subjects)
	for _, h := range l.hits {
		if s := index.find(h.Ends, h.direction); s != nil {
			s.hits, d.whole.Hits = append(s.hits, h), append(d.whole.Hits, h.time)
		}
	}
	for _, s := range d.Subjects {
		if s.describe(l.commands, sum); s.Origin == "" {
			return nil, hint.With(errors.New("the log does not say how "+s.logged.Sender.String()+" was tested"),
				"recheck takes wireproof's own events or dumps; for a Trino log, 'wireproof report' prints a test")
		}
	}
	d.addTimes(l.intervals, index, sum)
	d.addFlows(l.locates, index, sum)
	return d, nil
}

// subjects finds a corrupt pair by any event's spelling of its nodes, in which a port may be a connection's.
type subjects map[event.Ends][]*Subject

func withoutPorts(e event.Ends) event.Ends {
	return event.Ends{Sender: e.Sender.WithoutPort(), Receiver: e.Receiver.WithoutPort()}
}

func indexOf(all []*Subject) subjects {
	index := subjects{}
	for _, s := range all {
		key := withoutPorts(s.logged.Ends())
		index[key] = append(index[key], s)
	}
	return index
}

func (index subjects) find(e event.Ends, direction event.Direction) *Subject {
	fits := func(logged, given event.Node) bool { return logged == given || logged == logged.WithoutPort() }
	for _, s := range index[withoutPorts(e)] {
		p := s.logged
		opposite := direction != "" && p.Direction == direction.Opposite()
		if fits(p.Sender, e.Sender) && fits(p.Receiver, e.Receiver) && !opposite {
			return s
		}
	}
	return nil
}

// describe takes the ends and the commands from the latest mismatch that tells them.
func (s *Subject) describe(commands map[string]string, sum *event.Summary) {
	latest := hit{direction: cmp.Or(s.logged.Direction, event.Forward)}
	for _, h := range s.hits {
		if (h.command != "" || latest.command == "") && (h.time.After(latest.time) || latest.command == "") {
			latest = h
		}
	}
	s.Direction = latest.direction
	s.Dialer, s.Listener = event.Orient(s.Direction, s.logged.Sender, s.logged.Receiver)
	// Dumps alone do not list a cluster's nodes, but each has its dialler's address as a node.
	if dialer, _ := event.Orient(s.Direction, latest.Sender, latest.Receiver); latest.isPart && latest.flow != nil {
		address, err := netip.ParseAddrPort(dialer.Address)
		if err != nil || int(address.Port()) != latest.flow.SourcePort {
			s.Dialer = dialer
		}
	}
	s.Origin = cmp.Or(commands[latest.run], latest.command, sum.Command)
	s.Command = cmp.Or(latest.command, s.Origin)
}

// addTimes finds when the corrupt pairs were tested: by their intervals, or else as a whole.
func (d *Damage) addTimes(intervals []interval, index subjects, sum *event.Summary) {
	tested := map[*Subject][]Span{}
	for _, i := range intervals {
		if s := index.find(i.Ends, i.direction); s != nil {
			// In a mesh, a pair's test may be a small part of an interval, which is also reported late.
			if end := time.UnixMilli(s.logged.To); s.logged.From != 0 && s.InCluster() {
				i.From, i.To = later(i.From, time.UnixMilli(s.logged.From)), earlier(i.To, end)
			}
			if tested[s] = append(tested[s], i.Span); i.damaged && !s.hitWithin(i.Span) {
				d.whole.Hits = append(d.whole.Hits, i.To)
			}
		}
	}
	for _, s := range d.Subjects {
		if tested[s] == nil && s.logged.From != 0 {
			tested[s] = []Span{{time.UnixMilli(s.logged.From), time.UnixMilli(s.logged.To)}}
		} else if len(intervals) == 0 && len(sum.Pairs) <= 2 && sum.Seconds > 0 {
			tested[s] = []Span{{sum.Time.Add(-time.Duration(sum.Seconds * float64(time.Second))), sum.Time}}
		}
		for _, h := range s.hits {
			if h.flow != nil && !h.flow.Opened.IsZero() {
				tested[s] = append(tested[s], Span{h.flow.Opened, h.time})
			}
		}
		for _, span := range joined(tested[s]) {
			s.seconds, d.whole.Tested = s.seconds+span.To.Sub(span.From).Seconds(), append(d.whole.Tested, span)
		}
	}
}

func (s *Subject) hitWithin(span Span) bool {
	// Only a run's first mismatches are listed, so the last of them settles most intervals.
	if len(s.hits) == 0 || s.hits[len(s.hits)-1].time.Before(span.From) {
		return false
	}
	const enough = 1000
	return slices.ContainsFunc(s.hits[:min(enough, len(s.hits))], func(h hit) bool {
		return !h.time.Before(span.From) && !h.time.After(span.To)
	})
}

// addFlows joins what mismatches, summaries and searches each tell of the damaged flows.
func (d *Damage) addFlows(locates []*event.Locate, index subjects, sum *event.Summary) {
	for _, s := range d.Subjects {
		s.addDumped()
		// A summary's flows name no nodes.
		for i, f := range sum.Flows {
			if !s.InCluster() && f.Direction == s.Direction && !f.OnControl() && len(sum.Pairs) <= 2 {
				old := s.flow(f.SourcePort, f.Datagram)
				old.sockets, old.Mismatches = &sum.Flows[i], max(old.Mismatches, f.Mismatches)
				d.whole.Hits = append(d.whole.Hits, f.Last)
			}
		}
	}
	suspects := suspectsIn(sum, locates)
	routes := slices.Clone(sum.Routes)
	for _, l := range locates {
		for _, f := range l.FlowsIn(event.FlowBad) {
			routes = append(routes, event.TracedFlow{
				Sender: l.Sender, Receiver: l.Receiver, SourcePort: f.SourcePort, Damaged: true, Route: f.Route,
				Datagram: l.Protocol == "udp", BytesVerified: f.BytesVerified, Mismatches: f.Mismatches,
			})
		}
	}
	for _, r := range routes {
		if s := index.find(r.Ends(), ""); s != nil && r.Damaged {
			old := s.flow(r.SourcePort, r.Datagram)
			if old.via, old.named = suspects.on(r.Route); r.BytesVerified > 0 && r.Mismatches >= old.Mismatches {
				old.Bytes = r.BytesVerified
			}
			old.Mismatches = max(old.Mismatches, r.Mismatches, 1)
		}
	}
	slices.SortFunc(d.whole.Hits, time.Time.Compare)
	d.whole.Hits = slices.CompactFunc(d.whole.Hits, time.Time.Equal)
}

// addDumped counts the mismatches on each connection that has a dump. With no summary, how far
// such a connection had got is all that is known of the bytes.
func (s *Subject) addDumped() {
	streams := map[event.MismatchID]*oldFlow{}
	for _, h := range s.hits {
		if h.flow != nil && !h.flow.OnControl() && h.direction == s.Direction {
			streams[h.stream] = s.flow(h.flow.SourcePort, h.flow.Datagram)
			streams[h.stream].sockets = h.flow
		}
	}
	reached := map[event.MismatchID]int64{}
	for _, h := range s.hits {
		if old := streams[h.stream]; old != nil && h.direction == s.Direction {
			if old.Mismatches += h.count; !h.inBody && s.logged.BytesVerified == 0 {
				reached[h.stream] = max(reached[h.stream], h.reached)
			}
		}
	}
	for stream, bytes := range reached {
		streams[stream].Bytes += bytes
	}
}

func (s *Subject) flow(port int, datagram bool) *oldFlow {
	at := slices.IndexFunc(s.flows, func(f *oldFlow) bool { return f.Port == port && f.datagram == datagram })
	if at < 0 {
		at, s.flows = len(s.flows), append(s.flows, &oldFlow{Flow: Flow{Port: port}, datagram: datagram})
	}
	return s.flows[at]
}

// pinnable says that a test can choose its source ports, and keeps them.
func pinnable(test settings.Test) bool {
	return test.Via == settings.ViaTCP && test.Shape != settings.Churn && test.Shape != settings.AllShapes
}

// repeatable says that a connection from the flow's port takes its route again.
func (s *Subject) repeatable(f *oldFlow) bool {
	return pinnable(s.Test) && f.datagram == s.Test.UDP && f.Port > 0 && f.Port < 1<<16 &&
		(f.sockets == nil || trace.Traceable(*f.sockets, s.Test.ClientPort != 0) == nil)
}

// history is that of some of the subjects, whose tests are known by now.
func (d *Damage) history(some []*Subject) History {
	h := d.whole
	for _, s := range some {
		p := Pair{Bytes: s.logged.BytesVerified, Mismatches: s.logged.Mismatches}
		p.Flows = cmp.Or(s.logged.Flows, s.Test.Parallel)
		for _, f := range s.flows {
			if p.Damaged = append(p.Damaged, f.Flow); !s.repeatable(f) {
				p.Damaged[len(p.Damaged)-1].Port = 0
			}
			p.Mismatches -= f.Mismatches
		}
		if unlisted := max(1, s.logged.DamagedFlows) - len(s.flows); unlisted > 0 {
			each := Flow{Mismatches: max(1, p.Mismatches/int64(unlisted))}
			p.Damaged = append(p.Damaged, slices.Repeat([]Flow{each}, min(unlisted, maxUnlisted))...)
		}
		p.Mismatches = s.logged.Mismatches
		h.Pairs, h.Planned = append(h.Pairs, p), max(h.Planned, s.Test.Limit())
		if d.Earlier {
			h.FlowCount = max(h.FlowCount, h.PairCount*p.Flows)
		}
	}
	return h
}
