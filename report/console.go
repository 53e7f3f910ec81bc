package report

import (
	"cmp"
	"fmt"
	"io"

	"wireproof/internal/event"
)

// A run's first mismatches are printed in full, the next in brief, and the
// rest only counted.
const (
	fullMismatches  = 2
	briefMismatches = 10
)

// Console prints events for a person as they happen. It is an event.Sink that
// takes one event at a time.
type Console struct {
	// Log is the file that records every event, if there is one.
	Log string

	results, progress output
	bar               bar
	runs              map[string]*liveRun
	// unstarted counts the mismatches of runs for which no start event came.
	unstarted liveRun
	// triage is held until its summary has been printed, so that its conclusion comes last.
	triage *event.Triage
	// locates are held likewise.
	locates []*event.Locate
	// lastLines is how many lines the latest result had. A blank line sets long results apart.
	lastLines int
}

type output struct {
	to    io.Writer
	style Style
}

// liveRun is the progress of a run, or of a mesh or triage with all its tests.
type liveRun struct {
	peer                 string
	seconds, elapsed     float64
	limit, verified      int64
	mismatches, reported int64
	printed              int
	// rate is that of the latest interval, in bits per second.
	rate float64
}

// NewConsole returns a console that prints results to one writer, and
// progress and notices to another. It prints no errors.
func NewConsole(results io.Writer, resultsStyle Style, progress io.Writer, progressStyle Style) *Console {
	return &Console{
		results:  output{results, resultsStyle},
		progress: output{progress, progressStyle},
		bar:      bar{output: output{progress, progressStyle}},
		runs:     map[string]*liveRun{},
	}
}

// Emit implements event.Sink.
func (c *Console) Emit(e event.Event) {
	result, progress := printer{style: c.results.style}, printer{style: c.progress.style}
	switch e := e.(type) {
	case *event.Listening:
		result.wrap("", plain, "listening on "+e.Address)
	case *event.Plan:
		result.plan(e)
		if !e.DryRun {
			c.runs[e.Run] = &liveRun{peer: "mesh", seconds: e.Seconds}
		}
	case *event.Start:
		c.start(&progress, e)
	case *event.Interval:
		c.interval(&progress, e)
	case *event.Notice:
		progress.wrap("", plain, e.Message)
	case *event.Mismatch:
		if !c.mismatch(&result, e) {
			return
		}
	case *event.Triage:
		if c.runs[e.Run] == nil {
			result.triage(e)
		} else {
			result.triageTable(e)
			c.triage = e
		}
	case *event.Locate:
		c.locates = append(c.locates, e)
	case *event.Summary:
		delete(c.runs, e.Run)
		c.unstarted = liveRun{}
		result.summary(e)
		if c.triage != nil && c.triage.Run == e.Run {
			result.conclusion(c.triage)
		}
		for _, l := range c.locates {
			result.locate(l)
		}
		c.locates = nil
	case *event.Error:
		clear(c.runs)
	}
	c.print(&result, &progress)
}

func (c *Console) print(result, progress *printer) {
	if result.text.Len()+progress.text.Len() > 0 || len(c.runs) == 0 {
		c.bar.clear()
	}
	progress.flush(c.progress.to)
	const briefLines = 3
	if lines := result.lines(); lines > 0 {
		if c.lastLines > briefLines || lines > briefLines && (c.lastLines > 0 || c.results.style.Terminal) {
			fmt.Fprintln(c.results.to)
		}
		c.lastLines = lines
		result.flush(c.results.to)
	}
	c.bar.draw(c.runs)
}

// mismatch prints m in full, in brief or not at all, and says whether it printed anything.
func (c *Console) mismatch(p *printer, m *event.Mismatch) bool {
	r := cmp.Or(c.runs[m.Parent], c.runs[m.Run], &c.unstarted)
	r.reported += m.Count()
	r.printed++
	switch {
	case r.printed <= fullMismatches:
		p.mismatch(m)
	case r.printed <= briefMismatches:
		p.briefMismatch(m)
	case r.printed == briefMismatches+1:
		log := cmp.Or(c.Log, "--log FILE")
		kept := " records each one."
		if m.Parent != "" {
			// Triage and locate list only their first mismatches.
			kept = " records more of them."
		}
		p.wrap("", plain, "Further mismatches are counted, not printed; "+log+kept)
	default:
		return false
	}
	return true
}
