package report

import (
	"testing"

	"wireproof/internal/event"
)

func TestLocateLine(t *testing.T) {
	for command, want := range map[string]string{
		"wireproof send b:1 -P 8 -t 10s -b 1G -R --seed 7":        "wireproof locate b:1 -b 1G -R",
		"wireproof send b:1 --shape churn --on-mismatch continue": "wireproof locate b:1",
		"wireproof send b:1 -n 1G --bidir -B 'a -t b' --cport 9":  "wireproof locate b:1 -B 'a -t b' --bidir",
		"wireproof send unix:a":                                   "",
		"wireproof send https://b":                                "",
		"wireproof send b:1 --proxy-command cat":                  "",
		"wireproof smoke":                                         "",
	} {
		if got := locateLine(command, 0.1); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	if got := locateLine("wireproof send b:1 -t 8h", 60); got != "wireproof locate b:1 -t 100m" {
		t.Errorf("a mismatch a minute: got %q", got)
	}
}

func TestLocateIsOfferedOnlyWhereARouteIsLikely(t *testing.T) {
	summary := func(damaged int, loopback bool) *event.Summary {
		s := &event.Summary{Command: "wireproof send b:1", Connections: 16, Loopback: loopback}
		s.Mismatches = int64(damaged)
		for i := range damaged {
			s.Flows = append(s.Flows, event.Flow{Connection: uint32(1 + i), SourcePort: 1000 + i, Mismatches: 1})
		}
		return s
	}
	for name, c := range map[string]struct {
		remark Remark
		want   bool
	}{
		"one connection":   {locateRemark(summary(1, false)), true},
		"none":             {locateRemark(summary(0, false)), false},
		"most connections": {locateRemark(summary(12, false)), false},
		"loopback":         {locateRemark(summary(1, true)), false},
		"a triage's ports": {triageLocateRemark(&event.Triage{
			Needs: []string{"source ports"}, Baseline: &event.Baseline{}, Reproduce: "wireproof send b:1 -P 1",
		}), true},
		"a triage's rate": {triageLocateRemark(&event.Triage{
			Needs: []string{"rate"}, Baseline: &event.Baseline{}, Reproduce: "wireproof send b:1",
		}), false},
	} {
		if (c.remark.Command == "wireproof locate b:1") != c.want {
			t.Errorf("%s: %+v", name, c.remark)
		}
	}
}
