package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// textView is the whole report, with the conclusion last, where a terminal leaves it in sight.
func textView(r *ledger.Report) []doc.Block {
	v := resultOf(r, textDetail)
	return slices.Concat([]doc.Block{v.title()}, details(r, v), evidence(r, v), surroundings(r, v), ending(r, v))
}

// pageView is the whole report and its title, with the cause, the ticket and the conclusion first.
func pageView(r *ledger.Report) (string, []doc.Block) {
	v := resultOf(r, pageDetail)
	title, causes := v.title(), causesOf(r, v)
	if len(causes) > 0 {
		title.Text = string(r.Verdict) + ": data " + lead(causes)
	}
	title.Caption = "wireproof report" + phrase.Known(" · %s", period(r))
	return title.Text, slices.Concat([]doc.Block{title, ticketView(r, v, causes)}, ending(r, v),
		[]doc.Block{doc.Heading("The test")}, details(r, v), evidence(r, v), surroundings(r, v))
}

func resultOf(r *ledger.Report, d detail) result {
	v := newResult(&r.Summary, d)
	natural := func(m *event.Mismatch) bool { return m.Injected == "" }
	v.partlyInjected = r.Runs > 1 && r.Injected != "" && slices.ContainsFunc(r.Evidence, natural)
	return v
}

// details says what was tested, and what became of it.
func details(r *ledger.Report, v result) []doc.Block {
	blocks := v.body()
	if field := leftOut(r.Plan); field.Value != "" {
		blocks = append(blocks, doc.Paragraph{Text: "Sampling left out " + field.Value + "."})
	}
	if r.Runs > 1 {
		text := "This adds up " + phrase.Counted(r.Runs, "run") + ". Time is their sum, and the rate their average."
		blocks = append(blocks, doc.Paragraph{Text: text})
	}
	return slices.Concat(blocks, chartView(r), searches(r, v.detail))
}

// surroundings is what a vendor asks for next: the damaged connections, and the hosts.
func surroundings(r *ledger.Report, v result) []doc.Block {
	return append(titledList("Damaged connections", lines(flowsOf(r), v.items, flowLine)), v.hostsView()...)
}

// searches shows how locate and triage came to their conclusions.
func searches(r *ledger.Report, d detail) (blocks []doc.Block) {
	for _, l := range r.Locates {
		blocks = append(blocks, locateView(l, d)...)
	}
	for _, t := range r.Triages {
		blocks = append(blocks, triageView(t, d)...)
	}
	return blocks
}

// conclusions gives those of r's searches, which say more than a summary does, or else v's own.
func conclusions(r *ledger.Report, v result) (blocks []doc.Block, steps []step) {
	if r.Recheck != nil && r.Recheck.Run == v.Run {
		return []doc.Block{conclusionView(r.Recheck.Conclusion)}, nil
	} else if r.Recheck != nil {
		// The verdict is that of all the runs, and the recheck's is later news.
		others := *r
		others.Recheck = nil
		blocks, steps = conclusions(&others, v)
		text := "The recheck of " + facts.Time(r.Recheck.Time) + " found it " + r.Recheck.Conclusion
		return append(blocks, doc.Paragraph{Text: text}), steps
	}
	if len(r.Locates)+len(r.Triages) == 0 {
		return v.conclusion()
	}
	blocks = []doc.Block{doc.Gap{}}
	for _, l := range r.Locates {
		blocks = append(blocks, locateConclusion(l, len(r.Locates) > 1))
	}
	for _, t := range r.Triages {
		blocks, steps = append(blocks, triageConclusion(t)...), append(steps, step{locatePurpose, t.Locate})
	}
	return append(blocks, doc.Paragraph{Text: v.injected()}), steps
}

// ending is a report's conclusion, and every command that may follow.
func ending(r *ledger.Report, v result) []doc.Block {
	blocks, steps := conclusions(r, v)
	for _, retest := range some(r.Retests, v.items) {
		listener, dialer := retest.Receiver.Name, retest.Sender.Name
		if retest.Reverse {
			listener, dialer = dialer, cmp.Or(listener, "the node that logged it")
		}
		steps = append(steps, step{fmt.Sprintf("To test %s, start 'wireproof receive' on %s, and on %s run:",
			v.names.pair(retest.Sender, retest.Receiver), listener, dialer), retest.Command})
	}
	steps = append(steps, v.repeatStep())
	blocks = slices.Concat([]doc.Block{doc.Gap{}}, blocks, stepsView(steps...))
	if r.Plan != nil {
		blocks = append(blocks, v.healthLine(r.Plan.Node))
	}
	return blocks
}

func evidence(r *ledger.Report, v result) []doc.Block {
	shown := pickEvidence(r, v.mismatches)
	if len(shown) == 0 {
		return nil
	}
	var frames int64
	for _, m := range shown {
		frames += m.Count()
	}
	heading := "What changed"
	if frames < r.Mismatches {
		heading += fmt.Sprintf(", in %s of the %s", phrase.Grouped(frames), phrase.Counted(r.Mismatches, "mismatch"))
	}
	return append([]doc.Block{doc.Heading(heading)}, evidenceView(shown, v.names)...)
}

// pickEvidence picks up to limit mismatches: each pair's first, then each one's second.
func pickEvidence(r *ledger.Report, limit int) []*event.Mismatch {
	var picked []*event.Mismatch
	corrupt := corruptPairs(&r.Summary)
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, pair := range corrupt {
			if kept := r.EvidenceFor(pair); turn < len(kept) && len(picked) < limit {
				picked, more = append(picked, kept[turn]), true
			}
		}
	}
	if len(picked) == 0 {
		return some(r.Evidence, limit)
	}
	return picked
}

// period is the time that the report covers, as far as its events tell.
func period(r *ledger.Report) string {
	from, to := extent(r)
	if len(r.Throughput) == 0 && r.Runs > 0 {
		return phrase.Known("ending %s", facts.Time(r.Time))
	}
	return timeSpan(from.Round(time.Millisecond), to.Round(time.Millisecond))
}
