package report

import (
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/ledger"
)

const (
	// sureEnough is the probability from which a ticket may ask to take something out of service.
	sureEnough = 0.99
	// maxNamed is how many of a kind a ticket names, before it counts the rest.
	maxNamed = 3
)

// cause is a place that the evidence points to, in the words of a ticket.
type cause struct {
	// where follows "data is damaged", and target follows "please inspect".
	where, target string
	// remedy follows "please" instead, if the place is one device and is sure. The others have none.
	remedy string
	// notCleared is a sentence about what lies around it.
	notCleared string
	// rival is where the next best account has it.
	rival    string
	doubtful bool
	nodes    []event.Node
}

// causesOf takes the places from the suspects, or else from the searches, or else from the captures.
func causesOf(r *ledger.Report, v result) (causes []cause) {
	if r.Verdict != event.Corrupt || r.Injected != "" {
		return nil
	}
	named := len(v.suspectLines()) > 0
	for _, s := range v.shownSuspects() {
		// A pair without a probability is only corrupt.
		if named && (s.Kind != event.SuspectPair || s.Probability > 0) {
			causes = append(causes, causeOfSuspect(s))
		}
	}
	if len(causes) > 0 {
		return causes
	}
	for _, l := range r.Locates {
		for _, place := range l.Places {
			causes = append(causes, causeOfSuspect(place.Suspect()))
		}
	}
	if len(causes) > 0 {
		return causes
	}
	return capturedCause(r)
}

func causeOfSuspect(s event.Suspect) cause {
	c := placeOf(s)
	for _, other := range some(s.Alternatives, maxNamed) {
		also := placeOf(other)
		c.where, c.target, c.remedy = c.where+", or "+also.where, c.target+", and "+also.target, ""
		c.nodes = append(c.nodes, also.nodes...)
	}
	if s.Next != nil {
		c.rival = placeOf(*s.Next).where
	}
	c.doubtful = s.Next != nil || s.Probability < sureEnough
	return c
}

// placeOf says what to do about a suspect, without its alternatives.
func placeOf(s event.Suspect) cause {
	c := cause{where: phrase.Where(s), target: phrase.Suspect(s), notCleared: phrase.NotCleared(s)}
	for _, node := range []*event.Node{s.Sender, s.Receiver} {
		if node != nil {
			c.nodes = append(c.nodes, *node)
		}
	}
	switch {
	case s.Kind == event.SuspectPair:
		c.target = "the path of " + c.target
	case len(c.nodes) > 0:
		c.target = "the host of " + c.nodes[0].WithoutPort().String()
		c.remedy = "inspect " + c.target + ", or move it to other hardware"
	case s.Shared == nil:
	case s.Rack != nil:
		c.nodes = s.Rack.Nodes
	case s.Gaps || s.AtSender || s.AtReceiver:
	case s.Kind == event.SuspectLink && len(s.Hops) == 2:
		c.remedy = "inspect or drain " + c.target
	case len(s.Hops) == 1:
		c.remedy = "inspect or drain " + s.Hops[0]
	}
	return c
}

// capturedCause is the one host that every capture puts the damage in, if only one pair had any.
func capturedCause(r *ledger.Report) []cause {
	corrupt := pairsWith(r.Pairs, event.Corrupt)
	placed := slices.DeleteFunc(slices.Clone(r.Evidence), func(m *event.Mismatch) bool { return m.Place == "" })
	differs := func(m *event.Mismatch) bool { return m.Place != placed[0].Place }
	if len(corrupt) != 1 || len(placed) == 0 || placed[0].Place == event.OnPath ||
		slices.ContainsFunc(placed, differs) {
		return nil
	}
	node := corrupt[0].Sender
	if placed[0].Place == event.InReceiver {
		node = corrupt[0].Receiver
	}
	name := node.WithoutPort().String()
	return []cause{{
		where: "inside the host " + name, target: "the memory and the network stack of " + name,
		nodes: []event.Node{node},
	}}
}

// lead is the first words of a ticket, and its title. It is empty without a cause.
func lead(causes []cause) string {
	if len(causes) == 0 {
		return ""
	}
	opening, named := "is damaged ", some(causes, maxNamed)
	if slices.ContainsFunc(named, func(c cause) bool { return c.doubtful }) {
		opening = "is damaged, most likely "
	}
	return opening + strings.Join(lines(named, maxNamed, func(c cause) string { return c.where }), "; and ") +
		phrase.Known("; and in %d more", len(causes)-len(named))
}

// request asks for as much as is shown of a cause.
func (c cause) request() string {
	if c.remedy != "" && !c.doubtful {
		return "Please " + c.remedy + "." + phrase.Known(" %s", c.notCleared)
	}
	return "Please inspect " + c.target + "." + phrase.Known(" %s", c.notCleared) +
		phrase.Known(" If that is sound, the damage is most likely %s.", c.rival)
}
