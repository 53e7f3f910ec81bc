package run

import (
	"testing"

	"wireproof/internal/event"
)

// The dialer can find damage on the control connection before a run begins.
func TestARunThatNeverBeganKeepsThePeersMismatch(t *testing.T) {
	for name, c := range map[string]struct {
		summary event.Summary
		verdict event.Verdict
	}{
		"damaged":          {event.Summary{Verdict: event.Corrupt, Mismatches: 1}, event.Corrupt},
		"damaged and lost": {event.Summary{Verdict: event.Corrupt, Mismatches: 1, Reasons: []string{"lost"}}, event.Corrupt},
		"only lost":        {event.Summary{Verdict: event.Incomplete, Reasons: []string{"lost"}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			emitted := false
			end := End{Events: event.SinkFunc(func(event.Event) { emitted = true })}
			s := &Server{End: end, Once: true, stop: func() {}}
			s.serving.Add(1)
			s.dismiss(&run{End: end, begun: newLatch()}, &c.summary, nil)
			if counts := c.verdict != ""; s.verdict != c.verdict || emitted != counts || (s.failure == nil) != counts {
				t.Errorf("verdict %q, summary emitted %v, failure %v", s.verdict, emitted, s.failure)
			}
		})
	}
}
