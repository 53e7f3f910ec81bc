package report

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// limits says what ends a test.
func limits(seconds float64, bytes int64) string {
	switch {
	case seconds > 0 && bytes > 0:
		return "for " + duration(seconds) + " or " + phrase.Size(bytes)
	case seconds > 0:
		return "for " + duration(seconds)
	case bytes > 0:
		return "for " + phrase.Size(bytes)
	default:
		return "until stopped"
	}
}

func planFacts(plan *event.Plan) []Row {
	pairs := phrase.Counted(plan.Pairs, "directed pair") + " in " + phrase.Counted(plan.Rounds, "round")
	if plan.Repeat > 1 {
		pairs += ", " + phrase.Counted(plan.Repeat, "time") + " over"
	}
	rows := []Row{{"pairs", pairs}}
	if plan.LeftOut > 0 {
		rows = append(rows, leftOut(plan))
	}
	each := phrase.Counted(plan.Connections, "connection") + ", " + limits(plan.PairSeconds, plan.PairBytes)
	rows = append(rows, Row{"each pair", each})
	if plan.Seconds > 0 {
		rows = append(rows, Row{"duration", "about " + duration(plan.Seconds)})
	}
	return append(rows, Row{"load", load(plan)})
}

func leftOut(plan *event.Plan) Row {
	return Row{"left out", fmt.Sprintf("%s of %s: a fault on one of those alone goes unseen",
		phrase.Grouped(plan.LeftOut), phrase.Counted(plan.Pairs+plan.LeftOut, "pair"))}
}

func load(plan *event.Plan) string {
	text := phrase.Counted(plan.Concurrency, "pair") + " at once, "
	if plan.PairBitrate == 0 {
		return text + "at full speed, which can fill every NIC involved (-b and --concurrency limit it)"
	}
	each := float64(plan.PairBitrate)
	text += fmt.Sprintf("at %s each and %s in all",
		phrase.Bitrate(each), phrase.Bitrate(each*float64(plan.Concurrency)))
	most := each / 8 * plan.PairSeconds * float64(plan.Pairs*max(1, plan.Repeat))
	if most > 0 && most < 1<<62 {
		text += "; about " + phrase.Size(int64(most)) + " at most"
	}
	return text
}

func (p *printer) plan(plan *event.Plan) {
	p.heading("Mesh of " + phrase.Counted(len(plan.Nodes), "node") + ":")
	p.rows(planFacts(plan))
	for _, note := range plan.Notes {
		p.paragraph(note)
	}
	if plan.DryRun {
		p.paragraph("This was a dry run: nothing was tested.")
	}
}
