package triage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

const frequent = 16 << 20

func when(trigger func(traffic) bool) path { return path{gap: frequent, trigger: trigger} }

func given(flag, value string) func(*Config) {
	return func(c *Config) { _ = c.Job.Test.Set(flag, value) }
}

func budget(d time.Duration) func(*Config) {
	return func(c *Config) { c.Budget = settings.Duration(d) }
}

func only(names ...string) func(*Config) { return func(c *Config) { c.Only = names } }

func overlays(t *testing.T, texts ...string) func(*Config) {
	return func(c *Config) {
		for _, text := range texts {
			custom, err := settings.ParseOverlay(text)
			if err != nil {
				t.Fatal(err)
			}
			c.Custom = append(c.Custom, custom)
		}
	}
}

func TestTriggersAreDiagnosed(t *testing.T) {
	for name, c := range map[string]struct {
		path       path
		needs      []factor
		says, line string
	}{
		"always": {path{gap: frequent}, nil, "reproduces under every overlay", "vm2"},
		"bursts": {path{gap: 20 * frequent, bursts: true}, nil, "does not depend on", "vm2"},
		"closes": {path{closes: 0.3}, nil, "reproduces under every overlay", "--shape churn"},
		"connections": {
			when(func(t traffic) bool { return t.Parallel >= 4 }),
			[]factor{factorConnections}, "needs 4 or more connections", "vm2 -P 4",
		},
		"rate": {
			when(func(t traffic) bool { return t.rate > gigabit/2 }),
			[]factor{factorRate}, "needs a rate above", "vm2",
		},
		"rate that slow overlays miss": {
			when(func(t traffic) bool { return t.rate > 5*gigabit }), []factor{factorRate},
			"the lower rate may be all that cleared single-connection and small-writes", "vm2",
		},
		"rate and connections": {
			when(func(t traffic) bool { return t.rate > gigabit/2 && t.Parallel >= 7 }),
			[]factor{factorConnections, factorRate}, "needs 7 or more", "-P 7",
		},
		"large writes": {
			when(func(t traffic) bool { return t.WriteSize == 0 }),
			[]factor{factorWriteSize}, "needs large writes", "vm2",
		},
		"large frames": {
			when(func(t traffic) bool { return t.FrameLength() >= settings.Default().FrameLength() }), nil,
			"every overlay", "vm2",
		},
		"payload": {
			when(func(t traffic) bool { return t.Pattern != "random" }),
			[]factor{factorPayload}, "depends on payload", "vm2",
		},
		"forward": {
			when(func(t traffic) bool { return !t.Reverse }),
			[]factor{factorDirection}, "only in the forward direction", "vm2",
		},
		"reverse": {
			when(func(t traffic) bool { return t.Reverse }),
			[]factor{factorDirection}, "only in the reverse direction", "vm2 -R",
		},
		"shape": {
			when(func(t traffic) bool { return t.Shape == settings.Burst }),
			[]factor{factorShape}, "--shape burst does", "vm2 --shape burst",
		},
		"write mode": {
			when(func(t traffic) bool { return t.Write != settings.Splice }),
			[]factor{"write mode"}, "goes away with --write splice", "vm2",
		},
		"some ports": {
			path{gap: frequent / 4, trigger: func(t traffic) bool { return t.port%8 == 0 }},
			[]factor{FactorPorts}, "only on some source ports", "",
		},
		"a port range": {
			when(func(t traffic) bool { return t.port >= 40000 }),
			[]factor{FactorPorts}, "only on some source ports", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// One wrong answer is within the stated confidence.
			const seeds, tolerated = 8, 1
			var wrong []string
			for seed := range uint64(seeds) {
				v := simulate(t, c.path, seed)
				if v.took > 30*time.Second {
					wrong = append(wrong, fmt.Sprint(v.Conclusion, ": after ", v.took))
				}
				if fmt.Sprint(v.Needs) != fmt.Sprint(c.needs) || !strings.Contains(v.Conclusion, c.says) ||
					!strings.HasSuffix(v.Reproduce, c.line) {
					wrong = append(wrong, v.Conclusion+": "+v.Reproduce)
				}
			}
			if len(wrong) > tolerated {
				t.Errorf("want %v, %q and %q, got:\n%s", c.needs, c.says, c.line, strings.Join(wrong, "\n"))
			}
		})
	}
}

