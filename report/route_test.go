package report

import (
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// damagedFlows opens count connections together, from every third port, and damages each for a while.
func damagedFlows(opened time.Duration, count int, each int64, lasting time.Duration) (flows []event.Flow) {
	at := noon.Add(opened)
	for i := range count {
		flows = append(flows, event.Flow{
			Direction: event.Forward, Connection: 1, SourcePort: 40003 + 3*i + 100*int(opened.Seconds()),
			Mismatches: each, Opened: at, First: at, Last: at.Add(lasting),
		})
	}
	return flows
}

// phases repeats damagedFlows once a second, as --shape all opens new connections.
func phases(count, flowsEach int, each int64) (flows []event.Flow) {
	for phase := range count {
		flows = append(flows, damagedFlows(time.Duration(phase)*time.Second, flowsEach, each, time.Second/2)...)
	}
	return flows
}

func hintOf(s *event.Summary) *routeHint { return newResult(s, screenDetail).routeHint() }

func TestARouteIsHintedOnlyWhereItShows(t *testing.T) {
	const (
		strong, weak = "suggests one bad route", "may be chance"
		second       = time.Second
	)
	changed := func(flows []event.Flow, change func(*event.Flow)) []event.Flow {
		for i := range flows {
			change(&flows[i])
		}
		return flows
	}
	for name, c := range map[string]struct {
		// flags is one of those that the setup records.
		flags       string
		connections int64
		flows       []event.Flow
		// says is empty where there must be no hint.
		says, line string
	}{
		"two of 16": {"", 16, damagedFlows(0, 2, 10, second), strong, "-P 64 --cport 40003"},
		"a port": {
			"", 16, damagedFlows(0, 4, 10, second), "-P 1 --cport 40003", "-P 32 --cport 40003",
		},
		"many already": {"-P 400", 400, damagedFlows(0, 100, 10, second), strong, "-P 400 --cport 40003"},
		"one mismatch": {"", 16, damagedFlows(0, 1, 1, 0), "", ""},
		"one burst":    {"", 16, damagedFlows(0, 1, 50, 0), "", ""},
		"by chance":    {"", 16, damagedFlows(0, 3, 2, second), "", ""},
		"the last port": {
			"", 16, changed(damagedFlows(0, 1, 10, second), func(f *event.Flow) { f.SourcePort = 65535 }),
			strong, "-P 128 --cport 65408",
		},
		"behind NAT": {
			"", 16, changed(damagedFlows(0, 4, 10, second), func(f *event.Flow) {
				f.Sender.Local, f.Receiver.Remote = "10.0.0.1:40003", "192.0.2.1:1234"
			}), "NAT or a proxy changes the source ports", "-P 32 --cport 40003",
		},
		"IPv6 from the listener": {
			"", 16, changed(damagedFlows(0, 4, 10, second), func(f *event.Flow) {
				f.Direction, f.Sender.Local = event.Reverse, "[2001:db8::2]:20165"
			}), "enough connections", "-P 32",
		},
		"no ports": {
			"", 16, changed(damagedFlows(0, 4, 10, second), func(f *event.Flow) { f.SourcePort = 0 }), "", "",
		},
		"a whole direction": {"--bidir", 32, damagedFlows(0, 16, 10, second), "", ""},
		"a reverse route": {
			"--bidir", 32, changed(damagedFlows(0, 4, 10, second), func(f *event.Flow) { f.Direction = event.Reverse }),
			"4 of 16", "-R -P 32 --cport 40003",
		},
		"all shapes, one route of four": {"--shape all", 161, phases(10, 4, 10), strong, "-P 32 --cport 40003"},
		"all shapes, a rare route":      {"--shape all", 161, damagedFlows(0, 1, 1, 0), weak, "-P 256 --cport 40003"},
		"all shapes, every long one":    {"--shape all", 161, phases(3, 16, 10), "", ""},
		"all shapes, scattered": {
			"--shape all", 2000, append(phases(100, 1, 1), phases(20, 1, 2)...), weak, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := summaryOf(event.Corrupt, 0)
			s.Connections, s.Flows, s.Setup.Churn = c.connections, c.flows, c.flags == "--shape all"
			switch c.flags {
			case "-P 400":
				s.Setup.Parallel = 400
			case "--bidir":
				s.Pairs = append(s.Pairs, event.Pair{Sender: beta, Receiver: alpha})
			}
			for _, flow := range c.flows {
				s.Mismatches += flow.Mismatches
			}
			hint := hintOf(s)
			text, command := hint.String()+hint.step().purpose, hint.step().command
			if (text == "") != (c.says == "") || !strings.Contains(text, c.says) {
				t.Errorf("want %q, got %q", c.says, text)
			}
			if c.line != "" && command != s.Setup.Unpinned+" "+c.line {
				t.Errorf("want %q, got %q", c.line, command)
			}
			s.Mismatches++
			if partial := hintOf(s); partial != nil {
				t.Errorf("with connections left out: %q", partial)
			}
		})
	}
}

func TestABadBackendIsNoBadRoute(t *testing.T) {
	s := summaryOf(event.Corrupt, 20)
	s.Flows = damagedFlows(0, 2, 10, time.Second)
	if hintOf(s) == nil {
		t.Fatal("with one receiver there is no hint")
	}
	s.Pairs = append(s.Pairs, event.Pair{Sender: alpha, Receiver: event.Node{Name: "gamma"}, Verdict: event.Intact})
	if got := hintOf(s); got != nil {
		t.Errorf("with two backends: %q", got)
	}
}
