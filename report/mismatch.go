package report

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

const (
	maxFindings = 5
	// openSections is how many sections of a kind a page shows unfolded.
	openSections = 2
)

func findingLines(m *event.Mismatch) (lines []string) {
	if m.Rule != nil {
		lines = append(lines, "rule: "+m.Rule.Text)
	}
	for _, f := range m.OwnFindings() {
		f.Text = cmp.Or(f.Text, fmt.Sprintf("%s at %#x", phrase.Counted(f.Length, "byte"), f.Offset))
		lines = append(lines, string(f.Kind)+": "+diffview.FindingText(f))
	}
	if len(lines) == 0 {
		return []string{facts.Headline(m)}
	}
	return lines
}

// checksumClue says whether TCP's checksum could have caught real damage, which tells where to look.
func checksumClue(m *event.Mismatch) string {
	for _, clue := range m.Clues {
		if m.Injected == "" && (clue.Kind == event.ClueChecksumNeutral || clue.Kind == event.ClueChecksumChanged) {
			return clue.Text
		}
	}
	return ""
}

// mismatchFields says what changed, where and when.
func mismatchFields(m *event.Mismatch, d detail) doc.Fields {
	shown := slices.DeleteFunc(facts.Mismatch(m), func(fact facts.Fact) bool { return fact.Routine && !d.routine })
	fields := append(labelled("found", abridged(findingLines(m), maxFindings)), diffview.Fields(shown)...)
	if !d.routine {
		return append(fields, doc.Field{Label: "clue", Value: checksumClue(m)})
	}
	if m.Dump != nil {
		fields = append(fields, doc.Field{Label: "dump", Value: doc.Unbroken(*m.Dump)})
	}
	return fields
}

// evidenceView shows each mismatch with its clues and its bytes.
func evidenceView(mismatches []*event.Mismatch, n names) (blocks []doc.Block) {
	for i, m := range mismatches {
		blocks = append(blocks, doc.Section{
			Title: doc.Span{Text: "mismatch: " + n.pair(m.Sender, m.Receiver), Tone: doc.Bad}, Open: i < openSections,
			Blocks: []doc.Block{
				mismatchFields(m, pageDetail), doc.Gap{}, diffview.Clues(&m.Diagnosis),
				doc.Gap{}, diffview.Bytes(&m.Diagnosis, fmt.Sprint("m", i+1)),
			},
		})
	}
	return blocks
}
