package http

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/phrase"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// client is the dialling end of a run. It implements core.Carrier. Any goroutine may call it.
type client struct {
	bodies
	*connector
	backends backends
	workers  []*worker
	// notes is the connection that carries no frames.
	notes *siteConn
	gaps  core.Gaps
	// requests is the latest request's number.
	requests atomic.Uint64
	// replyDamaged says that a damaged reply has been reported.
	replyDamaged atomic.Bool
	cuts         cuts
	// refusals has each *kind of which the path has refused a request.
	refusals sync.Map
	// untested is set once the workers have ended.
	untested []event.Untested
}

// Run is run.Dial for a site, which the dialer reaches.
func (s *Site) Run(
	ctx context.Context, end core.End, spec core.Spec, dialer session.Dialer, file []byte,
) (*event.Summary, error) {
	if len(kindsOf(spec.Test, event.Forward)) == 0 && spec.Test.Bidir {
		spec.Test.Bidir, spec.Test.Reverse = false, true
	} else if len(kindsOf(spec.Test, spec.Test.Directions()[0])) == 0 {
		return nil, hint.With(fmt.Errorf("--requests %s has only downloads", spec.Test.Requests), "add -R")
	}
	if file != nil && slices.Contains(spec.Test.Directions(), event.Reverse) {
		return nil, hint.With(errors.New("--payload-file does not work with -R or --bidir over HTTP: "+
			"every receiver behind the proxy would need the file"),
			"test uploads with it, or downloads with a --pattern")
	}
	c := &client{connector: &connector{site: s, dialer: dialer, test: spec.Test}}
	c.notes = c.newSiteConn(event.ControlConnection, "")
	defer c.notes.close()
	if err := c.notes.connect(ctx); err != nil {
		return nil, err
	}
	local := core.NewLocal(end, c.notes.conn, event.Dialer)
	spec.Dialer = local.Greeting
	c.bodies = bodies{core.New(end, spec, local, file, event.Socket{}), end.Token}
	defer c.Disconnect()
	c.backends.init(c.Ledger)
	c.Forward = func(peer *core.Peer, f *evidence.Fault) { c.backends.queue(peer, c.Payloads.Pack(f)) }
	// A bad record names no receiver, as the damage lay on this side of the proxy.
	c.badRecords.ReportTo(func(f *evidence.Fault) { c.Report(c.Unknown, f, core.Sockets{}) })
	c.Start(ctx)
	var failure error
	switch err := c.greet(ctx); {
	case errors.Is(err, errDamaged):
		c.Lose(err.Error())
	case err != nil:
		return nil, err
	default:
		failure = c.Drive(c, func() {})
	}
	c.Finalise()
	c.untested = c.untestedKinds()
	c.Close()
	c.noteRequests()
	summary := c.conclude(c.tally(), c.untested)
	if summary.Gaps = c.gaps.List(); failure != nil && summary.Verdict != event.Corrupt {
		return nil, failure
	}
	return summary, nil
}

// Open connects every worker.
func (c *client) Open() error {
	c.workers = c.newWorkers()
	group, ctx := errgroup.WithContext(c.Stopping)
	group.SetLimit(core.DialsAtOnce)
	for _, wk := range c.workers {
		group.Go(func() error { return wk.connect(ctx) })
	}
	return group.Wait()
}

// Carry runs every worker to its end.
func (c *client) Carry() {
	var running, background sync.WaitGroup
	for _, wk := range c.workers {
		running.Go(wk.run)
	}
	beating, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	carrying, done := context.WithCancel(beating)
	background.Go(func() { c.beat(beating, carrying) })
	background.Go(func() { c.tick(carrying) })
	running.Wait()
	c.Finish(c.Snapshot().Elapsed())
	done()
	if c.HasLost() {
		giveUp()
	}
	background.Wait()
}

// tick ends the intervals, by the dialler's own clock.
func (c *client) tick(ctx context.Context) {
	for ticks := time.Tick(c.Test.Interval.Std()); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if elapsed := c.Snapshot().Elapsed(); c.EndsInterval(elapsed) {
			c.Tick(elapsed)
		}
	}
}