func TestBisectionBracketsTheRate(t *testing.T) {
	const threshold = 700e6
	v := simulate(t, when(func(t traffic) bool { return t.rate >= threshold }), 1)
	var avoid settings.Rate
	if err := avoid.Set(strings.TrimPrefix(v.Avoid[0], "-b ")); err != nil || avoid >= threshold ||
		v.MinBitrate < threshold || v.MinBitrate > int64(avoid)*13/10 {
		t.Errorf("avoid %v, least %d: %v", v.Avoid, v.MinBitrate, err)
	}
}

func TestHarmlessOverlaysSeldomClear(t *testing.T) {
	for name, p := range map[string]path{
		"steady": {gap: frequent},
		"rare":   {gap: 1 << 30},
		"bursts": {gap: 20 * frequent, bursts: true},
		"flapping": {
			gap:    frequent,
			active: func(age time.Duration) bool { return age%(600*time.Millisecond) < 300*time.Millisecond },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var cleared, all int
			for seed := range uint64(30) {
				v := simulate(t, p, seed)
				cleared, all = cleared+len(v.cleared()), all+len(v.Overlays)
			}
			if all < 300 || 100*cleared > all {
				t.Errorf("%d of %d overlays cleared", cleared, all)
			}
		})
	}
}

func TestAFaultThatStopsClearsNothing(t *testing.T) {
	whole := simulate(t, path{gap: frequent}, 1)
	for tenths := 1; tenths <= 8; tenths++ {
		end := whole.took * time.Duration(tenths) / 10
		v := simulate(t, path{gap: frequent, active: func(age time.Duration) bool { return age < end }}, 1,
			budget(time.Minute))
		if v.cleared() != nil || v.overlay("zerocopy").Outcome != event.Inconclusive ||
			!strings.Contains(v.Conclusion, "stopped showing") {
			t.Errorf("after %v: %v cleared: %s", end, v.cleared(), v.Conclusion)
		}
	}
}

func TestAnOverlayInAPauseIsTriedAgain(t *testing.T) {
	p := when(func(t traffic) bool { return !t.Reverse })
	p.active = func(age time.Duration) bool { return age < 600*time.Millisecond || age > 2500*time.Millisecond }
	if v := simulate(t, p, 1); !slices.Equal(v.cleared(), []string{"reverse"}) ||
		strings.Contains(v.Conclusion, "inconclusive") {
		t.Error(v.Conclusion)
	}
}

func TestARareFaultGetsTheBudget(t *testing.T) {
	p := path{gap: 4 << 30, trigger: func(t traffic) bool { return !t.Reverse }}
	if o := simulate(t, p, 1).overlay("reverse"); o.Outcome != event.Clears {
		t.Errorf("with the usual budget: %+v", o)
	}
	v := simulate(t, p, 1, budget(2*time.Minute), only("reverse"))
	if o := v.overlay("reverse"); o.Outcome != event.Inconclusive || !strings.Contains(o.Reason, "about --budget ") {
		t.Errorf("with a small one: %+v", o)
	}
}

func TestLimitsHold(t *testing.T) {
	v := simulate(t, path{gap: 1 << 20, bursts: true}, 1, given("bitrate", "300M"), given("time", "2"),
		given("max-dumps", "20"),
		overlays(t, "fast:bitrate=1G", "free:bitrate=0"))
	for _, test := range v.path.ran {
		if test.Bitrate == 0 || test.Bitrate > 300e6 || test.Limit() == 0 || test.Limit() > 2*time.Second {
			t.Errorf("ran %v", test.Args())
		}
	}
	if fast := v.overlay("fast"); !strings.Contains(fast.Reason, "exceed -b 300M") ||
		!strings.Contains(v.Reproduce, "-b 300M") {
		t.Errorf("%+v, %s", fast, v.Reproduce)
	}
	if s := v.summary; s.Dumps != 20 || v.listed != 100 || s.Mismatches != v.path.total {
		t.Errorf("%d dumps, %d events, %d of %d mismatches", s.Dumps, v.listed, s.Mismatches, v.path.total)
	}
}

func TestTheBudgetEndsItWithWhatIsKnown(t *testing.T) {
	v := simulate(t, when(func(t traffic) bool { return t.rate > gigabit }), 1, budget(2*time.Second))
	if v.took > 2100*time.Millisecond || v.overlay("single-connection").Outcome != event.Reproduces ||
		v.overlay("low-rate").Outcome != event.Inconclusive || !strings.HasSuffix(v.Conclusion, "--budget ran out") {
		t.Errorf("after %v: %+v", v.took, v.Triage)
	}
}

