package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/printable"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// A run's first mismatch is printed in full, and the first of a few other kinds in brief. The rest are only counted.
const printedKinds = 3

// Console prints events for a person as they happen. It is an event.Sink that
// takes one event at a time.
type Console struct {
	// Log is the file that records every event, if there is one.
	Log string
	// Ticket is the file that the command writes its page or its zip to, if there is one.
	Ticket string

	results, progress output
	bar               bar
	runs              map[string]*liveRun
	// unstarted counts the mismatches of runs for which no start event came.
	unstarted liveRun
	// held has the results of triage and locate until their summary comes, so that their conclusion is last.
	held ledger.Report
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
	// printed has the kind of each mismatch that was printed, and abridged says that some other was not.
	printed  []event.Kind
	abridged bool
	// names are those of a mesh's nodes, and dump is the first that was kept.
	names names
	dump  string
	// node is the one whose pairs a mesh tests, if it is only one's.
	node *event.Node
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
	var result, progress []doc.Block
	switch e := e.(type) {
	case *event.Listening:
		result = []doc.Block{doc.Paragraph{Text: "listening on " + e.Address}}
	case *event.Plan:
		result = planView(e)
		if !e.DryRun {
			c.runs[e.Run] = &liveRun{
				peer: "mesh", seconds: e.Seconds, names: namesOf(slices.Values(e.Nodes)), node: e.Node,
			}
		}
	case *event.Start:
		progress = []doc.Block{c.start(e)}
	case *event.Interval:
		progress = c.interval(e)
	case *event.Notice:
		progress = []doc.Block{doc.Paragraph{Text: e.Message}}
	case *event.Mismatch:
		if result = c.mismatch(e); result == nil {
			return
		}
	case *event.Triage:
		c.held.Triages = append(c.held.Triages, e)
	case *event.Locate:
		c.held.Locates = append(c.held.Locates, e)
	case *event.Recheck:
		c.held.Recheck = e
	case *event.Summary:
		result = c.summary(e)
	case *event.Error:
		clear(c.runs)
	}
	c.print(doc.Text(c.results.style, result...), doc.Text(c.progress.style, progress...))
}

func (c *Console) print(result, progress string) {
	if result+progress != "" || len(c.runs) == 0 {
		c.bar.clear()
	}
	if progress != "" {
		fmt.Fprint(c.progress.to, progress)
	}
	const briefLines = 2
	if lines := strings.Count(result, "\n"); lines > 0 {
		if c.lastLines > briefLines || lines > briefLines && (c.lastLines > 0 || c.results.style.Terminal) {
			result = "\n" + result
		}
		c.lastLines = lines
		fmt.Fprint(c.results.to, result)
	}
	c.bar.draw(c.runs)
}

// mismatch shows m in full, in brief or not at all.
func (c *Console) mismatch(m *event.Mismatch) []doc.Block {
	r := cmp.Or(c.runs[m.Parent], c.runs[m.Run], &c.unstarted)
	r.reported += m.Count()
	if r.dump == "" && m.Dump != nil {
		r.dump = *m.Dump
	}
	var kind event.Kind
	if len(m.Findings) > 0 {
		kind = m.Findings[0].Kind
	}
	if slices.Contains(r.printed, kind) || len(r.printed) == printedKinds {
		return c.furtherMismatches(r, m)
	}
	r.printed = append(r.printed, kind)
	pair := pairName(m.Sender, m.Receiver)
	if r.names != nil {
		pair = r.names.pair(m.Sender, m.Receiver)
	}
	if len(r.printed) > 1 {
		return []doc.Block{doc.Paragraph{Text: "mismatch: " + pair + ": " + facts.Headline(m)}}
	}
	return []doc.Block{doc.Title{Text: "mismatch: " + pair, Tone: doc.Bad}, mismatchFields(m, screenDetail)}
}

// furtherMismatches says, once in a run, where to find those that are not printed.
func (c *Console) furtherMismatches(r *liveRun, m *event.Mismatch) []doc.Block {
	if r.abridged {
		return nil
	}
	r.abridged = true
	where, kept := cmp.Or(c.Log, "--log FILE"), "each one"
	if c.Log == "" && r.dump != "" {
		where, kept = filepath.Dir(r.dump), "more of them"
	} else if m.Parent != "" { // triage and locate list only their first mismatches
		kept = "more of them"
	}
	text := "Further mismatches are only counted here; " + where + " records " + kept + "."
	return []doc.Block{doc.Paragraph{Text: text}}
}

// summary fits a screen, and ends with the conclusion and one command.
func (c *Console) summary(s *event.Summary) []doc.Block {
	r, held := cmp.Or(c.runs[s.Run], new(c.unstarted)), c.held
	delete(c.runs, s.Run)
	c.unstarted, c.held = liveRun{}, ledger.Report{}

	v := newResult(s, screenDetail)
	conclusion, steps := conclusions(&held, v)
	switch {
	case len(held.Triages) > 0: // its conclusion has a command
	case s.Verdict == event.Corrupt && s.Kept != "":
		steps = append(steps, c.keptStep(s, len(held.Locates) > 0))
	case s.Verdict == event.Corrupt && r.dump != "":
		steps = append(steps, step{"To see the bytes:", printable.Command("wireproof", "diff", r.dump)})
	case s.Verdict != event.Intact && s.Role != event.Listener:
		steps = append(steps, v.repeatStep())
	}
	next := append(stepsView(some(runnable(steps), 1)...), v.healthLine(r.node))
	return slices.Concat([]doc.Block{v.title()}, v.body(), searches(&held, screenDetail), conclusion, next)
}

// keptStep reports on the events that a run kept. After a search, what is left to do is the ticket.
func (c *Console) keptStep(s *event.Summary, searched bool) step {
	kept := s.Kept
	if strings.HasPrefix(kept, "-") {
		kept = "./" + kept
	}
	command := printable.Command("wireproof", "report", kept)
	if c.Ticket != "" {
		return step{"The ticket is in " + c.Ticket + ". To see the bytes and the hosts here:", command}
	}
	if searched && s.Injected == "" {
		return step{"To make a ticket:", command + " --format zip > ticket.zip"}
	}
	return step{"To see the bytes and the hosts (or, with --format zip, a ticket):", command}
}
