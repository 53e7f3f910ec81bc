package watch

import (
	"errors"
	"fmt"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

const (
	day = 24 * time.Hour
	// leastRounds is the fewest in a day. The alert for a node that is not verified counts on it.
	leastRounds = 16
	// A node's payload in a round is at least leastBurst, and without -n at most usualBurst.
	leastBurst, usualBurst = 64 << 10, 1 << 30
	// controlBytes allows for a node's handshakes, statuses and traces in a round.
	controlBytes = 128 << 10
	// One part in packetShare allows for the headers of packets and tunnels, acknowledgements and retransmissions.
	packetShare = 4
)

// budget divides --daily into rounds, in each of which a node sends once. So the time of the next
// round is all that has to be remembered, however many nodes there are.
type budget struct {
	// payload is what a node sends in a round, and cost the most that this puts on the wire.
	payload, cost int64
	rounds        int64
}

func budgetOf(daily int64, test settings.Test) (budget, error) {
	length := test.FrameLength()
	inflation := float64(test.Format().FrameSize(length)) / float64(length) * (1 + 1.0/packetShare)
	// Any 24 hours hold the end of one more round than begin in them.
	most := int64(float64(daily/(leastRounds+1)-controlBytes) / inflation)
	b := budget{payload: min(most, usualBurst)}
	switch {
	case most < leastBurst:
		least := (leastRounds + 1) * (controlBytes + int64(inflation*leastBurst) + 1)
		return b, fmt.Errorf("--daily %v is too little for %d rounds a day: give at least %v",
			settings.Size(daily), leastRounds, settings.Size((least>>20+1)<<20))
	case int64(test.Bytes) > most:
		err := fmt.Errorf("-n %v is too much for %d rounds a day within --daily %v",
			test.Bytes, leastRounds, settings.Size(daily))
		return b, hint.With(err, "give at most "+phrase.Size(most)+", or raise --daily")
	case test.Bytes > 0 && test.Bytes < leastBurst:
		return b, errors.New("-n is what a node sends in one round, and must be at least 64K")
	case test.Bytes > 0:
		b.payload = int64(test.Bytes)
	}
	if paced := float64(test.Bitrate) / 8 * test.Limit().Seconds(); paced > 0 {
		b.payload = max(leastBurst, int64(min(paced, float64(b.payload))))
	}
	b.cost = int64(inflation*float64(b.payload)) + controlBytes
	b.rounds = daily/b.cost - 1
	return b, nil
}

// period is the least time from one round to the next.
func (b budget) period() time.Duration {
	return (day + time.Duration(b.rounds) - 1) / time.Duration(b.rounds)
}

// window is how far back clean traffic counts as recent: a day, unless rounds are more frequent than they need be.
func (b budget) window() time.Duration { return leastRounds * b.period() }

// delay is how much longer the next round must wait, if a burst wrote more than was allowed for its
// payload. Evidence and retries can do that, and any one node may have written it all.
func (b budget) delay(payload, written int64) time.Duration {
	excess := float64(written)/float64(b.cost) - float64(payload)/float64(b.payload)
	return time.Duration(min(float64(day), max(0, excess)*float64(b.period())))
}
