package report

import (
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/routegraph"
)

// The most flows of each kind that are listed. With a place, the graph says more.
const (
	maxTextFlows   = 6
	maxPlacedFlows = 2
	maxPageFlows   = 24
)

func locateTitle(l *event.Locate) string { return "Routes of " + pairText(l.Sender, l.Receiver) }

// seriesName words a coordinator's start event, by the command that wrote it.
func seriesName(e *event.Start) string {
	if strings.HasPrefix(e.Command, "wireproof locate ") {
		return "looking for bad routes of "
	}
	return "triage of "
}

func (p *printer) locate(l *event.Locate) {
	if graph := routegraph.New(l); graph != nil {
		p.heading(locateTitle(l) + ", with the flows on each link:")
		for _, line := range graph.Text() {
			if line.Suspect {
				line.Text = p.paint(red, line.Text)
			}
			p.line(line.Text)
		}
		for _, note := range graph.Notes() {
			p.wrap("  ", plain, note)
		}
	}
	limit := maxTextFlows
	if len(l.Places) > 0 {
		limit = maxPlacedFlows
	}
	p.testedFlows(l, event.FlowBad, "Bad", limit)
	p.testedFlows(l, event.FlowClean, "Clean", limit)
	p.heading("Conclusion: " + l.Conclusion)
}

func (p *printer) testedFlows(l *event.Locate, state event.FlowState, title string, limit int) {
	var lines []string
	for _, f := range l.FlowsIn(state) {
		lines = append(lines, tuple(l, f)+": "+flowResult(f))
	}
	if len(lines) > 0 {
		p.heading(title + " flows:")
		p.bullets(lines, limit)
	}
}

// tuple is what a vendor needs to work out a flow's route.
func tuple(l *event.Locate, f *event.TestedFlow) string {
	return unbroken(strings.ToUpper(l.Protocol)+" "+f.Source) + " " + unbroken("-> "+f.Destination) +
		known(" "+unbroken("(flow label %#05x)"), f.FlowLabel)
}

func flowResult(f *event.TestedFlow) string {
	if f.Mismatches > 0 {
		return phrase.Counted(f.Mismatches, "mismatch") + ", " + flowTimes(f)
	}
	return unbroken(phrase.Size(f.BytesVerified)) + " verified, " + flowTimes(f)
}

// flowTimes gives the time from a flow's first damage to its last, or the time of its test if it had none.
func flowTimes(f *event.TestedFlow) string {
	from, to := f.From.UTC(), f.To.UTC()
	if !f.First.IsZero() {
		from, to = f.First.UTC(), f.Last.UTC()
	}
	if from.Equal(to) {
		return unbroken(utc(from))
	}
	end := "15:04:05.000 UTC"
	if from.Format(time.DateOnly) != to.Format(time.DateOnly) {
		end = time.DateOnly + " " + end
	}
	return unbroken(strings.TrimSuffix(utc(from), " UTC") + " to " + to.Format(end))
}
