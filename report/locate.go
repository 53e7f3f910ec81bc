package report

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
	"wireproof/report/routegraph"
)

// locateView shows the routes of a search, and its bad and clean flows.
func locateView(l *event.Locate, d detail) (blocks []doc.Block) {
	if graph := routegraph.Figure(l); graph != nil {
		heading := doc.Heading("Routes of " + pairName(l.Sender, l.Receiver) + ", with the flows on each link")
		blocks = []doc.Block{heading, graph}
	}
	limit := d.items / 2
	line := func(f *event.TestedFlow) string { return tuple(l, f) + ": " + flowResult(f) }
	return slices.Concat(blocks,
		titledList("Bad flows", lines(l.FlowsIn(event.FlowBad), limit, line)),
		titledList("Clean flows", lines(l.FlowsIn(event.FlowClean), limit, line)))
}

// locateConclusion names the direction if it is one of several.
func locateConclusion(l *event.Locate, several bool) doc.Block {
	if several {
		return conclusionView(pairName(l.Sender, l.Receiver) + ": " + l.Conclusion)
	}
	return conclusionView(l.Conclusion)
}

// ticketPlaces gives the sentences of the searches that found damage.
func ticketPlaces(locates []*event.Locate) (sentences []string) {
	for _, l := range locates {
		if l.Spread == event.SpreadNone || l.Conclusion == "" {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("From %s to %s: %s", l.Sender, l.Receiver, l.Conclusion))
		if bad, clean := l.FlowsIn(event.FlowBad), l.FlowsIn(event.FlowClean); len(bad) > 0 && len(clean) > 0 {
			sentences = append(sentences,
				"One bad flow is "+tuple(l, bad[0])+", and one clean flow "+tuple(l, clean[0])+".")
		}
	}
	return sentences
}

// tuple is what a vendor needs to work out a flow's route.
func tuple(l *event.Locate, f *event.TestedFlow) string {
	return strings.ToUpper(l.Protocol) + " " + f.Source + " -> " + f.Destination +
		phrase.Known(" (flow label %#05x)", f.FlowLabel)
}

// flowResult gives the time from a flow's first damage to its last, or the time of its test if it had none.
func flowResult(f *event.TestedFlow) string {
	if f.Mismatches > 0 {
		return phrase.Joined(counted(f.Mismatches, "mismatch"), doc.Unbroken(timeSpan(f.First, f.Last)))
	}
	return phrase.Joined(size(f.BytesVerified)+" verified", doc.Unbroken(timeSpan(f.From, f.To)))
}
