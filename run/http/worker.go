package http

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

const (
	redialPause = 500 * time.Millisecond
	// headerAllowance is what -b counts for the headers of a request and its response.
	headerAllowance = 1 << 10
)

// worker is one of the -P connections of a direction, which carries one body after another.
type worker struct {
	*siteConn
	direction event.Direction
	// left is the payload that it has yet to carry, from next on.
	left    int64
	next    wire.Mark
	planner *planner
	// pace and dials are shared with other workers.
	pace, dials *rate.Limiter
}

func (c *client) newWorkers() (workers []*worker) {
	test, dials := c.Test, run.NewDialPace()
	for d, direction := range test.Directions() {
		var pace *rate.Limiter
		for i := range test.Parallel {
			number := uint32(len(workers) + 1)
			wk := &worker{siteConn: c.newSiteConn(number), direction: direction, left: test.Share(d, i), dials: dials}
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
	for wk.left > 0 && c.stopping.Err() == nil {
		f := wk.planner.next()
		f.Direction, f.Connection, f.First, f.Bytes = wk.direction, wk.number, wk.next, min(f.Bytes, wk.left)
		if !wk.awaitTurn(f) {
			return
		}
		began := time.Now()
		b, v, err := wk.carry(f)
		wk.planner.took(time.Since(began))
		wk.next = f.following(format)
		switch {
		case err == nil:
			wk.left -= f.Bytes
			wk.retry(b, v.Extents)
		case errors.Is(err, errDamaged):
			wk.left -= f.Bytes
		default:
			c.lose(err)
			select {
			case <-c.stopping.Done():
			case <-time.After(redialPause):
			}
		}
	}
}

// awaitTurn returns false if the run is to stop first.
func (wk *worker) awaitTurn(f *frames) bool {
	c := wk.client
	if wk.pace != nil && wk.pace.WaitN(c.stopping, int(f.size(c.Test.Format())+headerAllowance)) != nil {
		return false
	}
	if f.Shape != settings.Churn || wk.used.IsZero() {
		return true
	}
	wk.close()
	wk.options.Port, wk.options.OddPort = c.laterPort(), !wk.options.OddPort
	return wk.dials.Wait(c.stopping) == nil
}

// carry asks until a receiver that has the run open serves the body, and counts the result.
func (wk *worker) carry(f *frames) (*backend, *verified, error) {
	c, ctx := wk.client, context.Background()
	for try := 0; try < c.backends.tries(); try++ { //nolint:intrange // the limit grows as backends are found
		r, move := &request{Frames: f}, wk.upload
		if f.Direction == reverse {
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
			c.backends.count(b, f, f.size(c.Test.Format()), v)
		}
		if err == nil {
			c.endGap()
		}
		return b, v, err
	}
	return nil, nil, lost(f.method(), neverAdmitted)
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
		stream, _ := c.streamOf(r)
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
		v = c.verify(c.stopping, r, in.body, func(fault *evidence.Fault) {
			in.explain(fault)
			c.report(b, r, fault)
			in.watch.progress()
		})
		// A receiver that was killed or reset looks the same, behind a proxy that ends every body as if it were whole.
		sending := func() bool { return in.ours != nil && !in.watch.paused.Load() && c.delivered(b, r.Number) }
		err := wk.settle(b, r, v, sending)
		if err == nil && in.ours == nil && v.Damaged.Total() == 0 {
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
		return lost(method, BodyCut)
	}
	fault := c.frames.Unpack(v.Cut)
	m := &fault.Mismatch
	pattern, _ := c.frames.PatternAt(m.Connection, wire.Mark{Frame: m.Frame})
	v.Damaged[pattern] += m.Frames
	c.report(b, r, fault)
	return nil
}

const BodyCut = "had its body ended early, which a lost peer or a proxy's time-out can explain"