func TestACleanPath(t *testing.T) {
	clean := when(func(traffic) bool { return false })
	v := simulate(t, clean, 1)
	for _, shape := range settings.Shapes() {
		if !slices.ContainsFunc(v.path.ran, func(t settings.Test) bool { return t.Shape == shape }) {
			t.Errorf("%s was not tried", shape)
		}
	}
	if v.summary.Verdict != event.Intact || len(v.Overlays) > 0 || v.Reproduce != "" || v.took > 2*UsualTime {
		t.Errorf("%s after %v: %+v", v.summary.Verdict, v.took, v.Triage)
	}
	clean.refuse = func(t settings.Test) error {
		if t.Shape != settings.Saturate {
			return transport.ErrUnreachable
		}
		return nil
	}
	v = simulate(t, clean, 1)
	if v.summary.Verdict != event.Incomplete ||
		!strings.Contains(v.Conclusion, "receiver was lost") {
		t.Errorf("%s: %s", v.summary.Verdict, v.Conclusion)
	}
}

func TestWhatCannotRunIsInconclusive(t *testing.T) {
	p := path{gap: frequent, refuse: func(t settings.Test) error {
		if t.Write == settings.Splice || t.ClientPort != 0 {
			return hint.With(errors.New("not here"), "a hint")
		}
		return nil
	}}
	v := simulate(t, p, 1)
	for _, name := range []string{"splice", "other-ports"} {
		if o := v.overlay(name); o.Outcome != event.Inconclusive || o.Reason != "not here" {
			t.Errorf("%+v", o)
		}
	}
	if strings.Contains(v.Conclusion, "write mode") || v.overlay("sendfile").Outcome != event.Reproduces {
		t.Error(v.Conclusion)
	}
}

func TestAFailedHandshakeIsDialledAgain(t *testing.T) {
	dials := 0
	p := path{gap: frequent, refuse: func(settings.Test) error {
		dials++
		return []error{transport.ErrUnreachable, nil, errors.New("damaged")}[dials%3]
	}}
	if v := simulate(t, p, 1); !strings.HasPrefix(v.Conclusion, "reproduces under every overlay") {
		t.Error(v.Conclusion)
	}
}

func TestUnpinnedPortsAreNotTakenForConnections(t *testing.T) {
	p := when(func(t traffic) bool { return t.port%8 == 0 })
	p.refuse = func(t settings.Test) error {
		if t.ClientPort != 0 {
			return transport.ErrPortTaken
		}
		return nil
	}
	for seed := range uint64(5) {
		if v := simulate(t, p, seed, only("single-connection")); v.cleared() != nil {
			t.Error(v.Conclusion)
		}
	}
}

func TestChurnIsNotBlamedForARarePort(t *testing.T) {
	p := when(func(t traffic) bool { return t.port >= 32768 && t.port%20 == 0 })
	v := simulate(t, p, 1, given("shape", "churn"), given("parallel", "64"))
	if !slices.Equal(v.Needs, []string{string(FactorPorts)}) || strings.Contains(v.Reproduce, "churn") ||
		!strings.Contains(v.Reproduce, "--cport") {
		t.Errorf("%s: %s", v.Conclusion, v.Reproduce)
	}
}

func TestUsersOverlays(t *testing.T) {
	v := simulate(t, when(func(t traffic) bool { return !t.Mirror }), 1,
		overlays(t, "twice:mirror,when=bitflip", "few:parallel=4,bitrate=1G", "tail:shape=churn,when=truncated",
			"left:parallel=2"),
		only("twice", "few", "tail", "reverse"))
	var got []string
	for _, o := range v.Overlays {
		got = append(got, fmt.Sprint(o.Name, " ", o.Plugin, " ", o.Outcome))
	}
	want := []string{"reverse direction reproduces", "twice user clears", "few user reproduces"}
	if !slices.Equal(got, want) ||
		!slices.Equal(v.Avoid, []string{"--mirror"}) || !strings.Contains(fmt.Sprint(v.Notes), "tail did not run") {
		t.Errorf("%v: %+v", got, v.Triage)
	}
}
