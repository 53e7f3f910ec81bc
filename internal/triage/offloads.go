package triage

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// offloadNotes gives the line to try on each host, where offloads are suspect.
func (t *triage) offloadNotes() (notes []string) {
	why := t.whyOffloads()
	if why == "" {
		return nil
	}
	for _, host := range t.base.total.Hosts {
		var off []string
		for _, offload := range host.Offloads {
			if offload.On {
				off = append(off, offload.Name, "off")
			}
		}
		if len(off) > 0 && host.Interface != "" {
			notes = appendNew(notes, fmt.Sprintf("Offloads are suspect, as %s. Triage changes no host setting: try this as root on %s, and test again.\n%s",
				why, cmp.Or(host.Node.Name, host.Node.Address), printable.Command(append([]string{"ethtool", "-K", host.Interface}, off...)...)))
		}
	}
	return notes
}

func (t *triage) whyOffloads() string {
	for _, tr := range t.trials {
		if tr.shows(event.Clears) && (tr.Factor == WriteSize || tr.Factor == SegmentSize) {
			return tr.Name + " clears the fault"
		}
	}
	switch {
	case t.base.mostly(event.ClueSegment):
		return "the damage fits the size of a segment"
	case t.base.mostly(event.ClueChecksumChanged):
		return "TCP's checksum should have caught this damage"
	default:
		return ""
	}
}

// mostly says whether most mismatches have a clue.
func (b *baseline) mostly(kind event.ClueKind) bool {
	count := 0
	for _, m := range b.mismatches {
		if slices.ContainsFunc(m.Clues, func(c event.Clue) bool { return c.Kind == kind }) {
			count++
		}
	}
	return 2*count > len(b.mismatches)
}
