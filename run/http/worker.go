package http

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/settings"
	"wireproof/run/core"
)

// headerAllowance is what -b counts for the headers of a request and its response.
const headerAllowance = 1 << 10

// worker is one of the -P connections of a direction, which gives one kind of request after another its turn.
type worker struct {
	*siteConn
	planner *planner
	// rota, pace and dials are shared with other workers.
	rota        *rota
	pace, dials *rate.Limiter
}

func (c *client) newWorkers() (workers []*worker) {
	test, dials := c.Test, core.NewDialPace()
	for d, direction := range test.Directions() {
		var pace *rate.Limiter
		rota := newRota(test, direction)
		for i := range test.Parallel {
			number := c.Number(1)
			wk := &worker{siteConn: c.newSiteConn(number, direction), rota: rota, dials: dials}
			wk.planner = newPlanner(test, direction, number, test.Share(d, i), int64(c.site.options.MaxBody))
			if perSecond := float64(test.Bitrate) / 8 / float64(len(test.Directions())); pace == nil && perSecond > 0 {
				pace = rate.NewLimiter(rate.Limit(perSecond), int(wk.planner.usualSize()+headerAllowance))
			}
			wk.pace, workers = pace, append(workers, wk)
		}
	}
	return workers
}

func (wk *worker) run() {
	defer wk.close()
	for wk.goesOn() {
		s, done := wk.rota.take()
		if s == nil {
			wk.client.Lose("the path refused the kinds of request that the run was to send")
			return
		}
		for step := 0; step < max(1, s.steps) && wk.goesOn(); {
			step += wk.takeSteps(s, step)
		}
		done()
	}
}

func (wk *worker) goesOn() bool { return wk.planner.left > 0 && wk.client.Stopping.Err() == nil }

// takeSteps sends the next request of a turn, or several that go together, and returns how many.
func (wk *worker) takeSteps(s *slot, step int) int {
	p := wk.planner
	f := p.plan(s, step)
	// A turn keeps to one connection.
	if step == 0 && f.Shape == settings.Churn && !wk.churn() {
		return 1
	}
	bodies := []*frames{f}
	if s.together {
		for room := min(s.steps-step, wk.streams(wk.client.Stopping)); len(bodies) < room && p.left > 0; {
			bodies = append(bodies, p.plan(s, step+len(bodies)))
		}
	}
	if len(bodies) == 1 {
		carried, took := wk.send(s, f)
		p.left += f.Bytes - carried
		p.took(f.wireSize(p.format), took)
		return 1
	}
	var sending sync.WaitGroup
	carried := make([]int64, len(bodies))
	for i, f := range bodies {
		sibling := *wk
		sibling.siteConn = wk.share()
		sending.Go(func() {
			defer sibling.close()
			carried[i], _ = sibling.send(s, f)
		})
	}
	sending.Wait()
	for i, f := range bodies {
		p.left += f.Bytes - carried[i]
	}
	wk.used = time.Now()
	return len(bodies)
}

// send returns how much of the body's payload need not be carried again, and how long the request took.
func (wk *worker) send(s *slot, f *frames) (carried int64, took time.Duration) {
	c := wk.client
	if !wk.awaitPace(c.Stopping, f) {
		return 0, 0
	}
	ctx, release := wk.bound(f)
	defer release()
	o, err := wk.carry(ctx, f)
	refusal, refused := errors.AsType[*refused](err)
	refused = refused && refusal.concerns(s.kind)
	wk.rota.answered(s, refused)
	switch {
	case err == nil:
		c.countKind(s.kind, o)
		for _, damaged := range o.Extents {
			c.Retry(o.backend.peer.Load(), f.Plan, c.Test.Format(), damaged, func(plan core.Plan) core.Attempt {
				again := *f
				again.Plan = plan
				return wk.sendAgain(&again)
			})
		}
		return o.payload, o.took
	case errors.Is(err, errDamaged):
		return f.Bytes, quick
	case refused:
		c.noteRefusal(s.kind, err)
	case ctx.Err() == nil:
		c.lose(err)
		select {
		case <-c.Stopping.Done():
		case <-time.After(core.RedialPause):
		}
	}
	return 0, quick
}

// bound gives up on a large body soon after the run has stopped, and that is no loss. Only the first
// of a --max-body that the user has raised may go on for long after the run's time.
func (wk *worker) bound(f *frames) (ctx context.Context, release func()) {
	c := wk.client
	if f.Kind != settings.RequestLarge {
		return context.Background(), func() {}
	}
	first := wk.planner.raised() && !wk.rota.hadLarge.Load()
	ctx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(c.Stopping, func() {
		grace := slow
		if limit := c.Test.Limit(); first && limit > 0 && c.Snapshot().Elapsed() >= limit {
			grace = maxOvertime
		}
		select {
		case <-ctx.Done():
		case <-time.After(grace):
			cancel()
		}
	})
	return ctx, func() {
		wk.rota.hadLarge.Store(true)
		stop()
		cancel()
	}
}

// sendAgain carries a frame in a request of its own. The proxy may give that to
// another receiver; the outcome counts for the one that had the damage.
func (wk *worker) sendAgain(f *frames) core.Attempt {
	if !wk.awaitPace(wk.client.Connected, f) {
		return core.Attempt{}
	}
	switch o, err := wk.carry(context.Background(), f); {
	case errors.Is(err, errDamaged):
		return core.Attempt{Damaged: true}
	case err != nil:
		wk.client.lose(err)
		return core.Attempt{}
	case len(o.Extents) > 0:
		return core.Attempt{Damaged: true, Signature: o.Extents[0].Signature}
	default:
		return core.Attempt{Intact: !o.isDamaged(), Damaged: o.isDamaged()}
	}
}

// awaitPace returns false if ctx ends first. A body that is too large to go at once
// is paced as it is written, and the other workers wait for that long.
func (wk *worker) awaitPace(ctx context.Context, f *frames) bool {
	if wk.pace == nil {
		return true
	}
	size, burst := int(f.wireSize(wk.client.Test.Format())+headerAllowance), wk.pace.Burst()
	if wk.pace.WaitN(ctx, min(size, burst)) != nil {
		return false
	}
	for size -= burst; size > 0; size -= burst {
		wk.pace.ReserveN(time.Now(), min(size, burst))
	}
	return true
}

// churn has the next request open a new connection. It returns false if the run stops first.
func (wk *worker) churn() bool {
	if wk.used.IsZero() {
		return true
	}
	wk.close()
	wk.options.Port, wk.options.OddPort = wk.client.laterPort(), !wk.options.OddPort
	return wk.dials.Wait(wk.client.Stopping) == nil
}
