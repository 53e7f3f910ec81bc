package triage

import (
	"math"
	"slices"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

func TestOverlaysApplyWhereTheFailureCallsForThem(t *testing.T) {
	tail := []*event.Mismatch{{Diagnosis: event.Diagnosis{Findings: []event.Finding{{Kind: event.Truncated}}}}}
	patterns := func(zeros int64) (b baseline) {
		counts := []event.PatternCount{{Pattern: "zeros", Mismatches: zeros}, {Pattern: "text", Mismatches: 5}}
		b.total.AddRun(&event.Summary{Patterns: counts})
		return b
	}
	for _, c := range []struct {
		group string
		base  baseline
		want  []string
	}{
		{
			"few-connections", baseline{ports: map[int]int{25003: 6, 25004: 9, 25015: 5}},
			[]string{"-P 2 --cport 25003", "-P 1 --cport 25014"},
		},
		{"few-connections", baseline{ports: map[int]int{25003: 1, 25004: 2}}, nil},
		{"one-pattern", patterns(0), []string{"--pattern text"}},
		{"one-pattern", patterns(1), nil},
		{"lost-tail", baseline{mismatches: tail}, []string{"--shape churn"}},
		{"lost-tail", baseline{}, nil},
	} {
		c.base.test = settings.Default()
		c.base.test.ClientPort = 25000
		var got []string
		for _, tried := range (&search{tester: &tester{}}).trialsOf(builtIn(), &c.base) {
			if tried.group == c.group {
				got = append(got, tried.flags)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s proposes %q, want %q", c.group, got, c.want)
		}
	}
}

// At the bound, the count or more must have a chance of at most 1%, and not
// needlessly less.
func TestLeastMeanIsALowerBound(t *testing.T) {
	for count := 1; count <= 200; count++ {
		mean := leastMean(count)
		tail, term := 1.0, math.Exp(-mean)
		for k := range count {
			tail, term = tail-term, term*mean/float64(k+1)
		}
		if tail > 0.01 || count > 2 && tail < 0.008 {
			t.Errorf("%d hits: a mean of %g gives them a chance of %g", count, mean, tail)
		}
	}
}
