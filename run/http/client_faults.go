package http

import (
	"fmt"
	"math"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

func (c *client) foundDamage() {
	if c.Test.OnMismatch == settings.Abort {
		c.stop()
	}
}

// report takes damaged frames that the dialler found. The caller counts them.
func (c *client) report(b *backend, r *request, fault *evidence.Fault) {
	c.foundDamage()
	c.submit(fault, r, c.backends.greetingOf(b))
}

// reportReply reports the run's first damaged reply.
func (c *client) reportReply(b *backend, r *request, fault *evidence.Fault) {
	later := c.replyDamaged.Swap(true)
	if later {
		c.note(answersDamaged)
		return
	}
	m := &fault.Mismatch
	m.Direction, m.Frame, m.Request = reverse, r.Number, r.Number
	c.backends.with(func() { b.Reverse.Other++ })
	c.report(b, r, fault)
}

// reportBadRecord names no receiver, as the damage lay on this side of the proxy.
func (c *client) reportBadRecord(fault *evidence.Fault) {
	site := &c.backends.site
	c.backends.with(func() {
		t := site.Of(fault.Mismatch.Direction)
		t.Other, t.BadRecords = t.Other+1, true
	})
	run.Attribute(&fault.Mismatch, c.Open, c.Dialer.Host, c.backends.greetingOf(site).Host)
	c.foundDamage()
	c.faults.Report(fault)
	c.backends.queue(fault.Pack(false))
}

// adopt takes a fault that a receiver found. Damaged frames are counted with their request.
func (c *client) adopt(b *backend, packed *evidence.Packed) {
	fault := c.frames.Unpack(packed)
	m := &fault.Mismatch
	m.Run, m.Direction, m.Receiver = c.Run, forward, c.backends.greetingOf(b).Host.Node
	if m.Connection == 0 {
		c.backends.with(func() { b.Forward.Other++ })
	}
	c.foundDamage()
	c.faults.Adopt(fault)
}

// compareBackends says what the damage shows about several receivers, if there are several.
func (c *client) compareBackends() string {
	used := c.backends.where(isUsed)
	var (
		damaged  []*backend
		all      int64
		requests int
	)
	for _, b := range used {
		all, requests = all+b.Forward.Sent+b.Reverse.Sent, requests+b.requests
		if b.damaged() {
			damaged = append(damaged, b)
		}
	}
	switch {
	case len(used) < 2 || len(damaged) == 0:
		return ""
	case len(damaged) > 1:
		return severalBackends(len(damaged), len(used))
	case c.backends.site.damaged():
		return ""
	}
	// Damage that hits all alike would keep to some one receiver with at most this chance.
	b := damaged[0]
	share := max(float64(b.Forward.Sent+b.Reverse.Sent)/float64(all), float64(b.requests)/float64(requests))
	chance := float64(len(used)) * math.Pow(share, float64(b.damagedRequests))
	return oneBackend(b.Host.Node, chance <= blame.MaxChance)
}

const answersDamaged = "More of wireproof's own messages were damaged. Only the first counts as a mismatch."

// oneBackend notes damage that was seen with only one of several receivers.
func oneBackend(node event.Node, shown bool) string {
	if shown {
		return fmt.Sprintf("All damage was in requests that %v served, too often for chance: "+
			"look at that backend, and at the path between it and the proxy.", node)
	}
	return fmt.Sprintf("All damage was in requests that %v served, but there is too little to rule out "+
		"what the backends share, such as the proxy. --on-mismatch continue shows whether it keeps to that one.", node)
}

// severalBackends notes damage that was seen with several receivers.
func severalBackends(damaged, all int) string {
	return fmt.Sprintf("Requests to %d of %d receivers were damaged. They share the dialler, the proxy and "+
		"the path between those two.", damaged, all)
}
