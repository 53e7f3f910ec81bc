package inject

import (
	"math"
	"time"
)

// meterMemory is long enough to smooth over a paced sender's single writes.
const meterMemory = 200 * time.Millisecond

// meter measures a rate as a sum of bytes that fades exponentially.
type meter struct {
	bytes float64
	at    time.Time
}

func (m *meter) faded(now time.Time) float64 {
	return m.bytes * math.Exp(-now.Sub(m.at).Seconds()/meterMemory.Seconds())
}

func (m *meter) add(now time.Time, size int) {
	m.bytes, m.at = m.faded(now)+float64(size), now
}

func (m *meter) bitsPerSecond(now time.Time) int64 {
	return int64(8 * m.faded(now) / meterMemory.Seconds())
}
