package routegraph

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/golden"
	"wireproof/report/doc"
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
	figure := Figure(fourRoutes())
	text := doc.Text(doc.Style{}, figure)
	golden.Check(t, "text", text)
	for line := range strings.Lines(doc.Text(doc.Style{Color: true}, figure)) {
		if strings.Contains(line, "\x1b") != strings.Contains(line, "<- suspect") {
			t.Errorf("only a suspect is painted: %q", line)
		}
	}
	var html strings.Builder
	if err := newGraph(fourRoutes()).writeSVG(&html); err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "html", html.String())
	if strings.Contains(html.String(), "<alpha>") || strings.Contains(html.String()+text, "\x1b") {
		t.Error("a node's name is not plain text")
	}
}

func TestUntracedFlowsHaveNoGraph(t *testing.T) {
	if g := Figure(&event.Locate{Flows: []event.TestedFlow{{State: event.FlowBad}}}); g != nil {
		t.Errorf("%+v", g)
	}
}

func TestCleanBranchesAreFolded(t *testing.T) {
	l := &event.Locate{}
	for i := range 64 {
		flow := event.TestedFlow{State: event.FlowClean}
		flow.Hops = []*string{
			new("10.1.0.2"), new(fmt.Sprintf("10.2.%d.2", i%4)), new(fmt.Sprintf("10.3.%d.2", i%16)),
			new(fmt.Sprintf("10.4.%d.2", i%4)), new("10.5.0.2"),
		}
		if i%16 == 5 {
			flow.State = event.FlowBad
		}
		l.Flows = append(l.Flows, flow)
	}
	text := doc.Text(doc.Style{}, Figure(l))
	words := strings.Join(strings.Fields(text), " ")
	for _, want := range []string{"10.3.5.2 4 0", "(3 routers) 0 48", "(15 routers) 0 12", "10.4.1.2"} {
		if !strings.Contains(words, want) || strings.Count(text, "\n") > 14 {
			t.Errorf("want %q in a few rows:\n%s", want, text)
		}
	}
}
