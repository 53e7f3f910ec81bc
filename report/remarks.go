package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Remark is a paragraph on what a result means, with a command to try.
type Remark struct{ Text, Command string }

// remarks leaves out those that do not apply.
func remarks(s *event.Summary) []Remark {
	all := []Remark{
		unsettledRemark(s),
		{Text: discardedText(s)},
		{Text: notOursText(s)},
		{Text: injectedText(s)},
		{Text: loopbackText(s)},
		{Text: proofText(s)},
		{Text: tiesText(s)},
		fewConnections(s),
		locateRemark(s),
		{Text: contentText(s.Retries)},
		{Text: caughtByTCP(s)},
		{Text: repeatsText(s)},
	}
	for _, note := range s.Notes {
		all = append(all, Remark{Text: note})
	}
	return slices.DeleteFunc(all, func(r Remark) bool { return r.Text == "" })
}

func injectedText(s *event.Summary) string {
	if s.Injected == "" || s.Verdict != event.Corrupt {
		return ""
	}
	return "wireproof injected this damage (" + s.Injected + ") as a rehearsal. It is no evidence against the network."
}

func loopbackText(s *event.Summary) string {
	if !s.Loopback {
		return ""
	}
	return "This tested loopback only: the data never left this host."
}

// proofText gives the 95% upper bound on the rate of damage that reaches the
// application. If damage comes at random, n clean bytes have a chance of 5% at
// a mean distance of n/ln(20). Beside checksum errors a bound would read as an
// all-clear for a path that may be damaging segments, so there is none.
func proofText(s *event.Summary) string {
	if s.Verdict != event.Intact {
		return ""
	}
	bytes, subject := s.BytesVerified, "this path"
	if len(s.Pairs) > 1 {
		bytes, subject = leastTested(s.Pairs).BytesVerified, "each path tested"
	}
	const caveat = "A clean run does not rule out a rarer fault, " +
		"or one that needs other traffic, another route or another time."
	distance := int64(float64(bytes) / math.Log(20))
	if distance < 1 || len(checksumRises(s)) > 0 {
		return caveat
	}
	return fmt.Sprintf("With 95%% confidence, damage on %s reaches the application less than once in every %s "+
		"of such traffic. %s", subject, unbroken(phrase.Size(distance)), caveat)
}

func contentText(r *event.Retries) string {
	if r == nil || r.ContentDependent == 0 {
		return ""
	}
	return "In " + phrase.Counted(r.ContentDependent, "frame") +
		" the damage came back at the same place when the frame was sent again, so it depends on content."
}

func repeatsText(s *event.Summary) string {
	if !s.PayloadRepeats {
		return ""
	}
	return "The payload repeats in this test, so stale bytes that equal the right ones would pass unseen."
}

// reasons says what was lost or stalled.
func reasons(s *event.Summary) []string {
	if len(s.Reasons) == 0 && len(s.Pairs) == 1 && s.Pairs[0].Reason != "" {
		return []string{s.Pairs[0].Reason}
	}
	return s.Reasons
}

// otherReasons leaves out what a mesh's list of incomplete pairs says already.
func otherReasons(s *event.Summary) []string {
	if !isMesh(s.Pairs) {
		return reasons(s)
	}
	said := map[string]bool{}
	for _, pair := range pairsWith(s.Pairs, event.Incomplete) {
		said[pair.Reason] = pair.Reason != ""
	}
	return slices.DeleteFunc(slices.Clone(s.Reasons), func(reason string) bool {
		_, afterCount, _ := strings.Cut(reason, ": ")
		return said[reason] || said[afterCount]
	})
}

func gaps(s *event.Summary) []string {
	var lines []string
	for _, gap := range s.Gaps {
		length := duration(gap.To.Sub(gap.From).Seconds())
		lines = append(lines, fmt.Sprintf("%s from %s: %s", length, utc(gap.From), gap.Reason))
	}
	return lines
}
