package http

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// outcome is what became of one request of frames.
type outcome struct {
	*verified
	arrival
	request *request
	backend *backend
	began   time.Time
	took    time.Duration
	// size is that of the body before any wrapper or coding, and payload is what it held.
	size, payload int64
}

// isDamaged is for a body that settle has seen.
func (v *verified) isDamaged() bool { return v.Counts.Mismatches() > 0 || v.Cut != nil }

// carry sends one body, and counts the result. A request that ctx has ended counts for nothing.
func (wk *worker) carry(ctx context.Context, f *frames) (*outcome, error) {
	o, err := wk.ask(ctx, f)
	if o == nil || err != nil && ctx.Err() != nil {
		return nil, err
	}
	if err == nil && o.Cut != nil {
		wk.judgeCut(o)
	}
	if wk.count(o); err == nil {
		wk.client.gaps.End()
	}
	return o, err
}

// ask goes on until a receiver that has the run open serves the body.
func (wk *worker) ask(ctx context.Context, f *frames) (*outcome, error) {
	c, move := wk.client, wk.upload
	if f.Direction == event.Reverse {
		move = wk.download
	}
	for try := 0; try < c.backends.tries(); try++ { //nolint:intrange // the limit grows as backends are found
		o := &outcome{request: &request{Frames: f}, began: time.Now()}
		err := move(ctx, o)
		if no, ok := errors.AsType[*declined](err); ok {
			if err := wk.admit(ctx, c.backends.of(no.answer)); err != nil {
				return nil, err
			}
			continue
		} else if o.verified == nil {
			return nil, err
		}
		o.took, o.size, o.payload = time.Since(o.began), f.size(c.Test.Format()), f.Bytes
		if o.part != nil {
			o.size = o.part.size()
			o.payload = o.part.payload(f.Plan, c.Payloads.Stream(c.Test.Format(), f.ID.Connection)).Total()
		}
		return o, err
	}
	return nil, lost(f.method(), neverAdmitted)
}

// count adds a request that has a result. The faults that the dialler itself found are counted already.
func (wk *worker) count(o *outcome) {
	b, f, counts := o.backend, o.request.Frames, o.Counts
	if f.Direction == event.Reverse {
		counts = core.Counts{Verified: counts.Verified, Wire: counts.Wire}
	}
	if f.ID.Attempt == 0 {
		counts.Sent = o.payload
	}
	b.peer.Load().Count(f.Direction, func(c *core.Counts) { c.Add(counts) })
	if _, known := wk.reached.LoadOrStore(b, true); !known {
		b.connections.Add(1)
	}
	if b.requests.Add(1); o.isDamaged() {
		b.damagedRequests.Add(1)
	}
}

// admit opens the run at a receiver that wants a ticket, if the proxy leads there again.
func (wk *worker) admit(ctx context.Context, b *backend) error {
	c, tries := wk.client, 0
	return c.open(ctx, wk.siteConn, func() (done bool) {
		c.backends.with(func() { done = b.ticket == "" })
		tries++
		return done || 2*tries > c.backends.tries()
	})
}

func (wk *worker) upload(ctx context.Context, o *outcome) error {
	c, f := wk.client, o.request.Frames
	body := func(w *watch) (io.ReadCloser, int64) {
		// The dialler has the payload file, and has paced all but a large body as a whole.
		stream, _ := c.Sending(f.Plan, c.formatOf(o.request))
		if f.Kind != settings.RequestLarge {
			stream.Pacer = nil
		}
		if !f.inMemory() {
			size := f.size(stream.Format)
			u := newUpload(stream, size, f.pause(), w.uploaded)
			if joins(f, stream) {
				u.joiner = wk.joiner
			}
			return u, size
		}
		content := f.content(stream, f.Part)
		w.uploaded(true)
		return io.NopCloser(bytes.NewReader(content)), int64(len(content))
	}
	got, err := c.post(ctx, wk.siteConn, message{o.request, body})
	switch {
	case err != nil:
		return err
	case got.Result == nil:
		return lost(http.MethodPost, answerCut)
	}
	o.backend, o.verified, o.arrival = got.backend, got.Result, got.arrival
	return settle(f, o.verified, func() bool { return got.watch.whole.Load() && !got.watch.paused.Load() })
}

func (wk *worker) download(ctx context.Context, o *outcome) error {
	c, r := wk.client, o.request
	return wk.exchange(ctx, message{request: r}, func(in incoming) error {
		b := c.backends.of(in.ours)
		o.backend, o.arrival = b, in.arrival
		o.verified = c.verify(c.Stopping, r, in.part, in.body, func(fault *evidence.Fault) {
			in.explain(fault)
			c.report(b, r, fault)
			in.watch.progress()
		})
		// A receiver that was killed or reset looks the same, behind a proxy that ends every body as if it were whole.
		sending := func() bool { return in.ours != nil && !in.watch.paused.Load() && c.delivered(b, in.ours.Number) }
		err := settle(r.Frames, o.verified, sending)
		if err == nil && in.ours == nil && !o.isDamaged() {
			return in.unanswered(r.Frames.method())
		}
		return err
	})
}
