package http

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"wireproof/internal/phrase"
)

// This file decides what it means when a body ends early. That is damage only if HTTP called
// it whole, its sender is known to have been sending, and it happens again: a proxy that loses
// one connection further on may pass the short body on as whole.

// settle fails for a body that a loss can have ended.
func settle(f *frames, v *verified, sending func() bool) error {
	switch {
	case v.Lost != "":
		return lost(f.method(), withoutQuotes(v.Lost))
	case v.Cut == nil || sending():
		return nil
	}
	v.Cut = nil
	return lost(f.method(), "had its body ended early, which a lost peer or a proxy's time-out can explain")
}

// maxRepeats is how often a body that was cut is sent again.
const maxRepeats = 2

// cuts says when a run first saw a body cut, and whether that has happened again.
type cuts struct {
	first    atomic.Pointer[time.Time]
	recurred atomic.Bool
}

// add takes a cut in a request that began at some time. Those that were
// under way together do not confirm each other, as one shutdown may end several.
func (c *cuts) add(began time.Time) {
	if !c.first.CompareAndSwap(nil, new(time.Now())) && began.After(*c.first.Load()) {
		c.recurred.Store(true)
	}
}

// judgeCut reports a cut that nothing else explains, if it recurs. If not, it records the loss, and the
// run goes on, as a rare truncation may yet recur.
func (wk *worker) judgeCut(o *outcome) {
	c, again := wk.client, *o.request.Frames
	c.cuts.add(o.began)
	for try := 0; try < maxRepeats && !c.cuts.recurred.Load() && wk.awaitPace(c.Connected, &again); try++ {
		again.ID.Attempt++
		repeat, err := wk.ask(context.Background(), &again)
		if repeat != nil {
			wk.count(repeat)
		}
		if err != nil {
			break
		} else if repeat.Cut != nil {
			c.cuts.recurred.Store(true)
		}
	}
	if c.cuts.recurred.Load() {
		c.report(o.backend, o.request, c.Payloads.Unpack(o.Cut))
		return
	}
	o.Cut = nil
	c.Doubt(fmt.Sprintf("a %s request had its body of %s ended early. That did not recur when it was sent again, "+
		"so a proxy may have lost a connection", again.method(), phrase.Counted(o.size, "byte")))
}
