// Package diffrun is one run of the diff command: it opens the inputs, reports
// each comparison as it is read, and adds up the verdict.
package diffrun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

const (
	// Of many comparisons, the first of each of the first few groups is shown in full.
	fullReports = 5
	// findingsWithHex bounds the hex in one report.
	findingsWithHex = 50
)

// Options are the command's flags, parsed.
type Options struct {
	// Formats are those of the first and the second input; an empty one is detected.
	Formats [2]paste.Format
	// Column, if set, says how an application reads the halves.
	Column  *mirror.Column
	Context int
	Style   doc.Style
	// HTML is the path of a page to write, and Extract a directory for the halves.
	HTML, Extract string
	ShowForeign   bool
}

// IO is what a run reads from and reports to.
type IO struct {
	Stdin *os.File
	// Text takes the report for people, and Events the one for programs.
	Text   io.Writer
	Events event.Sink
	// Terminal, if set, takes a progress bar.
	Terminal io.Writer
	// Warn takes a problem that does not affect the verdict.
	Warn func(error)
	// Failure says why results can no longer be written, which ends the run.
	Failure func() error
}

// Run reports on each pair and event as it is read.
type Run struct {
	options Options
	streams IO

	verdict *verdict
	groups  mirror.Grouper
	page    diffview.Page
	full    int
	// progress is set while files are compared on disk.
	progress *progress
	// closing, if set, counts the files of two folders.
	closing string
	// printed and brief say whether text was printed yet, and whether the last was a single line.
	printed, brief bool
	// failure is the first flag that could not be honoured. The reports go on.
	failure error
}

// New starts a run.
func New(options Options, streams IO) *Run {
	page := diffview.Page{ShowForeign: options.ShowForeign}
	return &Run{options: options, streams: streams, verdict: newVerdict(), page: page}
}

// Pair compares two halves and reports on them. It implements paste.Handler.
func (r *Run) Pair(p *paste.Pair) error { return r.compared(p, p.Compare(r.view())) }

func (r *Run) view() mirror.View {
	return mirror.View{Context: r.options.Context, Findings: findingsWithHex}
}

func (r *Run) compared(p *paste.Pair, diff *event.Diff) error {
	if p.Mismatch != nil {
		r.verdict.firstSight(p.Mismatch) // a dump is always shown, and its event is then not shown again
	}
	if r.options.Extract != "" {
		r.extract(p, diff)
	}
	if r.options.Column != nil {
		var err error
		diff.Values, err = p.Values(*r.options.Column)
		r.fail("--as", err)
	}
	return r.report(diff)
}

func (r *Run) extract(p *paste.Pair, diff *event.Diff) {
	if len(p.Gaps) > 0 {
		r.fail("--extract", errors.New("the paste does not show all of the bytes"))
		return
	}
	paths, err := p.Extract(r.options.Extract, r.groups.Total()+1)
	r.fail("--extract", err)
	if err == nil {
		diff.Notes = append(diff.Notes, fmt.Sprintf("The halves are in %s and %s.", paths[0], paths[1]))
	}
}

// Event implements paste.Handler. It passes on what a reader further down the pipe needs for the verdict.
func (r *Run) Event(e event.Event, from event.Input) error {
	r.verdict.add(e)
	switch e := e.(type) {
	case *event.Mismatch:
		if r.verdict.firstSight(e) {
			return r.excerpt(paste.FromMismatch(e, from))
		}
	case *event.Diff:
		return r.excerpt(e)
	case *event.Summary:
		r.streams.Events.Emit(e)
		if e.Parent == "" {
			r.page.AddVerdict(e)
			r.print(false, diffview.Verdict(e))
		}
	case *event.Start:
		r.streams.Events.Emit(e)
	}
	return r.streams.Failure()
}

// Torn implements paste.Handler. The lost event may have been a mismatch, so
// it counts as a run that no summary closes, here and further down the pipe.
func (r *Run) Torn(at event.Input, atEnd bool) error {
	if !atEnd && r.verdict.torn == nil {
		r.verdict.torn = &at
	}
	return r.Event(event.Stamp(&event.Start{Header: event.Header{Run: "unknown"}}), at)
}

func (r *Run) excerpt(diff *event.Diff) error {
	if r.options.Column != nil || r.options.Extract != "" {
		err := errors.New("they need whole halves, and an event holds only excerpts")
		r.fail("--as and --extract", hint.With(err, "give diff the dump"))
	}
	return r.report(diff)
}

func (r *Run) fail(flag string, err error) {
	if err != nil {
		r.failure = cmp.Or(r.failure, fmt.Errorf("%s: %w", flag, err))
	}
}

func (r *Run) report(diff *event.Diff) error {
	r.verdict.compared = r.verdict.compared.Worse(diff.Verdict())
	r.streams.Events.Emit(event.Stamp(diff))
	first := diff.Unpaired == "" && r.groups.Add(diff)
	if r.options.HTML != "" {
		r.page.Add(diff, first)
	}
	if first && r.full < fullReports {
		r.full++
		r.print(false, diffview.Diff(diff)...)
	} else {
		r.print(true, diffview.Brief(diff))
	}
	return r.streams.Failure()
}

// print writes blocks at once, after a blank line unless they and those before are brief.
func (r *Run) print(brief bool, blocks ...doc.Block) {
	r.progress.clear()
	text := doc.Text(r.options.Style, blocks...)
	if r.printed && (!brief || !r.brief) {
		text = "\n" + text
	}
	_, _ = io.WriteString(r.streams.Text, text) // Failure reports the error
	r.printed, r.brief = true, brief
}

// say gives a sentence to both people and programs.
func (r *Run) say(text string) {
	r.streams.Events.Emit(event.Stamp(&event.Notice{Message: text}))
	r.print(false, doc.Paragraph{Text: text})
}

// Finish sums up what was read. Unread is why the rest could not be.
func (r *Run) Finish(unread error) (event.Verdict, error) {
	if r.groups.Total() > 1 {
		r.page.Groups = event.Stamp(r.groups.Groups())
		r.streams.Events.Emit(r.page.Groups)
		r.print(false, diffview.Groups(r.page.Groups)...)
	}
	if r.closing != "" {
		r.page.AddReason(r.closing)
		r.say(r.closing)
	}
	verdict, reported := r.verdict.close()
	if reason := r.verdict.reason(verdict); reason != "" {
		r.page.AddReason(reason)
		r.say(fmt.Sprintf("%s: %s", verdict, reason))
	}
	if r.streams.Failure() != nil {
		unread = nil // the stream's owner reports it
	}
	err := errors.Join(unread, reported, r.failure)
	if r.options.HTML != "" && (err == nil || verdict == event.Corrupt) {
		err = errors.Join(err, r.writePage(verdict))
	}
	return verdict, err
}

func (r *Run) writePage(verdict event.Verdict) error {
	var page bytes.Buffer
	err := r.page.Write(&page, verdict)
	if err == nil {
		err = os.WriteFile(r.options.HTML, page.Bytes(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