// status is for whichever receiver gets it, so it has every one's account.
func (c *client) status() *status {
	s := &status{Status: c.Status(c.Unknown), Shares: map[string]share{}, Untested: c.untested}
	s.Account, s.Flows = core.Account{}, nil
	for _, b := range c.backends.where(isOpen) {
		s.Shares[b.instance] = share{c.Status(b.peer.Load()).Account, b.connections.Load(), c.backends.tallyOf(b)}
	}
	s.Shared = len(s.Shares) > 1
	return s
}

// lose drains the run, unless it is to reconnect.
func (c *client) lose(cause error) {
	if c.Test.Reconnect {
		c.Doubt(cause.Error())
		c.gaps.Begin(time.Now(), cause.Error(), c)
	} else {
		c.Lose(cause.Error())
	}
}

// reportReply reports the run's first damaged reply.
func (c *client) reportReply(b *backend, r *request, f *evidence.Fault) {
	if c.replyDamaged.Swap(true) {
		c.Note("More of wireproof's own messages were damaged. Only the first counts as a mismatch.")
		return
	}
	c.report(b, r, f)
}

// report takes damage that the dialler found.
func (c *client) report(b *backend, r *request, f *evidence.Fault) {
	peer := b.peer.Load()
	c.countMismatch(b, &f.Mismatch)
	c.reportIn(r, c.site.header, peer, peer.Greeting().Socket, f)
}

// adopt takes a fault that a receiver found. Damaged frames are counted with their request.
func (c *client) adopt(b *backend, packed *evidence.Packed) {
	peer, m := b.peer.Load(), &packed.Event
	m.Direction, m.Receiver = event.Forward, peer.Node()
	if m.OnControl() {
		peer.Count(event.Forward, func(counts *core.Counts) { counts.Other++ })
	}
	c.countMismatch(b, m)
	c.Adopt(peer, packed)
}

// noteRequests says what the run was made of, and what its damage shows of several receivers.
func (c *client) noteRequests() {
	used := c.backends.where(func(b *backend) bool { return b.requests.Load() > 0 })
	var requests int64
	var damaged []*backend
	for _, b := range used {
		load := c.loadOf(b)
		requests += load.requests
		if load.damaged {
			damaged = append(damaged, b)
		}
	}
	if len(used) > 0 {
		c.Note(
			fmt.Sprintf("The data travelled in %s over %s, which reached %s.", phrase.Counted(requests, "request"),
				strings.Join(c.backends.protocols, " and "), phrase.Counted(len(used), "receiver")),
		)
	}
	switch {
	case len(used) < 2 || len(damaged) == 0:
	case len(damaged) > 1:
		c.Note(fmt.Sprintf("Requests to %d of %d receivers were damaged. They share the dialler, the proxy and "+
			"the path between those two.", len(damaged), len(used)))
	case !c.loadOf(&c.backends.site).damaged:
		c.Note(c.oneBackend(damaged[0], used))
	}
}

type backendLoad struct {
	bytes, requests int64
	damaged         bool
}

func (c *client) loadOf(b *backend) backendLoad {
	total := c.Total(b.peer.Load())
	mismatches := total.Forward.Mismatches() + total.Reverse.Mismatches()
	return backendLoad{total.Forward.Sent + total.Reverse.Sent, b.requests.Load(), mismatches > 0}
}

// oneBackend notes damage that was seen with only one of several receivers. Each request counts as a flow.
func (c *client) oneBackend(damaged *backend, used []*backend) string {
	evidence := blame.Evidence{Proxied: true}
	for i, b := range used {
		load, hits := c.loadOf(b), b.damagedRequests.Load()
		if b == damaged {
			hits = max(1, hits)
		}
		evidence.Add(blame.Sample{
			Receiver: event.Node{Name: strconv.Itoa(i)}, Flows: int(load.requests), Bytes: load.bytes,
			Damaged: int(hits), Mismatches: hits,
		})
	}
	node := damaged.peer.Load().Node()
	if blame.Infer(&evidence).Suspects[0].Probability >= blame.Certainty {
		return fmt.Sprintf("All damage was in requests that %v served, too often for chance: "+
			"look at that backend, and at the path between it and the proxy.", node)
	}
	return fmt.Sprintf("All damage was in requests that %v served, but there is too little to rule out "+
		"what the backends share, such as the proxy. --on-mismatch continue shows whether it keeps to that one.", node)
}
