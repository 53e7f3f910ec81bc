package mesh

import (
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

func TestAFurtherLookKeepsWithinThePairsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		limit, want int64
		damaged     int
		seconds     float64
	}{
		"a dozen times as much": {0, 12000, 1, 1},
		"what -n leaves":        {5000, 4000, 1, 1},
		"too little left":       {1500, 0, 1, 1},
		"no time left":          {0, 0, 1, 4.9},
		"plain already":         {0, 0, 4, 1},
	} {
		test := settings.Default()
		test.Time, test.Bytes = settings.Duration(5*time.Second), settings.Size(c.limit)
		var seen looks
		for _, damaged := range []int{1, c.damaged - 1} {
			seen.add(&event.Summary{
				BytesSent: 500, Seconds: c.seconds / 2, Pairs: []event.Pair{{Flows: 16, DamagedFlows: damaged}},
			}, 1)
		}
		got, worthIt := seen.next(test)
		if worthIt != (c.want > 0) || worthIt && (int64(got.Bytes) != c.want || got.Limit() != 4*time.Second) {
			t.Errorf("%s: %v, with %d bytes in %v", name, worthIt, got.Bytes, got.Limit())
		}
	}
}
