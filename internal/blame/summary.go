package blame

import (
	"cmp"
	"slices"
	"time"

	"wireproof/internal/event"
)

// Explain gives a summary its suspects and accounts, from its own pairs, routes and labels.
func Explain(s *event.Summary) {
	s.Suspects, s.Accounts = []event.Suspect{}, nil
	if !slices.ContainsFunc(s.Pairs, isCorrupt) {
		return
	} else if !HasFlows(s) && s.Via == "" {
		s.Suspects = byVerdicts(s.Pairs)
		return
	}
	result := Infer(evidenceOf(s))
	s.Suspects = result.Suspects
	// Otherwise there was nothing to choose between.
	if (len(s.Pairs) > 2 || len(s.Routes) > 0) && s.Via == "" {
		s.Accounts = result.Leading()
	}
}

// HasFlows is false for the logs of earlier releases and of other programs.
func HasFlows(s *event.Summary) bool {
	return slices.ContainsFunc(s.Pairs, func(p event.Pair) bool { return p.Flows > 0 })
}

func isCorrupt(p event.Pair) bool { return p.Verdict == event.Corrupt }

func evidenceOf(s *event.Summary) *Evidence {
	e := &Evidence{Labels: map[event.Node]map[string]string{}, Proxied: s.Via != ""}
	for i := range s.Hosts {
		e.Labels[s.Hosts[i].Node] = s.Hosts[i].Labels
	}
	routes := map[event.Ends][]*event.TracedFlow{}
	for i := range s.Routes {
		routes[s.Routes[i].Ends()] = append(routes[s.Routes[i].Ends()], &s.Routes[i])
	}
	e.flows, e.spans = make([]flow, 0, len(s.Pairs)), make([]span, 0, len(s.Pairs))
	for i := range s.Pairs {
		e.addPair(&s.Pairs[i], routes[s.Pairs[i].Ends()])
	}
	return e
}

// addPair adds a pair's traced flows one by one, and the rest together.
func (e *Evidence) addPair(p *event.Pair, traced []*event.TracedFlow) {
	rest := Sample{
		Sender: p.Sender, Receiver: p.Receiver, Flows: max(1, p.Flows), Bytes: p.BytesVerified,
		From: time.UnixMilli(p.From), To: time.UnixMilli(p.To),
	}
	if isCorrupt(*p) {
		rest.Mismatches, rest.Damaged = max(1, p.Mismatches), max(1, p.DamagedFlows)
	}
	each := rest.Bytes / int64(rest.Flows)
	for _, f := range traced {
		one := rest
		one.SourcePort, one.Datagram, one.Route, one.Flows = f.SourcePort, f.Datagram, f.Route, 1
		one.Bytes, one.Mismatches = cmp.Or(f.BytesVerified, each), 0
		if f.Damaged && isCorrupt(*p) {
			one.Mismatches = max(1, f.Mismatches)
			rest.Damaged--
		}
		e.Add(one)
		rest.Flows, rest.Bytes, rest.Mismatches = rest.Flows-1, rest.Bytes-one.Bytes, rest.Mismatches-one.Mismatches
	}
	if rest.Mismatches = max(rest.Mismatches, int64(rest.Damaged)); rest.Damaged <= 0 {
		rest.Mismatches = 0
	}
	if rest.Flows > 0 || rest.Damaged > 0 {
		e.Add(rest)
	}
}
