package run

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

func TestTheCommandsThatFollowAResult(t *testing.T) {
	often := &event.Summary{Verdict: event.Corrupt, Seconds: 1, Mismatches: 10}
	seldom := &event.Summary{Verdict: event.Corrupt, Seconds: 60, Mismatches: 1}
	for _, c := range []struct {
		flags  string
		result *event.Summary
		want   event.Setup
	}{
		{"-P 8 -t 10s -b 1G -R --seed 7", often, event.Setup{
			Parallel: 8, Unpinned: "wireproof send b:1 -t 10s -b 1G -R --seed 7",
			Locate: "wireproof locate b:1 -b 1G -R",
		}},
		{"--shape churn --bidir --cport 9000 -n 1G", seldom, event.Setup{
			Parallel: 16, Churn: true, Unpinned: "wireproof send b:1 -n 1G",
			Locate: "wireproof locate b:1 -t 24m0s --bidir",
		}},
		{"-n 2M", &event.Summary{Verdict: event.Intact}, event.Setup{
			Parallel: 16, Longer: "wireproof send b:1 -n 20M",
		}},
	} {
		job, flags := Job{Address: "b:1", Test: settings.Default()}, pflag.NewFlagSet("", pflag.ContinueOnError)
		job.Test.AddFlags(flags)
		if err := flags.Parse(strings.Fields(c.flags)); err != nil {
			t.Fatal(err)
		}
		if got := job.setup(c.result); *got != c.want {
			t.Errorf("%s: got %+v", c.flags, got)
		}
	}
	for _, job := range []Job{{Transport: transport.Command{}}, {Words: []string{"wireproof", "smoke"}}} {
		if line := job.LocateCommand(often); line != "" {
			t.Errorf("locate cannot run this: %s", line)
		}
	}
}
