package locate

import (
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/golden"
)

func testedFlows(bad, clean, undamaged int, hops ...*string) (flows []event.TestedFlow) {
	for i := range bad + clean + undamaged {
		flow := event.TestedFlow{State: event.FlowUndamaged, Route: event.Route{Hops: hops}}
		if i < bad {
			flow.State = event.FlowBad
		} else if i < bad+clean {
			flow.State = event.FlowClean
		}
		flows = append(flows, flow)
	}
	return flows
}

func TestLocated(t *testing.T) {
	hop := func(n int, addresses ...string) event.PlaceHop { return event.PlaceHop{Hop: n, Addresses: addresses} }
	place := func(evidence event.Evidence, hops ...event.PlaceHop) []event.Place {
		return []event.Place{{
			Evidence: evidence, Hops: hops, After: "10.0.0.1", Before: "10.0.9.1",
			Ports: make([]int, 8), CleanFlows: 24, Chance: 3e-5,
		}}
	}
	some, all := testedFlows(8, 24, 0), testedFlows(32, 0, 0)
	quoted := func(intactAt, damagedFrom, damaged int, wayBack event.Verdict) *event.Quotes {
		hops := []event.QuotedHop{{Hop: 3, Intact: 20}, {Hop: 4, Intact: 10, Damaged: damaged}}
		return &event.Quotes{Hops: hops, IntactAt: intactAt, DamagedFrom: damagedFrom, WayBack: wayBack}
	}
	var text strings.Builder
	for _, l := range []event.Locate{
		{Spread: event.SpreadNone, Flows: testedFlows(0, 0, 64)},
		{Spread: event.SpreadPorts, Flows: some, Places: place(event.ByHops, hop(3, "10.0.3.1"))},
		{Spread: event.SpreadPorts, Flows: some,
			Places: place(event.ByHops, hop(3, "10.0.3.1", "10.0.3.5"), hop(4, "10.0.4.1"))},
		{Spread: event.SpreadPorts, Flows: some,
			Places: place(event.ByHops, hop(2), hop(3, "10.0.3.1")), Unexplained: 2},
		{Spread: event.SpreadPorts, Flows: some, Places: place(event.ByHops, hop(2), hop(3))},
		{Spread: event.SpreadPorts, Flows: some, Places: append(
			place(event.ByLink, hop(2, "10.0.2.1"), hop(3, "10.0.3.1")), place(event.ByHops, hop(3, "10.0.3.9"))...)},
		{Spread: event.SpreadPorts, Flows: testedFlows(9, 55, 0, nil, new("10.0.9.1"))},
		{Spread: event.SpreadPorts, Flows: testedFlows(24, 8, 0, new("10.0.0.1"), new("10.0.9.1"))},
		{Spread: event.SpreadPorts, Flows: testedFlows(1, 8, 23), Untraced: "it is not allowed"},
		{Spread: event.SpreadConnections, Flows: some},
		{Spread: event.SpreadUnknown, Flows: testedFlows(0, 0, 32)},
		{Spread: event.SpreadUnknown, Flows: testedFlows(2, 0, 30)},
		{Spread: event.SpreadAll, Flows: all, Quotes: quoted(3, 4, 10, event.Intact),
			Places: place(event.ByQuotes, hop(3, "10.0.3.1"), hop(4, "10.0.4.1"))},
		{Spread: event.SpreadAll, Flows: all, Quotes: quoted(0, 1, 10, event.Intact),
			Places: place(event.ByQuotes, hop(0), hop(1, "10.0.0.1"))},
		{Spread: event.SpreadAll, Flows: all, Quotes: quoted(3, 4, 10, event.Corrupt)},
		{Spread: event.SpreadAll, Flows: all, Quotes: quoted(0, 0, 0, "")},
		{Spread: event.SpreadAll, Flows: all, Quotes: quoted(0, 0, 1, event.Intact)},
		{Spread: event.SpreadAll, Flows: all, Quotes: &event.Quotes{}},
	} {
		text.WriteString(conclusionOf(&l) + "\n")
	}
	golden.Check(t, "located", text.String())
}
