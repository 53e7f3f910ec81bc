package report

import (
	"strings"

	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// requestKinds says which kinds of HTTP request were tested, and which of them had damage.
func (v result) requestKinds() string {
	var tested, damaged []string
	for _, r := range v.Requests {
		if r.Count > 0 {
			tested = append(tested, doc.Unbroken(phrase.Grouped(r.Count)+" "+r.Kind))
		}
		if r.Mismatches > 0 {
			damaged = append(damaged, doc.Unbroken(phrase.Counted(r.Mismatches, "mismatch")+" in "+r.Kind))
		}
	}
	if len(tested) > 1 && !v.routine {
		tested = []string{counted(len(tested), "kind")}
	}
	if v.LargestBody > 0 {
		tested = append(tested, "bodies up to "+size(v.LargestBody))
	}
	return strings.Join(append(damaged, tested...), ", ")
}
