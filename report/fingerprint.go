package report

import (
	"fmt"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/mirror"
)

// fingerprint says what mismatches have in common, by which a vendor may know the fault.
// It is empty unless several share a sort of damage.
func fingerprint(mismatches []*event.Mismatch) string {
	var grouper mirror.Grouper
	var findings []event.Finding
	for _, m := range mismatches {
		if m.HoldsBytes() && len(m.Findings) > 0 {
			grouper.Add(&event.Diff{Mismatch: m, Diagnosis: m.Diagnosis})
			findings = append(findings, m.Findings...)
		}
	}
	all := grouper.Groups()
	if all.Total == 0 || all.Groups[0].Count < 2 {
		return ""
	}
	largest, examined := all.Groups[0], phrase.Counted(all.Total, "mismatch")+" examined"
	text := fmt.Sprintf("in %d of the %s, %s", largest.Count, examined, largest.Text)
	if len(all.Groups) == 1 {
		text = "in each of the " + examined + ", " + largest.Text + sameBit(findings)
	}
	clauses := []string{text}
	for _, recurring := range largest.Recurring {
		// Bytes that were withheld all look alike.
		if recurring.Kind != event.SameBytes || len(recurring.Bytes) > 0 {
			clauses = append(clauses, recurring.Text)
		}
	}
	return strings.Join(clauses, "; ")
}

// sameBit names the bit of a byte that is the only one to flip, if it did so too often for chance.
func sameBit(findings []event.Finding) string {
	const minFlips = 3
	var flips [8]int
	total := 0
	for _, f := range findings {
		if f.Kind != event.Bitflip || len(f.Bits) == 0 {
			return ""
		}
		for _, bit := range f.Bits {
			flips[bit&7]++
			total++
		}
	}
	for bit, count := range flips {
		if count == total && count >= minFlips {
			return fmt.Sprintf(", always bit %d (%#02x) of a byte", bit, 1<<bit)
		}
	}
	return ""
}
