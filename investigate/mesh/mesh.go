// Package mesh tests every directed pair of a set of receivers, and names the
// culprit. The coordinator only has the nodes dial each other, and carries no data.
package mesh

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
)

// Config says which pairs to test, and how.
type Config struct {
	// Addresses are the hosts, and Reach makes nodes of them.
	Addresses []string
	Reach     fleet.Reach
	// Node, if it is set, is the one host whose pairs are tested. Addresses may have it too.
	Node string
	// Test is that of one pair, and File holds the bytes of its payload file.
	Test settings.Test
	File []byte
	// Rounds samples the pairs, and Concurrency limits those that run at once.
	// Zero is no limit. With Node, Rounds counts its peers, and zero is UsualPeers.
	Rounds, Concurrency int
	// Repeat counts the passes.
	Repeat int
	// Expect is how many nodes there should be.
	Expect int
	// MinBytes is what each pair must verify, over all passes.
	MinBytes settings.Size
	// DumpBytes is what all dumps may take.
	DumpBytes int64
	// Command is the shell line that runs the same mesh.
	Command string
	// Locate begins the one that searches the hosts that were tested.
	Locate func(hosts []string) []string
}

// tick is how often the coordinator looks for intervals to report.
const tick = 100 * time.Millisecond

// coordinator joins the parts of a mesh, each of which owns its state.
type coordinator struct {
	Config
	end       run.End
	id        string
	group     *fleet.Group
	nodes     []*node
	dumps     *quota
	results   *results
	intervals *intervals
	sample    sample
	// listed counts the nodes that were given, tested or not.
	listed int
	// looks counts the further looks that pairs have asked for.
	looks atomic.Int64
}

// Run emits a plan, the pairs' mismatches and the mesh's progress, and returns
// its summary. An error means that nothing could be tested. The end of ctx
// drains the pairs that are running.
func Run(ctx context.Context, end run.End, config Config) (*event.Summary, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	c := &coordinator{Config: config, end: end, id: run.NewID(), listed: config.countListed()}
	notes, err := c.enrol(ctx)
	if c.group != nil {
		defer c.group.Close()
	}
	if err != nil {
		return nil, err
	}
	schedule, identities := config.scheduleFor(len(c.nodes)), identitiesOf(c.nodes)
	plan := config.plan(identities, c.listed, schedule)
	plan.Notes = append(notes, plan.Notes...)
	c.emit(plan)

	c.results = newResults(identities, schedule, config.Test.Directions())
	c.dumps = newQuota(len(c.nodes), config.Test.MaxDumps, config.DumpBytes)
	c.eachRemote(func(n *node) { n.Remote.Upload(ctx, c.jobTo(n)) })
	c.intervals = &intervals{began: time.Now(), every: config.Test.Interval.Std(), lag: c.progressEvery() + tick}
	c.testAll(ctx, schedule.queue(c.Repeat))
	seconds := time.Since(c.intervals.began).Seconds()
	routes := c.traceSome(ctx)
	c.eachRemote(func(n *node) { n.damaged = n.Remote.Close() })
	c.results.totals.AddDetails(&event.Summary{Routes: routes})
	summary := c.summary(plan, ctx.Err() != nil)
	summary.Seconds = seconds
	return summary, nil
}

// jobTo is the test of one pair, for whichever node dials the listener.
func (c *coordinator) jobTo(listener *node) run.Job {
	test := c.Test
	test.Interval = settings.Duration(c.progressEvery())
	return run.Job{
		Address: listener.Address, Instance: listener.Remote.Instance(), Test: test, File: c.File, Parent: c.id,
	}
}

// progressEvery is how often nodes report: -i, but often enough that a working pair never looks stalled.
func (c *coordinator) progressEvery() time.Duration {
	if every := c.Test.Interval.Std(); every > 0 {
		return min(every, stallTime/2)
	}
	return stallTime / 2
}

// testAll starts each pairing when it is due, and returns when all have ended.
func (c *coordinator) testAll(ctx context.Context, queue *queue) {
	var (
		released, ended = make(chan pairing), make(chan struct{})
		running         int
		ticks           = time.Tick(tick)
	)
	for {
		for ctx.Err() == nil && (c.Concurrency == 0 || running < c.Concurrency) {
			next, ok := queue.next()
			if !ok {
				break
			}
			running++
			go func() {
				c.test(ctx, next, sync.OnceFunc(func() { released <- next }))
				ended <- struct{}{}
			}()
		}
		if running == 0 {
			break
		}
		select {
		case over := <-released:
			queue.release(over)
		case <-ended:
			running--
		case <-ticks:
			c.emitIntervals(false)
			if c.present() < 2 {
				queue.shorten()
			}
		}
	}
	c.emitIntervals(true)
}

func (c *coordinator) emitIntervals(over bool) {
	for _, interval := range c.intervals.take(time.Now(), over) {
		c.emit(interval)
	}
}

func (c *coordinator) emit(e event.Event) {
	e.Head().Run = c.id
	c.end.Events.Emit(event.Stamp(e))
}
