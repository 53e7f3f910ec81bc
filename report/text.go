package report

import (
	"cmp"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/ledger"
)

const maxTextEvidence = 3

func (p *printer) report(r *ledger.Report) {
	p.summary(&r.Summary)
	if r.Plan != nil && r.Plan.LeftOut > 0 {
		p.paragraph("Sampling left out " + leftOut(r.Plan).Value + ".")
	}
	if r.Runs > 1 {
		p.paragraph(runsText(r))
	}
	p.searches(r)
	for _, remark := range nextSteps(r, maxTextItems) {
		p.remark(remark)
	}
	shown := pickEvidence(r, maxTextEvidence)
	for _, m := range shown {
		p.evidence(m)
	}
	if text := omittedText(shown, r.Mismatches); text != "" {
		p.paragraph(text)
	}
}

// searches prints what locate and triage found.
func (p *printer) searches(r *ledger.Report) {
	for _, l := range r.Locates {
		p.locate(l)
	}
	for _, triage := range r.Triages {
		p.triage(triage)
	}
}

func runsText(r *ledger.Report) string {
	return "This adds up " + phrase.Counted(r.Runs, "run") + ". Time is their sum, and the rate their average."
}

// nextSteps gives the commands that test again what went wrong.
func nextSteps(r *ledger.Report, limit int) []Remark {
	var steps []Remark
	retests, _ := some(r.Retests, limit)
	for _, retest := range retests {
		listener, dialer := retest.Receiver.Name, retest.Sender.Name
		if retest.Reverse {
			listener, dialer = dialer, cmp.Or(listener, "the node that logged it")
		}
		steps = append(steps, Remark{fmt.Sprintf("To test %s, start 'wireproof receive' on %s, and on %s run:",
			pairText(retest.Sender, retest.Receiver), listener, dialer), retest.Command})
	}
	if r.Command != "" {
		steps = append(steps, Remark{"To run the same test again:", r.Command})
	}
	return steps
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
		picked, _ = some(r.Evidence, limit)
	}
	return picked
}

func omittedText(shown []*event.Mismatch, total int64) string {
	var frames int64
	for _, m := range shown {
		frames += m.Count()
	}
	if frames == 0 || frames >= total {
		return ""
	}
	return fmt.Sprintf("That is %s of the %s.", phrase.Grouped(frames), phrase.Counted(total, "mismatch"))
}
