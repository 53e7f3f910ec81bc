package http

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// headerAllowance is what -b counts for the headers of a request and its response.
const headerAllowance = 1 << 10

// worker is one of the -P connections of a direction, which carries one body after another.
type worker struct {
	*siteConn
	// left is the payload that it has yet to carry, from next on.
	left    int64
	next    wire.Mark
	planner *planner
	// pace and dials are shared with other workers.
	pace, dials *rate.Limiter
}

func (c *client) newWorkers() (workers []*worker) {
	test, dials := c.Test, core.NewDialPace()
	for d, direction := range test.Directions() {
		var pace *rate.Limiter
		for i := range test.Parallel {
			number := c.Number(1)
			wk := &worker{siteConn: c.newSiteConn(number, direction), left: test.Share(d, i), dials: dials}
			wk.planner = newPlanner(test, number, int64(c.site.options.MaxBody))
			if perSecond := float64(test.Bitrate) / 8 / float64(len(test.Directions())); pace == nil && perSecond > 0 {
				pace = rate.NewLimiter(rate.Limit(perSecond), int(wk.planner.largest()+headerAllowance))
			}
			wk.pace, workers = pace, append(workers, wk)
		}
	}
	return workers
}

func (wk *worker) run() {
	defer wk.close()
	c, format := wk.client, wk.client.Test.Format()
	for wk.left > 0 && c.Stopping.Err() == nil {
		f := wk.planner.next()
		f.Direction, f.ID.Connection, f.First, f.Bytes = wk.direction, wk.number, wk.next, min(f.Bytes, wk.left)
		if !wk.awaitTurn(c.Stopping, f) {
			return
		}
		began := time.Now()
		b, v, err := wk.carry(f)
		wk.planner.took(time.Since(began))
		wk.next = f.following(format)
		switch {
		case err == nil:
			wk.left -= f.Bytes
			for _, damaged := range v.Extents {
				c.Retry(b.peer.Load(), f.Plan, format, damaged, wk.sendAgain)
			}
		case errors.Is(err, errDamaged):
			wk.left -= f.Bytes
		default:
			c.lose(err)
			select {
			case <-c.Stopping.Done():
			case <-time.After(core.RedialPause):
			}
		}
	}
}

// sendAgain carries a frame in a request of its own. The proxy may give that to
// another receiver; the outcome counts for the one that had the damage.
func (wk *worker) sendAgain(plan core.Plan) core.Attempt {
	f := &frames{Plan: plan}
	if !wk.awaitTurn(wk.client.Connected, f) {
		return core.Attempt{}
	}
	switch _, v, err := wk.carry(f); {
	case errors.Is(err, errDamaged):
		return core.Attempt{Damaged: true}
	case err != nil:
		wk.client.lose(err)
		return core.Attempt{}
	case len(v.Extents) > 0:
		return core.Attempt{Damaged: true, Signature: v.Extents[0].Signature}
	default:
		return core.Attempt{Intact: !v.isDamaged(), Damaged: v.isDamaged()}
	}
}

// isDamaged is for a body that settle has seen.
func (v *verified) isDamaged() bool { return v.Counts.Mismatches() > 0 || v.Cut != nil }

// awaitTurn returns false if ctx ends first.
func (wk *worker) awaitTurn(ctx context.Context, f *frames) bool {
	c := wk.client
	if wk.pace != nil && wk.pace.WaitN(ctx, int(f.size(c.Test.Format())+headerAllowance)) != nil {
		return false
	}
	if f.Shape != settings.Churn || wk.used.IsZero() {
		return true
	}
	wk.close()
	wk.options.Port, wk.options.OddPort = c.laterPort(), !wk.options.OddPort
	return wk.dials.Wait(ctx) == nil
}

// carry asks until a receiver that has the run open serves the body, and counts the result.
func (wk *worker) carry(f *frames) (*backend, *verified, error) {
	c, ctx := wk.client, context.Background()
	for try := 0; try < c.backends.tries(); try++ { //nolint:intrange // the limit grows as backends are found
		r, move := &request{Frames: f}, wk.upload
		if f.Direction == event.Reverse {
			move = wk.download
		}
		b, v, err := move(ctx, r)
		if no, ok := errors.AsType[*declined](err); ok {
			if err := wk.admit(ctx, c.backends.of(no.answer)); err != nil {
				return nil, nil, err
			}
			continue
		}
		if v != nil {
			wk.count(b, f, v)
		}
		if err == nil {
			c.gaps.End()
		}
		return b, v, err
	}
	return nil, nil, lost(f.method(), neverAdmitted)
}

// count adds a request that has a result. The faults that the dialler itself found are counted already.
func (wk *worker) count(b *backend, f *frames, v *verified) {
	counts := v.Counts
	if f.Direction == event.Reverse {
		counts = core.Counts{Verified: counts.Verified}
	}
	if counts.Wire = f.size(wk.client.Test.Format()); f.ID.Attempt == 0 {
		counts.Sent = f.Bytes
	}
	b.peer.Load().Count(f.Direction, func(c *core.Counts) { c.Add(counts) })
	if !slices.Contains(wk.reached, b) {
		wk.reached = append(wk.reached, b)
		b.connections.Add(1)
	}
	if b.requests.Add(1); v.isDamaged() {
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

func (wk *worker) upload(ctx context.Context, r *request) (*backend, *verified, error) {
	c := wk.client
	m := message{request: r, size: r.Frames.size(c.Test.Format())}
	m.body = func(w *watch) io.ReadCloser {
		// The dialler has the payload file, and has paced the body as a whole.
		stream, _ := c.Sending(r.Frames.Plan, c.formatOf(r))
		stream.Pacer = nil
		return newUpload(stream, m.size, w.uploaded)
	}
	got, err := c.post(ctx, wk.siteConn, m)
	switch {
	case err != nil:
		return nil, nil, err
	case got.Result == nil:
		return nil, nil, lost(http.MethodPost, answerCut)
	}
	sending := func() bool { return got.watch.whole.Load() && !got.watch.paused.Load() }
	return got.backend, got.Result, wk.settle(got.backend, r, got.Result, sending)
}

func (wk *worker) download(ctx context.Context, r *request) (b *backend, v *verified, err error) {
	c := wk.client
	err = wk.exchange(ctx, message{request: r}, func(in incoming) error {
		b = c.backends.of(in.ours)
		v = c.verify(c.Stopping, r, in.body, func(fault *evidence.Fault) {
			in.explain(fault)
			c.report(b, r, fault)
			in.watch.progress()
		})
		// A receiver that was killed or reset looks the same, behind a proxy that ends every body as if it were whole.
		sending := func() bool { return in.ours != nil && !in.watch.paused.Load() && c.delivered(b, r.Number) }
		err := wk.settle(b, r, v, sending)
		if err == nil && in.ours == nil && !v.isDamaged() {
			return in.unanswered(http.MethodGet)
		}
		return err
	})
	return b, v, err
}

// settle decides about a body that ended early. It was truncated only if HTTP
// called it whole, and its sender is known to have been sending.
func (wk *worker) settle(b *backend, r *request, v *verified, sending func() bool) error {
	c, method := wk.client, r.Frames.method()
	switch {
	case v.Lost != "":
		return lost(method, withoutQuotes(v.Lost))
	case v.Cut == nil:
		return nil
	case !sending():
		v.Cut = nil
		return lost(method, "had its body ended early, which a lost peer or a proxy's time-out can explain")
	}
	c.report(b, r, c.Payloads.Unpack(v.Cut))
	return nil
}
