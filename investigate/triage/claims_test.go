package triage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// badRoute hashes a port to one of several routes, as ECMP does.
func badRoute(port int, routes uint64) bool {
	const spread = 0x9e3779b97f4a7c15
	return (uint64(port)*spread>>20)*spread>>32%routes == 0
}

// lineOf reads the flags of a triage's send line.
func lineOf(t *testing.T, v verdict) settings.Test {
	t.Helper()
	test := settings.Default()
	flags := pflag.NewFlagSet("send", pflag.ContinueOnError)
	test.AddFlags(flags)
	if err := flags.Parse(strings.Fields(v.Reproduce)[3:]); err != nil {
		t.Fatal(err)
	}
	return test
}

func TestTheClockAloneIsNoTrigger(t *testing.T) {
	t.Parallel()
	const triages = 1000
	var invented []string
	for seed := range uint64(triages) {
		p := path{
			gap:    []float64{1 << 20, 16 << 20, 128 << 20, 1 << 30}[seed%4],
			setup:  []time.Duration{0, 20 * time.Millisecond, 150 * time.Millisecond}[seed%3],
			active: spells(seed),
		}
		v := simulate(t, p, seed)
		if len(v.Needs) > 0 || v.cleared() != nil {
			invented = append(invented, v.Conclusion)
		}
		if strings.Contains(v.Conclusion, "stopped showing") && !strings.Contains(v.Conclusion, "--budget ran out") {
			t.Errorf("seed %d gave up early: %s", seed, v.Conclusion)
		}
	}
	t.Logf("%d of %d triages invented a trigger", len(invented), triages)
	if 100*len(invented) >= triages {
		t.Errorf("invented triggers:\n%s", strings.Join(invented, "\n"))
	}
}

func TestATriggerIsFoundThroughPauses(t *testing.T) {
	t.Parallel()
	for want, trigger := range map[string]func(traffic) bool{
		"needs 4 or more connections":   func(t traffic) bool { return t.Parallel >= 4 },
		"only in the forward direction": func(t traffic) bool { return !t.Reverse },
		"needs a rate above":            func(t traffic) bool { return t.rate > gigabit },
	} {
		for seed := range uint64(10) {
			v := simulate(t, path{gap: frequent, trigger: trigger, active: spells(seed)}, seed)
			if len(v.Needs) != 1 || !strings.Contains(v.Conclusion, want) {
				t.Errorf("seed %d: want %q, got %q", seed, want, v.Conclusion)
			}
		}
	}
}

func TestALongPauseIsWaitedOut(t *testing.T) {
	p := when(func(t traffic) bool { return !t.Reverse })
	p.active = func(age time.Duration) bool { return age < 600*time.Millisecond || age > 5*time.Minute }
	v := simulate(t, p, 1)
	if !slices.Equal(v.cleared(), []string{reverse}) || strings.Contains(v.Conclusion, "inconclusive") {
		t.Error(v.Conclusion)
	}
	if lineOf(t, v).Limit() < 5*time.Minute {
		t.Errorf("%s can end within a pause", v.Reproduce)
	}
}

func TestABadRouteIsNamed(t *testing.T) {
	byPort := func(routes uint64) path { return when(func(t traffic) bool { return badRoute(t.port, routes) }) }
	atRandom := func(routes int) path { return when(func(t traffic) bool { return t.route%routes == 0 }) }
	for name, c := range map[string]struct {
		path     path
		parallel string
		// routes is set where ports choose them.
		routes uint64
	}{
		"ECMP, one of four":           {byPort(4), "16", 4},
		"ECMP, two connections":       {byPort(4), "2", 4},
		"a tunnel, one of two":        {atRandom(2), "16", 0},
		"a tunnel, one of four":       {atRandom(4), "16", 0},
		"a tunnel, one of 16":         {atRandom(16), "16", 0},
		"a tunnel, a few connections": {atRandom(4), "4", 0},
		"a tunnel, heavy damage":      {path{gap: 1 << 20, trigger: atRandom(4).trigger}, "16", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seeds, tolerated = 40, 2
			var missed []string
			for seed := range uint64(seeds) {
				v := simulate(t, c.path, seed, given("parallel", c.parallel))
				line, needs := lineOf(t, v), fmt.Sprint(v.Needs)
				named := needs == "[route]" && line.Parallel >= 32 && line.ClientPort == 0
				if c.routes > 0 {
					named = needs == "[source ports]" && line.Parallel == 1 && badRoute(line.ClientPort, c.routes)
				}
				_, ruledOut, _ := strings.Cut(v.Conclusion, "does not depend on")
				blamesOthers := v.MinConnections > 0 || strings.Contains(fmt.Sprint(ruledOut, v.Notes), "ethtool") ||
					strings.Contains(ruledOut, "source ports") || c.routes == 0 && strings.Contains(needs, "ports")
				if blamesOthers {
					t.Errorf("seed %d: %s: %v", seed, v.Conclusion, v.Notes)
				}
				if !named {
					missed = append(missed, v.Conclusion+": "+v.Reproduce)
				}
			}
			if len(missed) > tolerated {
				t.Errorf("missed the route:\n%s", strings.Join(missed, "\n"))
			}
		})
	}
}

func TestOffloadsAreSuspectWhereEveryConnectionIsHit(t *testing.T) {
	v := simulate(t, path{gap: frequent}, 1)
	if !strings.Contains(fmt.Sprint(v.Notes), "ethtool -K eth0 tso off") ||
		!strings.Contains(v.Conclusion, "source ports or") {
		t.Errorf("%s: %v", v.Conclusion, v.Notes)
	}
}

// The way back hashes differently, so the baseline's ports may all miss the bad route there.
func TestAnotherHashIsNotTakenForADirection(t *testing.T) {
	p := when(func(t traffic) bool {
		if t.Reverse {
			return t.port >= 32768 && badRoute(t.port, 4)
		}
		return badRoute(t.port, 4)
	})
	for seed := range uint64(5) {
		if v := simulate(t, p, seed); v.overlay(reverse).Outcome != event.Reproduces {
			t.Error(v.Conclusion)
		}
	}
}

func TestControlDamageIsNoEvidenceAboutAnOverlay(t *testing.T) {
	p := when(func(t traffic) bool { return !t.Reverse })
	p.control = 0.5
	for seed := range uint64(10) {
		if o := simulate(t, p, seed).overlay(reverse); o.Outcome != event.Clears || o.Mismatches > 0 {
			t.Errorf("seed %d: %+v", seed, o)
		}
	}
}

func TestControlDamageAloneIsNoBaseline(t *testing.T) {
	p := when(func(t traffic) bool { return t.Reverse })
	p.control = 1
	if v := simulate(t, p, 1); !strings.Contains(v.Conclusion, "only in the reverse direction") {
		t.Error(v.Conclusion)
	}
	p.trigger = func(traffic) bool { return false }
	v := simulate(t, p, 1)
	if v.summary.Verdict != event.Corrupt || !strings.Contains(v.Conclusion, "only the control connection") {
		t.Errorf("%s: %s", v.summary.Verdict, v.Conclusion)
	}
}
