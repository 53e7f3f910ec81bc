package report

import (
	"fmt"
	"slices"

	"github.com/schollz/progressbar/v3"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

func (c *Console) start(e *event.Start) doc.Block {
	r := &liveRun{peer: e.Listener.Name, seconds: e.Seconds, limit: e.Bytes}
	if e.Role == event.Listener {
		r.peer = e.Dialer.Name
	}
	c.runs[e.Run] = r
	path := pairName(e.Dialer, e.Listener)
	switch {
	case len(e.Nodes) > 0:
		path, r.peer, r.names = phrase.Counted(len(e.Nodes), "node"), "cluster", namesOf(slices.Values(e.Nodes))
	case len(e.Directions) > 1:
		path += " and back"
	case slices.Contains(e.Directions, event.Reverse):
		path = pairName(e.Listener, e.Dialer)
	}
	if e.Role == event.Coordinator {
		return doc.Paragraph{Text: "investigating " + path}
	}
	load := phrase.Counted(e.Connections, "connection") + " " + limits(e.Seconds, e.Bytes)
	return doc.Paragraph{Text: "testing " + path + ", " + doc.Unbroken(load)}
}

// interval returns a line for a log. A terminal has the bar instead.
func (c *Console) interval(e *event.Interval) []doc.Block {
	r := c.runs[e.Run]
	if r == nil {
		return nil
	}
	r.elapsed = e.Elapsed
	r.verified += e.BytesVerified
	r.mismatches += e.Mismatches
	if e.Seconds > 0 {
		r.rate = 8 * float64(e.BytesVerified) / e.Seconds
	}
	if c.progress.style.Terminal {
		return nil
	}
	return []doc.Block{doc.Drawing(func(style doc.Style) [][]doc.Span {
		line := fmt.Sprintf("%7.1f s %13s %11s verified  %s",
			r.elapsed, phrase.Bitrate(r.rate), phrase.Size(r.verified), phrase.Counted(r.damaged(), "mismatch"))
		if len(c.runs) > 1 {
			line += "  " + shortened(r.peer, max(12, style.Width-len(line)-2))
		}
		return [][]doc.Span{{{Text: line}}}
	})}
}

// damaged counts mismatches so far. Their events may be ahead of the intervals.
func (r *liveRun) damaged() int64 { return max(r.mismatches, r.reported) }

// done is the fraction of the run that has passed, or -1 if it has no limit.
func (r *liveRun) done() float64 {
	done := -1.0
	if r.seconds > 0 {
		done = r.elapsed / r.seconds
	}
	if r.limit > 0 {
		done = max(done, float64(r.verified)/float64(r.limit))
	}
	return done
}

// bar shows all runs in progress on one line of a terminal.
type bar struct {
	output
	widget *progressbar.ProgressBar
	// spins says that the widget is a spinner, for runs with no common end.
	spins bool
}

const (
	barSteps = 100
	// barMargin is what the widget puts around the bar, and a spare column.
	barMargin = 12
)

func (b *bar) draw(runs map[string]*liveRun) {
	if !b.style.Terminal || len(runs) == 0 {
		return
	}
	var sum liveRun
	done := -1.0
	for _, r := range runs {
		sum.rate += r.rate
		sum.verified += r.verified
		sum.mismatches += r.damaged()
		done = r.done()
	}
	text := fmt.Sprintf("%s, %s verified, %s",
		phrase.Bitrate(sum.rate), phrase.Size(sum.verified), phrase.Counted(sum.mismatches, "mismatch"))
	if len(runs) > 1 {
		text, done = phrase.Counted(len(runs), "run")+", "+text, -1
	}
	// A line that wraps cannot be drawn over.
	text = text[:min(len(text), max(0, b.style.Width-barMargin))]
	if b.widget == nil || b.spins != (done < 0) {
		b.open(done < 0)
	}
	// The widget stops drawing once it is full, and a run may go on past its limit.
	_ = b.widget.Set(int(min(max(0, done)*barSteps, barSteps-1)))
	b.widget.Describe(text)
}

func (b *bar) open(spins bool) {
	const usualText = 50
	b.clear()
	steps := barSteps
	b.spins = spins
	if spins {
		steps = -1
	}
	b.widget = progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(b.to),
		progressbar.OptionSetWidth(min(max(1, b.style.Width-usualText-barMargin), 40)),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		// A spinner that turns by itself would draw over results.
		progressbar.OptionSetSpinnerChangeInterval(0))
}

func (b *bar) clear() {
	if b.widget != nil {
		_ = b.widget.Clear()
		b.widget = nil
	}
}
