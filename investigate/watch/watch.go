// Package watch tests a cluster until it is stopped, within a daily budget. In each round every node sends
// once, in a burst with a handful of others. Package blame names what damages them, and package recheck
// says when that is gone.
package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/run"
)

// The defaults of --daily, and of -t and -P for one burst.
const (
	UsualDaily    = 1 << 30
	UsualTime     = 10 * time.Second
	UsualParallel = 8
)

const (
	// listAge is how old the list of nodes may be in the course of a round.
	listAge = time.Minute
	// maxNotices bounds those of a day.
	maxNotices = 100
)

// Config is what a watch tests, and how.
type Config struct {
	// Hosts are the nodes at the start, and List reads them again.
	Hosts []string
	List  func(context.Context) ([]string, error)
	Open  Opener
	// Test describes what one node sends in one round.
	Test settings.Test
	// Daily is the most that a node puts on the wire in any 24 hours.
	Daily int64
	End   run.End
	// Log, if there is one, must be given the events of End.
	Log  *Log
	Seed uint64
}

// Watch is the state of one. Only Status may be called while it runs.
type Watch struct {
	Config
	budget budget
	random *rand.Rand
	// listed is when the list was last read.
	listed time.Time
	// opened says that the nodes could be looked for once, so that the flags are not at fault.
	opened bool

	noticing sync.Mutex
	noticed  map[string]bool
	// noticedSince is when noticed was last emptied.
	noticedSince time.Time

	// mu lets Status read the rest, which only Run writes.
	mu        sync.Mutex
	rounds    int
	nextRound time.Time
	roster    *roster
	evidence  evidence
	faults    faults
	cleared   []event.Cleared
	// accounts are the leading ones, as of the last weighing.
	accounts []blame.Account
	changes  []event.Change
	// damaged says that this round has had damage, and unpublished that the last watch event is out of date.
	damaged, unpublished bool
	// stale says that the log has evidence which the watch no longer does, or has in another form.
	stale bool
}

// New checks a watch, and picks up what its log holds.
func New(config Config) (*Watch, error) {
	if shape := config.Test.Shape; shape.Churns() {
		err := fmt.Errorf("watch holds each flow to one source port, and --shape %s keeps changing them", shape)
		return nil, hint.With(err, "give another shape, or none")
	} else if config.Test.Limit() == 0 {
		return nil, errors.New("-t bounds one burst, and cannot be 0; watch itself runs until it is stopped")
	}
	b, err := budgetOf(config.Daily, config.Test)
	if err != nil {
		return nil, err
	}
	w := &Watch{
		Config: config, budget: b, random: rand.New(rand.NewPCG(config.Seed, 0)), listed: time.Now(),
		roster: newRoster(), noticed: map[string]bool{},
	}
	if w.Log != nil {
		if err := w.Log.replay(w); err != nil {
			return nil, err
		}
	}
	w.roster.relist(config.Hosts)
	w.follow()
	w.weigh()
	w.age()
	for _, f := range w.faults {
		f.unmet = w.progressOf(f).unmet
	}
	if w.Log != nil {
		w.stale = false
		return w, w.Log.rewrite(w.snapshot())
	}
	return w, nil
}

// Run tests until ctx ends, and says whether a suspect then stands. An error means that it could not begin.
func (w *Watch) Run(ctx context.Context) (stands bool, err error) {
	w.update(func() { w.changes = append(w.opening(), w.changes...) })
	// The first round goes at once, unless the log has one that is not over.
	atOnce, first, retry := !w.nextRound.After(time.Now()), true, time.Second
	for ctx.Err() == nil {
		trace.Pause(ctx, time.Until(w.nextRound))
		began := time.Now()
		sent, err := w.round(ctx, atOnce)
		if err != nil {
			return len(w.faults) > 0, err
		}
		w.update(func() {
			if w.damaged && !w.isSettled() {
				w.weigh()
			}
			w.damaged, w.stale = false, w.damaged
			// A round that was cut short has not looked for every missing node.
			if ctx.Err() != nil {
				return
			} else if w.review(); sent && first {
				first = false
				w.tell(w.firstResult(began))
			}
		})
		if atOnce = !sent; sent {
			retry = time.Second
		} else {
			trace.Pause(ctx, min(retry, w.budget.period()))
			retry = min(day, 2*retry)
		}
	}
	return len(w.faults) > 0, nil
}

