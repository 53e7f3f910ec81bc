package blame

import (
	"math"
	"testing"
	"time"

	"wireproof/internal/event"
)

// The bound on false routes holds only if the odds average 1 where there is no route.
func TestRouteOddsAverageOneByChance(t *testing.T) {
	const many = 16
	// chance[n] is that of hits on exactly n connections.
	chance := [many + 1]float64{1: 1}
	for hits := int64(1); hits <= 40; hits++ {
		var mean float64
		for few := int64(1); few <= many; few++ {
			mean += chance[few] * RouteOdds(few, many, hits)
		}
		if math.Abs(mean-1) > 1e-9 {
			t.Errorf("%d hits: the mean odds are %g", hits, mean)
		}
		for few := many; few > 0; few-- {
			chance[few] = (chance[few]*float64(few) + chance[few-1]*float64(many-few+1)) / many
		}
	}
	if odds := RouteOdds(4, many, 40); odds < 1e6 {
		t.Errorf("40 hits on 4 connections have odds of only %g", odds)
	}
}

func TestHitsCountsConnectionsWithoutPorts(t *testing.T) {
	flows := []event.Flow{{Mismatches: 1}, {Connection: 1, Mismatches: 2}, {Connection: 2, Mismatches: 3}}
	hits := Hits(&event.Summary{Mismatches: 6, Flows: flows}, time.Millisecond)
	if hits.Connections != 2 || hits.Occasions != 5 || hits.Partial {
		t.Errorf("%+v", hits)
	}
}
