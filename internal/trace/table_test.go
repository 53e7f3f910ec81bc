package trace

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

// routers answers probes along routes of numbered routers, with Linux's rate limit.
// Router 0 is silent.
type routers struct {
	route  func(port int) []byte
	limits map[byte]*rate.Limiter
	asked  map[byte]int
}

func newRouters(route func(port int) []byte) *routers {
	return &routers{route, map[byte]*rate.Limiter{}, map[byte]int{}}
}

func (r *routers) probe(_ context.Context, probes []Probe) ([]Answer, error) {
	answers := make([]Answer, len(probes))
	for i, probe := range probes {
		route := r.route(probe.Port)
		if probe.TTL > len(route) {
			answers[i] = Answer{From: netip.AddrFrom4([4]byte{10, 0, 0, 99}), Arrived: true}
			continue
		}
		n := route[probe.TTL-1]
		r.asked[n]++
		if r.limits[n] == nil {
			r.limits[n] = rate.NewLimiter(1, burst)
		}
		if n > 0 && r.limits[n].Allow() {
			answers[i].From = netip.AddrFrom4([4]byte{10, 0, 0, n})
		}
	}
	time.Sleep(10 * time.Millisecond)
	return answers, nil
}

func numbers(route Route) string {
	var words []string
	for _, hop := range route.Hops {
		switch hop.State {
		case Answered:
			words = append(words, fmt.Sprint(hop.Address.As4()[3]))
		case Silent:
			words = append(words, "0")
		default:
			words = append(words, "?")
		}
	}
	return "[" + strings.Join(words, " ") + "]"
}

func TestTableTellsLimitsFromSilence(t *testing.T) {
	for name, route := range map[string]func(int) []byte{
		"branches":        func(port int) []byte { return []byte{1, byte(10 + port%4), 2} },
		"a silent branch": func(port int) []byte { return []byte{1, byte(port % 3 * 10), 2} },
		"silent hops":     func(int) []byte { return []byte{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0} },
		"no hops":         func(int) []byte { return nil },
		"uneven lengths":  func(port int) []byte { return [][]byte{{1, 2}, {1, 3, 4, 5}, {1}}[port%3] },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { traceAll(t, route) })
		})
	}
}

func traceAll(t *testing.T, route func(int) []byte) {
	network, subjects := newRouters(route), make([]Subject, 32)
	for i := range subjects {
		subjects[i] = Subject{Port: i, Control: i%2 == 0}
	}
	table, more := NewTable(network.probe), true
	for sweeps := 0; more; sweeps++ {
		more, _ = table.Sweep(t.Context(), subjects)
		if sweeps > 20 {
			t.Fatal("the sweeps do not end")
		}
		time.Sleep(Refill)
	}
	for port := range subjects {
		got := table.Route(port)
		if want := fmt.Sprintf("%d", append(route(port), 99)); numbers(got) != want || !got.Arrived {
			t.Errorf("port %d: got %s (arrived: %v), want %s", port, numbers(got), got.Arrived, want)
		}
	}
	if network.asked[1] > 3*agreeing {
		t.Errorf("the hop that all share was asked %d times", network.asked[1])
	}
}

func TestQuotes(t *testing.T) {
	sent := []byte(strings.Repeat("0123456789", 140))
	header := slices.Clip(append(make([]byte, 12), 6<<4, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1))
	changed := append([]byte{}, sent[:500]...)
	changed[499]++
	for name, c := range map[string]struct {
		quoted []byte
		udp    bool
		want   Quote
	}{
		"a part":                 {sent[:500], true, Intact},
		"its last byte changed":  {changed, true, Damaged},
		"after a TCP header":     {append(header, sent[:500]...), false, Intact},
		"changed, after one":     {append(header, changed...), false, Damaged},
		"padded, with MPLS":      {append(sent[:40:40], make([]byte, 100)...), true, Unquoted},
		"half of a TCP header":   {header[:8], false, Unquoted},
		"a header that overruns": {header[:14], false, Unquoted},
	} {
		if got := compareQuote(sent, c.quoted, c.udp); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
