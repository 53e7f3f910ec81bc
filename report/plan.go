package report

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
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

func planView(plan *event.Plan) []doc.Block {
	pairs := phrase.Counted(plan.Pairs, "directed pair") + " in " + phrase.Counted(plan.Rounds, "round")
	if plan.Repeat > 1 {
		pairs += ", " + phrase.Counted(plan.Repeat, "time") + " over"
	}
	if plan.Seconds > 0 {
		pairs += ", about " + duration(plan.Seconds)
	}
	each := phrase.Counted(plan.Connections, "connection") + " " + limits(plan.PairSeconds, plan.PairBytes)
	if plan.MinBytes > 0 {
		each += ", which must verify " + size(plan.MinBytes)
	}
	nodes := phrase.Counted(len(plan.Nodes), "node")
	if plan.Node != nil {
		nodes = namesOf(slices.Values(plan.Nodes)).of(*plan.Node) + " with " + phrase.Counted(len(plan.Nodes)-1, "peer")
	}
	blocks := []doc.Block{
		doc.Title{Text: "Mesh of " + nodes + ": " + pairs, Tone: doc.Strong},
		doc.Fields{
			{Label: "each pair", Value: each}, {Label: "load", Value: load(plan)}, {Label: "total", Value: total(plan)},
			leftOut(plan),
		},
	}
	for _, note := range plan.Notes {
		blocks = append(blocks, doc.Paragraph{Text: note})
	}
	if plan.DryRun {
		blocks = append(blocks, doc.Paragraph{Text: "This was a dry run: nothing was tested."})
	}
	return blocks
}

func leftOut(plan *event.Plan) doc.Field {
	if plan == nil || plan.LeftOut == 0 {
		return doc.Field{}
	}
	return doc.Field{Label: "left out", Value: fmt.Sprintf("%s of %s: a fault on one of those alone goes unseen",
		phrase.Grouped(plan.LeftOut), phrase.Counted(plan.Pairs+plan.LeftOut, "pair"))}
}

func load(plan *event.Plan) string {
	text := phrase.Counted(plan.Concurrency, "pair") + " at once, "
	if plan.PairBitrate == 0 {
		return text + "at full speed: it can fill the NICs (see -b)"
	}
	each := float64(plan.PairBitrate)
	return text + fmt.Sprintf("at %s each and %s in all",
		phrase.Bitrate(each), phrase.Bitrate(each*float64(plan.Concurrency)))
}

// total says how many bytes all the pairs send. Where only time bounds them, that depends on their speed.
func total(plan *event.Plan) string {
	if plan.Bytes > 0 {
		return size(plan.Bytes) + " at most"
	}
	const bytesPerGigabit = 1e9 / 8
	most := min(plan.Seconds*float64(plan.Concurrency)*bytesPerGigabit, 1<<62)
	return size(int64(most)) + " for each Gbit/s that the pairs reach"
}
