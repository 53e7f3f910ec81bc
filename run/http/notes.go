package http

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
)

// This file has the dialler's notes. The proxy chooses who gets a request, so a
// note for one receiver is sent until that one has answered.

// send returns the receiver that answered, even if it declined.
func (c *client) send(ctx context.Context, sc *siteConn, n *note) (replied, error) {
	body, sum := encode(n)
	m := message{request: &request{Note: sum}}
	m.body = func(*watch) (io.ReadCloser, int64) { return io.NopCloser(bytes.NewReader(body)), int64(len(body)) }
	got, err := c.post(ctx, sc, m)
	no, wasDeclined := errors.AsType[*declined](err)
	switch {
	case err == nil && got.Damaged:
		c.Doubt(noteDamaged)
		err = errDamaged
	case wasDeclined && no.Damaged, errors.Is(err, errHeaderDamaged):
		c.Doubt(noteDamaged)
	}
	// A receiver that only a status has reached takes no part in the run.
	if wasDeclined {
		known := c.backends.where(func(b *backend) bool { return b.instance == no.Instance })
		if n.Open != nil || len(known) > 0 {
			got.backend = c.backends.of(no.answer)
		}
	}
	return got, err
}

// open proposes the run until a condition holds.
func (c *client) open(ctx context.Context, sc *siteConn, done func() bool) error {
	failure := lost(http.MethodPost, neverAdmitted)
	for try := 0; !done(); try++ {
		if try >= c.backends.tries() {
			return failure
		}
		got, err := c.send(ctx, sc, &note{Open: &c.Spec, Tickets: c.backends.tickets()})
		switch {
		case isDeclined(err):
		case errors.Is(err, errDamaged):
			failure = err
		case err != nil:
			return err
		case got.Refusal != nil:
			return got.Refusal.Refusal(c.site.String())
		case got.Listener != nil && got.backend != &c.backends.site:
			got.backend.peer.Load().Describe(*got.Listener)
		}
	}
	return nil
}

// greet opens the run at one receiver.
func (c *client) greet(ctx context.Context) error {
	timeout := max(c.Test.ConnectTimeout.Std(), time.Second)
	greeting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(timeout, func() {
		if len(c.backends.where(func(*backend) bool { return true })) == 0 {
			cancel()
		}
	}).Stop()
	err := c.open(greeting, c.notes, c.backends.anyOpen)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("stopped during the handshake with %s: %w", c.site, ctx.Err())
	case c.replyDamaged.Load() || c.badRecords.Any():
		return errDamaged
	case !errors.Is(err, transport.ErrUnreachable):
		return err
	case greeting.Err() != nil:
		err = transport.Mark(fmt.Errorf("no answer came in %v", timeout), transport.ErrUnreachable)
	}
	return hint.With(fmt.Errorf("no receiver answers at %s: %w", c.site, err),
		"check the scheme, the port and the path, that the proxy passes requests to 'wireproof receive', "+
			"and any --header that it needs")
}

// beat shows the receivers that the dialler is there, and how far the run has
// got, until carrying ends. A note that fails is no loss, as the next says the same.
// One that has set out waits for its reply until ctx ends, since the reply may be damaged.
func (c *client) beat(ctx, carrying context.Context) {
	for ticks := time.Tick(max(time.Millisecond, min(time.Second, c.Test.StallTimeout.Std()/4))); ; {
		select {
		case <-carrying.Done():
			return
		case <-ticks:
		}
		_, _ = c.send(ctx, c.notes, &note{Status: c.status()})
		c.sendFaults(carrying)
	}
}

// maxFailures is how many failed requests a note is worth, for each receiver.
const maxFailures = 4

// deliver sends notes until taken, which is told of each receiver that answers, returns true.
func (c *client) deliver(ctx context.Context, sc *siteConn, next func() *note, taken func(replied) bool) bool {
	var last *backend
	tries := c.backends.tries()
	for try, failures := 0, 0; try < tries && 16*failures < maxFailures*tries && ctx.Err() == nil; try++ {
		got, err := c.send(ctx, sc, next())
		if err != nil && !isDeclined(err) {
			failures++
		} else if got.backend != nil && taken(got) {
			return true
		}
		if got.backend == last {
			// Some proxies choose a receiver for each connection, and not for each request.
			sc.close()
		}
		last = got.backend
	}
	return false
}

