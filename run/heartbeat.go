package run

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
)

// heartbeat sends this end's status: regularly, on each change, and at the end
// of each interval.
type heartbeat struct {
	*run
	// sent is when the last status went, and reached how far the streams had got then.
	sent    time.Time
	reached int64
}

func (h *heartbeat) beat() {
	var ticks <-chan time.Time
	for begun := h.state.begun.opened; ; {
		tick, changed := false, false
		select {
		case <-h.state.alive.Done():
			return
		case <-begun:
			begun, ticks = nil, time.Tick(h.Test.Interval.Std())
			continue
		case <-ticks:
			tick = EndsInterval(h.Test, h.state.snapshot().elapsed())
		case <-h.state.changed:
			changed = true
		case <-time.After(h.pause()):
		}
		if h.state.snapshot().ours.Final != nil {
			return
		}
		if tick || changed || h.isDue() {
			status := h.status()
			status.Tick, h.sent, h.reached = tick, time.Now(), total(status.Reached)
			h.send(&control.Legacy{Status: &status})
		}
	}
}

// pause is short at first, when the senders' windows grow with each status.
func (h *heartbeat) pause() time.Duration {
	pause := max(time.Millisecond, control.Heartbeat-time.Since(h.sent))
	if !h.Windowed || !h.receives() || !h.state.begun.isOpen() {
		return pause
	}
	return min(pause, max(time.Millisecond, h.state.snapshot().elapsed()/16, pacedWindow(h.Test)/2))
}

func (h *heartbeat) isDue() bool {
	due := time.Since(h.sent) >= control.Heartbeat || total(h.streams.reached()) > h.reached+h.reached/4
	if due && h.channel.Backlogged() {
		h.sent = time.Now()
		return false
	}
	return due
}

func total(offsets map[uint32]int64) (sum int64) {
	for _, offset := range offsets {
		sum += offset
	}
	return sum
}

func (r *run) status() control.Status {
	now := r.state.snapshot()
	status := now.ours
	status.Counts, status.Elapsed, status.Reached = r.counts(), now.elapsed(), r.streams.reached()
	return status
}

// counts stand still once they are final, so that both ends agree.
func (r *run) counts() control.Counts {
	counts, ours := r.streams.counts(), r.state.snapshot().ours
	r.datagrams.AddTo(&counts)
	counts.Wire += r.channel.Written()
	if ours.Final != nil {
		counts.Wire = ours.Counts.Wire
	}
	return counts
}

// facts describes this host, and the sockets of the streams that have ended.
func (r *run) facts() event.Host {
	facts, past := r.hosts.facts(), r.streams.history()
	facts.MSS, facts.Retransmissions = past.mss, past.retransmissions
	return facts
}
