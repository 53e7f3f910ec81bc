package routegraph

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/golden"
)

// fourRoutes has a bad second branch, a silent fourth, and one hop that was not asked.
func fourRoutes() *event.Locate {
	l := &event.Locate{Sender: event.Node{Name: "<alpha>\x1b[2J"}, Places: []event.Place{{
		Evidence: event.ByHops, Hops: []event.PlaceHop{{Hop: 2, Addresses: []string{"10.2.2.2"}, Suspect: true}},
	}}}
	for i := range 12 {
		flow := event.TestedFlow{State: event.FlowClean}
		flow.Hops = []*string{new("10.1.0.2"), new(fmt.Sprintf("10.2.%d.2", 1+i%4)), new("10.3.0.1"), new("10.4.0.2")}
		switch {
		case i%4 == 1:
			flow.State = event.FlowBad
		case i%4 == 3:
			flow.Hops[1] = nil
		case i == 10:
			flow.Hops[2], flow.Unasked = nil, []int{3}
		}
		l.Flows = append(l.Flows, flow)
	}
	return l
}

func TestDrawings(t *testing.T) {
	g := New(fourRoutes())
	var text strings.Builder
	for _, line := range g.Text() {
		fmt.Fprintln(&text, line.Text)
		if line.Suspect != strings.Contains(line.Text, "> 10.2.2.2") {
			t.Errorf("%+v", line)
		}
	}
	golden.Check(t, "text", text.String()+strings.Join(g.Notes(), "\n")+"\n")
	html, err := g.HTML()
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "html", string(html))
	if strings.Contains(string(html), "<alpha>") || strings.Contains(string(html)+text.String(), "\x1b") {
		t.Error("a node's name is not plain text")
	}
}

func TestUntracedFlowsHaveNoGraph(t *testing.T) {
	if g := New(&event.Locate{Flows: []event.TestedFlow{{State: event.FlowBad}}}); g != nil {
		t.Errorf("%+v", g)
	}
}