// delivered says whether a receiver still answers, and saw nothing go wrong with a download.
func (c *client) delivered(b *backend, download uint64) (whole bool) {
	ctx, cancel := context.WithTimeout(context.Background(), c.Test.StallTimeout.Std())
	defer cancel()
	sc := c.newSiteConn(event.ControlConnection, "")
	defer sc.close()
	c.deliver(ctx, sc, func() *note { return &note{Download: download} }, func(got replied) bool {
		if got.backend != b || got.reply == nil {
			return false
		}
		whole = got.Delivered
		return true
	})
	return whole
}

// sendFaults gives each receiver the faults that the dialler found in its traffic.
func (c *client) sendFaults(ctx context.Context) {
	for _, b := range c.backends.where(func(b *backend) bool { return len(b.unsent) > 0 }) {
		for batch := c.nextFaults(b); len(batch.List) > 0 && ctx.Err() == nil; batch = c.nextFaults(b) {
			taken := c.deliver(ctx, c.notes, func() *note { return &note{Faults: batch} },
				func(got replied) bool { return got.backend == b })
			if !taken {
				break
			}
			c.backends.with(func() { b.unsent, b.sent = b.unsent[len(batch.List):], b.sent+len(batch.List) })
		}
	}
}

// nextFaults keeps a note within --max-body, if need be by leaving a fault's halves out.
func (c *client) nextFaults(b *backend) *faults {
	batch, room := &faults{Instance: b.instance}, int(c.site.options.MaxBody)/2-256
	var unsent []*evidence.Packed
	c.backends.with(func() { batch.Before, unsent = b.sent, b.unsent })
	for _, packed := range unsent {
		encoded, _ := json.Marshal(packed)
		room -= len(encoded) + 1
		if room >= 0 {
			batch.List = append(batch.List, packed)
			continue
		}
		if len(batch.List) == 0 {
			batch.List = append(batch.List, c.Brief(packed.Event))
		}
		break
	}
	return batch
}

// afterLoss is how long a run that lost something tries to reach its receivers.
const afterLoss = 10 * time.Second

// Close ends the run at every receiver that has it open, or has given a ticket for it.
func (c *client) Close() {
	timeout := c.Test.StallTimeout.Std()
	if c.HasLost() {
		// The receiver may be what was lost.
		timeout = min(timeout, afterLoss)
	}
	bounded := func(step func(context.Context)) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		step(ctx)
	}
	bounded(c.sendFaults)
	waiting := func() []*backend { return c.backends.where(func(b *backend) bool { return !b.closed }) }
	bounded(func(ctx context.Context) {
		c.deliver(ctx, c.notes, func() *note { return &note{Status: c.status()} }, func(got replied) bool {
			c.takeFinal(got)
			return len(waiting()) == 0
		})
	})
	for _, b := range waiting() {
		if b.open {
			c.Note(fmt.Sprintf("%v could not be told that the run had ended, and will record it as incomplete.",
				b.peer.Load().Node()))
		}
	}
}

func (c *client) takeFinal(got replied) {
	c.backends.with(func() { got.backend.closed = true })
	peer := got.backend.peer.Load()
	if got.reply == nil || got.Final == nil || peer == c.Unknown {
		return
	}
	if known := c.Total(peer); got.Final.Account.Forward.Mismatches() > known.Forward.Mismatches() {
		c.Note(fmt.Sprintf("%v found damage in requests that were retried or lost. Its own log and dumps have that.",
			peer.Node()))
	}
	peer.Report(got.Final.Account, &got.Final.Host)
}

const neverAdmitted = "never reached a receiver that had the run open"

// noteDamaged is the reason when one of the dialler's own messages was damaged, and left nothing to compare.
const noteDamaged = "a message to a receiver was damaged or cut short on its way"
