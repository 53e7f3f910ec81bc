package trace

import (
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// flowOf is a connection from the dialler's own address, which the listener sees as another or the same.
func flowOf(direction event.Direction, own, seen string) event.Flow {
	flow := event.Flow{Direction: direction, Connection: 1}
	flow.Sender, flow.Receiver = event.Orient(direction, event.Socket{Local: own}, event.Socket{Remote: seen})
	return flow
}

func TestOnlyAFlowThatProbesWouldFollowIsTraceable(t *testing.T) {
	const v4, v6 = "127.0.0.1:4000", "[::1]:4000"
	datagrams := flowOf(event.Reverse, v6, v6)
	datagrams.Datagram = true
	for name, c := range map[string]struct {
		flow    event.Flow
		pinned  bool
		refusal string
	}{
		"direct":                  {flow: flowOf(event.Forward, v4, v4)},
		"NAT that keeps the port": {flow: flowOf(event.Reverse, v4, "127.0.0.2:4000")},
		"NAT that changes it":     {flow: flowOf(event.Reverse, v4, "127.0.0.2:5000"), refusal: "source port"},
		"a pipe":                  {flow: flowOf(event.Forward, "pipe", v4), refusal: "no IP address"},
		"IPv6":                    {flow: flowOf(event.Forward, v6, v6)},
		"IPv6 back":               {flow: flowOf(event.Reverse, v6, v6), refusal: "flow label"},
		"IPv6 back, pinned":       {flow: flowOf(event.Reverse, v6, v6), pinned: true},
		"IPv6 back, datagrams":    {flow: datagrams},
	} {
		err := Traceable(c.flow, c.pinned)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestASummarySaysWhyItHasNoRoutes(t *testing.T) {
	data := flowOf(event.Forward, "127.0.0.1:4000", "127.0.0.2:5000")
	control := data
	control.Connection = 0
	for name, c := range map[string]struct {
		summary event.Summary
		notes   int
	}{
		"behind NAT":            {event.Summary{Flows: []event.Flow{control, data}}, 1},
		"on loopback":           {event.Summary{Flows: []event.Flow{data}, Loopback: true}, 0},
		"with no damaged data":  {event.Summary{Flows: []event.Flow{control}}, 0},
		"with no damage at all": {},
	} {
		AddRoutes(&c.summary, func(flows []event.Flow) ([]event.TracedFlow, error) {
			return Routes(t.Context(), Target{}, flows)
		})
		if len(c.summary.Notes) != c.notes || c.summary.Routes != nil {
			t.Errorf("%s: the notes are %q, and the routes %v", name, c.summary.Notes, c.summary.Routes)
		}
	}
}

func TestAReceiverRefusesProbesOutOfRange(t *testing.T) {
	for _, probes := range [][]Probe{
		{{Port: 0, TTL: 1}}, {{Port: 1 << 16, TTL: 1}}, {{Port: 1, TTL: 0}}, {{Port: 1, TTL: MaxHops + 1}},
		slices.Repeat([]Probe{{Port: 1, TTL: 1}}, maxProbes+1),
	} {
		if CheckProbes(probes) == nil {
			t.Errorf("%d probes like %+v were taken", len(probes), probes[0])
		}
	}
	if err := CheckProbes(nil); err != nil {
		t.Errorf("an empty question was refused: %v", err)
	}
}
