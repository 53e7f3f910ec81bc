package trace

import "time"

// Refill is how long a Linux router takes to answer again, once it has answered burst probes at once.
const Refill = 1050 * time.Millisecond

const (
	burst = 6
	// maxWindow is the most probes that go to one TTL at once.
	maxWindow = 16
)

// level paces the probes of one TTL.
type level struct {
	window int
	// last is when the latest probe ended, and limited says that one was lost then.
	last    time.Time
	limited bool
	// common is the answer that stands for every flow, if there is one.
	common Hop
}

func (l *level) rested() bool { return time.Since(l.last) >= Refill }

// adapt sets the next window a little above the number of answers. A silent hop has no rate limit.
func (l *level) adapt(asked, answered int, rested bool) {
	l.last, l.limited, l.window = time.Now(), answered < asked, min(maxWindow, answered+2)
	if answered == 0 && rested {
		l.window = maxWindow
	}
}
