//go:build lab

package lab

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// triageLimit is how soon triage must have its answer.
const triageLimit = 30 * time.Second

func outcomes(found *event.Triage) []string {
	return slices.Compact(Sorted(found.Overlays, func(o event.Overlay) string { return string(o.Outcome) }))
}

// With the default flags, triage names each of inject's triggers, and its line reproduces the fault.
// Those flags take all that the processors give.
func TestTriageNamesTheTrigger(t *testing.T) {
	for _, c := range []struct {
		inject, flags string
		code          int
		needs         []string
		holds         func(*event.Triage) bool
	}{
		{"--min-busy 4", "", 1, []string{"the number of connections"},
			func(f *event.Triage) bool { return f.MinConnections == 4 }},
		// A brief run just over the threshold may not fill the injector's meter. The next step is 1.3 times that.
		{"--min-rate 500M --every 4M", "", 1, []string{"rate"},
			func(f *event.Triage) bool { return f.MinBitrate > 4e8 && f.MinBitrate < 8e8 }},
		{"--zero-heavy", "", 1, []string{"payload"},
			func(f *event.Triage) bool { return strings.Contains(f.Conclusion, "zero-heavy") }},
		{"--direction forward", "", 1, []string{"direction"},
			func(f *event.Triage) bool { return len(f.Avoid) == 0 }},
		{"--direction reverse", "", 1, []string{"direction"},
			func(f *event.Triage) bool { return strings.HasSuffix(f.Reproduce, " -R") }},
		{"--source-ports 0-/4 --every 4M", "", 1, []string{"source ports"},
			func(f *event.Triage) bool { return strings.Contains(f.Reproduce, "--cport") }},
		{"--kind displaced", "", 1, nil,
			func(f *event.Triage) bool { return slices.Equal(outcomes(f), []string{"reproduces"}) }},
		{"--count 24 --every 1T", "--budget 6", 1, nil,
			func(f *event.Triage) bool { return slices.Equal(outcomes(f), []string{"inconclusive", "reproduces"}) }},
		{"--kind none", "", 0, nil, func(f *event.Triage) bool { return len(f.Overlays) == 0 }},
	} {
		t.Run(c.inject, func(t *testing.T) {
			h := Alone(t).Host("local")
			path := h.Inject(h.Receive("--listen 127.0.0.1:0").Address(), "--listen 127.0.0.1:0", c.inject)
			p := h.Wireproof("triage", path.Address(), c.flags).Exits(c.code)
			found := First[*event.Triage](p)
			p.Want(p.Took < triageLimit, c.holds(found), c.needs == nil || slices.Equal(found.Needs, c.needs))
			// An injector with a count has used it up.
			if found.Reproduce != "" && !strings.Contains(c.inject, "--count") {
				h.StartAsUser(found.Reproduce).Exits(1)
			}
		})
	}
}

// One of four routes is bad. Triage blames the route and nothing else,
// and the lines that triage and send print reproduce the fault every time.
func TestTriageBlamesTheRoute(t *testing.T) {
	type route struct {
		needs string
		// prepare returns the address and flags to dial with, and the host that gets the damage.
		prepare func(*Lab, *ECMP) (string, *Host)
	}
	TimedTable(t, map[string]route{
		"IPv4": {"source ports", func(_ *Lab, e *ECMP) (string, *Host) { return e.Beta.IP, e.Beta }},
		"IPv6": {"source ports", func(_ *Lab, e *ECMP) (string, *Host) { return e.Beta.Target6(), e.Beta }},
		"VXLAN": {"route", func(l *Lab, e *ECMP) (string, *Host) {
			return l.Overlay(e.Alpha, e.Beta).Of(e.Beta).IP, e.Beta
		}},
		"NAT": {"route", func(_ *Lab, e *ECMP) (string, *Host) {
			e.Gate.Ports[1].Masquerade()
			return e.Beta.IP, e.Beta
		}},
		"IPv6 from the listener": {"route", func(_ *Lab, e *ECMP) (string, *Host) {
			e.Right.Sysctl("net.ipv6.fib_multipath_hash_policy=0") // Linux's default: the flow label, and no ports
			return e.Beta.Target6() + " -R", e.Alpha
		}},
	}, func(l *Lab, r route) {
		e := l.ECMP(4)
		target, victim := r.prepare(l, e)
		e.Branch(2).Damage(victim, 20)
		e.Beta.Receive("--max-dump-bytes 1M")
		reproduces := func(p *Process, line string) {
			l.Helper()
			p.Want(strings.HasPrefix(line, "wireproof send "))
			for range 4 {
				e.Alpha.StartAsUser(line).Exits(1)
			}
		}

		triage := func() (*Process, *event.Triage) {
			p := e.Alpha.Wireproof("triage", target, "-t 4 -b 200M --max-dumps 0").Exits(1)
			return p, First[*event.Triage](p)
		}
		p, found := triage()
		// By chance a bad port can escape the survey. Then "route" is all that was shown, and is true.
		for tries := 1; tries < 4 && r.needs != "route" && slices.Contains(found.Needs, "route"); tries++ {
			l.Log("once more, after:", found.Conclusion)
			p, found = triage()
		}
		// The router does spare the way back, and small packets.
		Equal(p, found.Needs, []string{r.needs, "direction", "segment size"})
		p.Want(p.Took < triageLimit, !Mentions(found.Notes, "ethtool"),
			!regexp.MustCompile("does not depend on.*source ports").MatchString(found.Conclusion))
		reproduces(p, found.Reproduce)

		// A run can put none of its connections on the bad route, or too many to tell.
		var printed string
		l.Await("send to print a line", func() bool {
			p = e.Alpha.StartAsUser("wireproof send", target, "-t 2 -b 100M --shape all --on-mismatch continue",
				"--max-dumps 0 --report send.txt").Exits(0, 1)
			printed = regexp.MustCompile("wireproof send .* -P [0-9].*").FindString(l.Read(p.Path("send.txt")))
			return printed != ""
		})
		p.Want(!strings.Contains(printed, "--shape"))
		reproduces(p, strings.Replace(printed, "--on-mismatch continue", "", 1))
	})
}

// A router damages packets both ways, in random spells of 1 to 3 s that only the clock decides.
// Triage sits the pauses out, and names no trigger but the real one: the router spares small packets.
func TestTriageIsNotMisledByTheClock(t *testing.T) {
	Each(t, []string{"first", "second"}, func(l *Lab, _ string) {
		e := l.ECMP(1)
		e.Beta.Receive("--max-dump-bytes 1M")
		e.Gate.Damage(e.Beta, 200)
		e.Gate.Damage(e.Alpha, 200)
		rules := l.File("rules", e.Gate.Sh("nft list ruleset")+"\n")
		p := e.Alpha.Wireproof("triage", e.Beta.IP, "-b 200M --max-dumps 0")
		spell := func() bool { return !poll(time.Second+rand.N(2*time.Second), func() bool { return !p.Running() }) }
		for spell() {
			e.Gate.Mend()
			spell()
			e.Gate.Sh("nft -f", rules)
		}
		found := First[*event.Triage](p.Exits(1))
		Equal(p, found.Needs, []string{"segment size"})
		p.Want(!slices.Contains(outcomes(found), "inconclusive"))
	})
}
