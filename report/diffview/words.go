package diffview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// listed is the most findings that a report puts in words.
const listed = 50

// ownFindings returns the indexes of the findings that no rule explains.
func ownFindings(d *event.Diagnosis) (indexes []int) {
	for i := range d.Findings {
		if !d.Findings[i].ByRule {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// ruleScope says whether anything changed beyond the rule.
func ruleScope(others int) string {
	if others == 0 {
		return "Nothing else changed."
	}
	return "Apart from that:"
}

// FindingText is a finding's sentence, with its region unless that is the payload.
func FindingText(f event.Finding) string {
	if f.Region == "" || f.Region == event.RegionPayload {
		return f.Text
	}
	return fmt.Sprintf("%s (region: %s)", f.Text, f.Region)
}

func clueText(d *event.Diagnosis, clue event.Clue) string {
	text := clue.Text
	if clue.Quote != "" {
		text = strings.TrimSuffix(text, ".") + ": " + strconv.QuoteToASCII(clue.Quote)
	}
	if own := ownFindings(d); clue.Finding > 0 && len(own) > 1 {
		text = fmt.Sprintf("Finding %d: %s", slices.Index(own, clue.Finding-1)+1, text)
	}
	return text
}

// headline sums a comparison up in one line.
func headline(d *event.Diff) string {
	others := len(ownFindings(&d.Diagnosis))
	switch {
	case d.Unpaired == event.OtherKind && len(d.Inputs) == 2:
		return fmt.Sprintf("a %s became a %s", d.Inputs[0].Format, d.Inputs[1].Format)
	case d.Unpaired == event.OnlyChanged:
		return "only in the changed folder"
	case d.Unpaired != "":
		return "missing from the changed folder"
	case d.Rule != nil && others > 0:
		return fmt.Sprintf("%s; and %s", d.Rule.Text, phrase.Counted(others, "other finding"))
	case d.Rule != nil:
		return d.Rule.Text
	case len(d.Findings) == 1:
		return FindingText(d.Findings[0])
	case len(d.Findings) > 1:
		return fmt.Sprintf("%s; and %s", FindingText(d.Findings[0]), phrase.Counted(len(d.Findings)-1, "more finding"))
	case d.Mismatch != nil && (d.Mismatch.Counted || d.Mismatch.TLSError != ""): // there are no halves
		return facts.Headline(d.Mismatch)
	case d.ChecksumFailed:
		return "the halves are equal, yet a checksum failed"
	case d.Undecided != "":
		return "undecided: " + d.Undecided
	}
	if d.Partial {
		return fmt.Sprintf("no difference in the %s that both hold", phrase.Counted(d.OriginalBytes, "byte"))
	}
	return "no difference in " + phrase.Counted(d.OriginalBytes, "byte")
}

func inputName(in event.Input) string {
	if in.Packet > 0 {
		return fmt.Sprintf("%s, packet %d", in.Name, in.Packet)
	}
	if in.Line > 1 {
		return fmt.Sprintf("%s, line %d", in.Name, in.Line)
	}
	return in.Name
}

// evidence says how the inputs were read, and what came with them.
func evidence(d *event.Diff) (fields doc.Fields) {
	for _, in := range d.Inputs {
		field := doc.Field{Label: in.Holds, Value: fmt.Sprintf("%s, read as %s, ", inputName(in), in.Format)}
		switch {
		case d.Unpaired != "":
			field.Value = fmt.Sprintf("%s, a %s", in.Name, in.Format)
		case in.Holds == "original":
			field.Value += phrase.Counted(d.OriginalBytes, "byte")
		case in.Holds == "changed":
			field.Value += phrase.Counted(d.ChangedBytes, "byte")
		default:
			field.Label = "input"
			field.Value += extentText(d)
		}
		fields = append(fields, field)
	}
	if d.Flow != nil {
		fields = append(fields, doc.Field{Label: "flow", Value: packetFlow(d)})
	}
	if d.Mismatch != nil {
		fields = append(fields, Fields(facts.Mismatch(d.Mismatch))...)
	}
	for _, note := range d.Notes {
		fields = append(fields, doc.Field{Label: "note", Value: note})
	}
	return fields
}

// Fields lays facts out.
func Fields(all []facts.Fact) (fields doc.Fields) {
	for _, fact := range all {
		fields = append(fields, doc.Field{Label: fact.Label, Value: fact.Value})
	}
	return fields
}

func extentText(d *event.Diff) string {
	if d.Partial {
		return fmt.Sprintf("bytes between %#x and %#x", d.Start, d.Start+max(d.OriginalBytes, d.ChangedBytes))
	}
	return fmt.Sprintf("halves of %d and %d bytes", d.OriginalBytes, d.ChangedBytes)
}

func valuesText(v *event.Values) string {
	text := fmt.Sprintf("Read as %s, %s changed: %d out of range, and %d silent (wrong yet plausible).",
		v.Type, phrase.Counted(v.Changed, "value"), v.OutOfRange, v.Silent)
	if v.Missing > 0 {
		text += fmt.Sprintf(" The changed half ends %s early.", phrase.Counted(v.Missing, "value"))
	}
	if v.Extra > 0 {
		text += fmt.Sprintf(" The changed half has %s too many.", phrase.Counted(v.Extra, "value"))
	}
	return text
}

func valueSort(v event.Value) string {
	if v.OutOfRange {
		return "out of range"
	}
	return "silent"
}

func verdictText(s *event.Summary) string {
	text := fmt.Sprintf("%s: %s verified, mismatches: %d",
		s.Verdict, phrase.Counted(s.BytesVerified, "byte"), s.Mismatches)
	for _, pair := range s.Pairs {
		if len(s.Pairs) <= 2 && pair.Verdict == s.Verdict {
			text += fmt.Sprintf(", from %s to %s", pair.Sender.Name, pair.Receiver.Name)
		}
	}
	if s.Injected != "" {
		text += "; the damage was injected (" + s.Injected + ")"
	}
	return strings.Join(append([]string{text}, s.Reasons...), "; ")
}

// CutOffText stands in for a verdict that never came.
const CutOffText = "the input ends without the verdict of a run"

// WorstText closes a report whose last run had a better verdict than the whole.
const WorstText = "that is the worst result in the input, whatever its last run says"

// ReadingOnText answers a first interrupt.
const ReadingOnText = "reading on to the end of the input, since a verdict comes last; interrupt again to stop"
