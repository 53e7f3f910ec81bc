package run

import (
	"slices"
	"time"

	"wireproof/receiver"
)

// This file is how a courier learns what arrived, and sends the rest again.

func (c *courier[In, Out]) confirm(r *receipt) {
	c.theirs = *r
	c.unconfirmed = slices.DeleteFunc(c.unconfirmed, func(p *parcel) bool { return p.Number <= r.Taken })
	c.room.Broadcast()
}

func (c *courier[In, Out]) countDamage(*receiver.Evidence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inbox.damaged++
}

// damaged counts the changed frames in both directions.
func (c *courier[In, Out]) damaged() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inbox.damaged + c.theirs.Damaged
}

func (c *courier[In, Out]) hurry() {
	select {
	case c.nudge <- struct{}{}:
	default:
	}
}

func (c *courier[In, Out]) beat() {
	pulse := time.NewTicker(min(heartbeat, c.link.patience/4))
	defer pulse.Stop()
	for {
		select {
		case <-c.gone.opened:
			return
		case <-c.nudge:
		case <-pulse.C:
			c.resend()
		}
		c.sendReceipt()
	}
}

func (c *courier[In, Out]) sendReceipt() {
	c.mu.Lock()
	r := c.inbox.receipt()
	r.Sent = c.sent
	c.mu.Unlock()
	c.link.send(&parcel{Receipt: r})
}

func (c *courier[In, Out]) resend() {
	c.mu.Lock()
	again := slices.DeleteFunc(slices.Clone(c.unconfirmed), func(p *parcel) bool { return !slices.Contains(c.theirs.Missing, p.Number) })
	c.theirs.Missing = nil
	c.mu.Unlock()
	for _, p := range again {
		c.link.send(p)
	}
}
