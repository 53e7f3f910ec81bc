package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
	"wireproof/report/diffview"
	"wireproof/report/ledger"
	"wireproof/report/routegraph"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	layout = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(pageFuncs()).Parse(pageHTML))
	})
)

// The longest lists on a page, which must stay small enough to attach.
const (
	maxPageItems    = 50
	maxPageRows     = 20
	maxPageHosts    = 20
	maxPageEvidence = 30
	openEvidence    = 2
)

// page is what page.html shows.
type page struct {
	CSS                      template.CSS
	Verdict                  event.Verdict
	Headline, Period, Ticket string
	Figures                  []Row
	Remarks, Steps           []Remark
	Lists                    []pageList
	Heat                     *heatMap
	Chart                    *chart
	Triages                  []pageTriage
	Locates                  []pageLocate
	Evidence                 []pageMismatch
	Omitted                  string
	Pairs                    []*event.Pair
	MorePairs                int
	Flows                    []event.Flow
	MoreFlows                int
	Hosts                    []event.Host
	MoreHosts                int
}

type pageList struct {
	Title string
	Items []string
	More  int
}

type pageTriage struct {
	*event.Triage
	Runs    []event.Overlay
	Remarks []Remark
}

type pageMismatch struct {
	*event.Mismatch
	Open      bool
	Facts     []Row
	Diagnosis template.HTML
}

func writePage(w io.Writer, r *ledger.Report, options Options) error {
	s := &r.Summary
	view := page{
		CSS:     template.CSS(pageCSS) + diffview.CSS() + routegraph.CSS,
		Verdict: r.Verdict, Headline: headline(s), Period: period(r),
		Figures: figures(s), Remarks: remarks(s), Steps: nextSteps(r, maxPageItems),
		Heat: newHeatMap(s), Chart: newChart(r), Ticket: ticket(r),
	}
	if r.Runs > 1 {
		view.Remarks = append(view.Remarks, Remark{Text: runsText(r)})
	}
	if r.Plan != nil && r.Plan.LeftOut > 0 {
		view.Figures = append(view.Figures, leftOut(r.Plan))
	}
	view.list(list{"Suspects", suspectLines(s)})
	for _, l := range lists(s, maxPageItems) {
		view.list(l)
	}
	view.Pairs, view.MorePairs = some(corruptPairs(s), maxPageRows)
	if !isMesh(s.Pairs) {
		view.Pairs = slices.Concat(view.Pairs, pairsWith(s.Pairs, event.Incomplete), pairsWith(s.Pairs, event.Intact))
	}
	view.Flows, view.MoreFlows = some(s.Flows, maxPageItems)
	view.Hosts, view.MoreHosts = some(hostsOfInterest(s), maxPageHosts)
	for _, triage := range r.Triages {
		view.Triages = append(view.Triages, pageTriage{triage, triageRuns(triage), triageRemarks(triage)})
	}
	for _, l := range r.Locates {
		shown, err := newPageLocate(l)
		if err != nil {
			return err
		}
		view.Locates = append(view.Locates, shown)
	}
	if err := view.addEvidence(r, options); err != nil {
		return err
	}
	return layout().Execute(w, view)
}

func pageFuncs() template.FuncMap {
	return template.FuncMap{
		// Escaping for HTML leaves in what hides or reorders text.
		"text": func(text string) string { return printable.Line(plainSpaces(text)) },
		"node": nodeText, "size": phrase.Size, "grouped": phrase.Grouped[int64], "utc": utc,
		"flow": flowText, "facts": hostRows, "place": place, "px": px,
	}
}

func px(n float64) string { return fmt.Sprintf("%.1f", n) }

func (p *page) list(l list) {
	if shown, more := some(l.Items, maxPageItems); len(shown) > 0 {
		p.Lists = append(p.Lists, pageList{l.Title, shown, more})
	}
}

func (p *page) addEvidence(r *ledger.Report, options Options) error {
	shown := pickEvidence(r, maxPageEvidence)
	for i, m := range shown {
		view := diffview.HTMLOptions{ID: fmt.Sprint("m", i+1), ShowForeign: options.ShowForeign}
		diagnosis, err := diffview.MismatchHTML(m, view)
		if err != nil {
			return err
		}
		p.Evidence = append(p.Evidence, pageMismatch{m, i < openEvidence, mismatchFacts(m), diagnosis})
		same := func(f event.Flow) bool {
			return f.Sender.Local == m.Flow.Sender.Local && f.Opened.Equal(m.Flow.Opened)
		}
		if len(r.Flows) == 0 && m.Flow != nil && !slices.ContainsFunc(p.Flows, same) {
			p.Flows = append(p.Flows, *m.Flow)
		}
	}
	p.Omitted = omittedText(shown, r.Mismatches)
	return nil
}

func period(r *ledger.Report) string {
	from, to := extent(r)
	if len(r.Throughput) == 0 && r.Runs > 0 {
		return "ending " + r.Time.UTC().Format(time.DateTime) + " UTC"
	} else if from.IsZero() {
		return ""
	}
	end := time.DateTime
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		end = time.TimeOnly
	}
	return from.Format(time.DateTime) + " to " + to.Format(end) + " UTC"
}