// round sends its bursts at random times, or one after the other. One that sends nothing takes none of the budget.
func (w *Watch) round(ctx context.Context, atOnce bool) (sent bool, err error) {
	began, period := time.Now(), w.budget.period()
	// Each burst has an equal part of the period to fall in. The list is read only when the first is due.
	wait := func(burst, of int) {
		if !atOnce {
			part := (float64(burst) + w.random.Float64()) / float64(max(1, of))
			trace.Pause(ctx, time.Until(began.Add(time.Duration(part*float64(period)))))
		}
	}
	wait(0, len(w.plan()))
	if w.opened || time.Since(w.listed) >= time.Second {
		w.relist(ctx)
	}
	bursts := w.plan()
	for i, pairings := range bursts {
		if i > 0 {
			wait(i, len(bursts))
		}
		if time.Since(w.listed) > listAge {
			w.relist(ctx)
		}
		pairings = slices.DeleteFunc(pairings, func(p pairing) bool {
			return w.roster.byHost[p.sender] == nil || w.roster.byHost[p.receiver] == nil
		})
		if ctx.Err() != nil || len(pairings) == 0 {
			continue
		}
		err := w.burst(ctx, pairings, func() {
			if !sent {
				sent = true
				w.update(func() {
					w.rounds, w.nextRound = w.rounds+1, began.Add(period)
					w.publishRoster()
				})
			}
		})
		if err != nil && ctx.Err() == nil && !w.opened {
			return false, err
		} else if w.opened = true; err != nil && ctx.Err() == nil {
			w.notify(err.Error())
		}
	}
	return sent, nil
}

func (w *Watch) relist(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	hosts, err := w.List(ctx)
	if w.listed = time.Now(); err != nil {
		if ctx.Err() == nil {
			w.notify("keeping the last list of nodes: " + err.Error())
		}
		return
	}
	w.update(func() {
		before := len(w.roster.listed)
		if w.roster.relist(hosts); len(hosts) != before {
			w.tell(w.size())
		}
		if w.follow(); len(w.roster.changed) > 0 {
			w.publishRoster()
		}
	})
}

// follow moves the evidence of nodes that have changed their addresses.
func (w *Watch) follow() {
	if moved := w.roster.moves(); len(moved) > 0 {
		w.stale = w.evidence.rename(moved) || w.stale
		if len(w.faults) > 0 {
			w.weigh() // accounts know nodes by their addresses
		}
	}
}

// update changes what Status reads, and publishes what came of that.
func (w *Watch) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	if w.Log != nil && (w.stale || w.Log.hasGrown()) {
		if err := w.Log.rewrite(w.snapshot()); err != nil {
			w.notify(err.Error())
		}
	}
	if len(w.changes) > 0 || w.unpublished {
		e := w.standing()
		e.Changes = w.changes
		w.End.Events.Emit(e)
	}
	w.changes, w.unpublished, w.stale = nil, false, false
}

// tell adds news of the nodes.
func (w *Watch) tell(text string) {
	w.changes = append(w.changes, event.Change{Kind: event.ChangeNodes, Text: text})
}

// notify says each thing once a day. Any goroutine may call it.
func (w *Watch) notify(message string) {
	w.noticing.Lock()
	defer w.noticing.Unlock()
	if time.Since(w.noticedSince) > day {
		w.noticed, w.noticedSince = map[string]bool{}, time.Now()
	}
	if !w.noticed[message] && len(w.noticed) < maxNotices {
		w.noticed[message] = true
		w.End.Events.Emit(event.Stamp(&event.Notice{Message: message}))
	}
}
