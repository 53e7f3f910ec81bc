package report

import (
	"html/template"

	"wireproof/internal/event"
	"wireproof/report/routegraph"
)

// pageLocate is what the page shows of one search.
type pageLocate struct {
	Title, Conclusion string
	Graph             template.HTML
	Flows             []pageTestedFlow
	More              int
}

type pageTestedFlow struct {
	*event.TestedFlow
	Tuple, Times string
}

func newPageLocate(l *event.Locate) (view pageLocate, err error) {
	view = pageLocate{Title: locateTitle(l), Conclusion: l.Conclusion}
	if graph := routegraph.New(l); graph != nil {
		view.Graph, err = graph.HTML()
		if err != nil {
			return view, err
		}
	}
	for _, state := range []event.FlowState{event.FlowBad, event.FlowClean} {
		shown, more := some(l.FlowsIn(state), maxPageFlows)
		for _, f := range shown {
			view.Flows = append(view.Flows, pageTestedFlow{f, tuple(l, f), flowTimes(f)})
		}
		view.More += more
	}
	return view, nil
}
