package triage

import (
	"math"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

func TestPluginsProposeWhatTheFailureCallsFor(t *testing.T) {
	test := settings.Default()
	test.ClientPort = 25000
	tail := []*event.Mismatch{{Diagnosis: event.Diagnosis{Findings: []event.Finding{{Kind: event.Truncated}}}}}
	for _, c := range []struct {
		plugin  Plugin
		failure Failure
		want    []string
	}{
		{fewConnections{}, Failure{Ports: map[int]int{25003: 6, 25004: 9, 25015: 5}}, []string{"-P 2 --cport 25003", "-P 1 --cport 25014"}},
		{fewConnections{}, Failure{Ports: map[int]int{25003: 1, 25004: 2}}, nil},
		{onePattern{}, Failure{Patterns: []event.PatternCount{{Pattern: "zeros"}, {Pattern: "text", Mismatches: 5}}}, []string{"--pattern text"}},
		{onePattern{}, Failure{Patterns: []event.PatternCount{{Pattern: "zeros", Mismatches: 1}, {Pattern: "text", Mismatches: 5}}}, nil},
		{lostTail{}, Failure{Mismatches: tail}, []string{"--shape churn"}},
		{lostTail{}, Failure{}, nil},
	} {
		c.failure.Test = test
		var got []string
		for _, overlay := range c.plugin.Propose(c.failure) {
			if got = append(got, flagsSince(overlay.Test, test)); !slices.Contains(Names(), overlay.Name) {
				t.Errorf("--only cannot pick %s", overlay.Name)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s proposes %q, want %q", c.plugin.Name(), got, c.want)
		}
	}
}

func TestParseCustom(t *testing.T) {
	custom, err := ParseCustom(" slow : Parallel = 4, --bitrate=1G, reverse, time=3, when=Dropped,")
	if got := flagsSince(custom.Apply(settings.Default()), settings.Default()); err != nil || custom.Name != "slow" || got != "-P 4 -t 3s -b 1G -R" {
		t.Errorf("%q: %s, %v", custom.Name, got, err)
	}
	for text, want := range map[string]string{
		"parallel=4":          "want a name",
		"x":                   "changes nothing",
		"x:when=dropped":      "changes nothing",
		"x:P=4":               "not the long name",
		"x:parallel":          "needs a value",
		"x:parallel=0":        "out of range",
		"x:bitrate=fast":      "bits per second",
		"x:mirror,when=lost":  "not a kind of finding",
		"x:on-mismatch=retry": "cannot change",
	} {
		if _, err := ParseCustom(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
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
