package blame

import (
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"wireproof/internal/event"
)

// MaxChance is the significance level: the highest chance of concluding that damage picks some
// connections, when it hits all alike.
const MaxChance = 0.001

// FlowHits is how the damage of a run fell on its data connections.
type FlowHits struct {
	// Ports counts the mismatches of each source port that had any.
	Ports map[int]int64
	// Connections counts the damaged ones. Over a pipe or a Unix socket they all have port 0.
	Connections int64
	// Occasions counts mismatches close together on one connection as one, since
	// one fault can damage many frames in a row.
	Occasions int64
	// Partial says that the summary left damaged connections out.
	Partial bool
}

// Hits counts a run's damage. A connection has at most one occasion in each span of time.
func Hits(s *event.Summary, span time.Duration) FlowHits {
	hits := FlowHits{Ports: map[int]int64{}}
	var listed int64
	for _, flow := range s.Flows {
		listed += flow.Mismatches
		if flow.OnControl() || flow.Mismatches == 0 {
			continue
		}
		hits.Connections++
		hits.Ports[flow.SourcePort] += flow.Mismatches
		if flow.First.IsZero() {
			hits.Occasions += flow.Mismatches
		} else {
			hits.Occasions += min(flow.Mismatches, 1+int64(flow.Last.Sub(flow.First)/max(1, span)))
		}
	}
	hits.Partial = listed < s.Mismatches
	return hits
}

// Clustered says whether chance fails to explain that so many hits fell on only
// few of many connections. That chance is at most C(many, few) * (few/many)^hits.
func Clustered(few, many, hits int64) bool {
	if few == 0 || few >= many {
		return false
	}
	return LogChoose(many, few)+float64(hits)*math.Log(float64(few)/float64(many)) <= math.Log(MaxChance)
}

// RouteOdds is a likelihood ratio: how much better a bad route explains that the hits fell on few of
// many connections than uniform damage does. The route may carry up to three quarters of them. The
// odds of several runs multiply, and without a bad route their product reaches N with a chance of at
// most 1/N.
func RouteOdds(few, many, hits int64) float64 {
	var sum, sizes float64
	for bad := int64(1); 4*bad <= 3*many; bad++ {
		sizes++
		if bad >= few {
			holdsFew := LogChoose(many-few, bad-few) - LogChoose(many, bad)
			sum += math.Exp(holdsFew + float64(hits)*math.Log(float64(many)/float64(bad)))
		}
	}
	return sum / max(1, sizes)
}

// ConnectionsToMeet is a -P at which some connection almost surely takes a route that few of many
// took, if each gets a random route. It stops at 256, since each connection gets less traffic as they
// grow in number.
func ConnectionsToMeet(few, many int64) int {
	count := 32
	for count < 256 && math.Pow(1-float64(few)/float64(many), float64(count)) > MaxChance {
		count *= 2
	}
	return count
}

// LogChoose is the log of the number of ways to pick k of n.
func LogChoose(n, k int64) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int64) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}

// PortMayPin says whether a flow's source port can decide its route. Over IPv6
// it cannot for data from the listener, which has no say in its flow label: that
// is random, or under --cport the same for every connection.
func PortMayPin(flow event.Flow) bool {
	from, _ := netip.ParseAddrPort(flow.Sender.Local)
	return flow.Direction != event.Reverse || !from.Addr().Unmap().Is6()
}

// WorstPort is the lowest of the ports with the most hits, or 0.
func WorstPort[N int | int64](hits map[int]N) (worst int) {
	for _, port := range slices.Sorted(maps.Keys(hits)) {
		if hits[port] > hits[worst] {
			worst = port
		}
	}
	return worst
}
