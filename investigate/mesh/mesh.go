// Package mesh tests every directed pair of a set of receivers, and names the
// culprit. The coordinator only gives tasks to the receivers' agents: data flows
// between the nodes.
package mesh

import (
	"context"
	"sync"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/run"
)

// Config says which pairs to test, and how.
type Config struct {
	// Addresses are the receivers, each as host:port.
	Addresses []string
	// Agents, if set, says for each address how the coordinator reaches that node, as over ssh.
	Agents []Agent
	// Test is that of one pair, and File holds the bytes of its payload file.
	Test settings.Test
	File []byte
	// Rounds samples the pairs, and Concurrency limits those that run at once.
	// Zero is no limit.
	Rounds, Concurrency int
	// Repeat counts the passes.
	Repeat int
	// Expect is how many nodes there should be.
	Expect int
	// DumpBytes is what all dumps may take.
	DumpBytes int64
	// Command is the shell line that runs the same mesh.
	Command string
}

// Agent is a node that was started for this mesh alone, and keeps no dumps.
type Agent struct {
	Name string
	// Channel is open to it, unless Failure says why not.
	Channel *control.Dialled
	Failure error
}

// tick is how often the coordinator looks for intervals to report.
const tick = 100 * time.Millisecond

// coordinator joins the parts of a mesh, each of which owns its state.
type coordinator struct {
	Config
	end       run.End
	id        string
	nodes     []*node
	dumps     *quota
	results   *results
	intervals *intervals
}

// Run emits a plan, the pairs' mismatches and the mesh's progress, and returns
// its summary. An error means that nothing could be tested. The end of ctx
// drains the pairs that are running.
func Run(ctx context.Context, end run.End, config Config) (*event.Summary, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	c := &coordinator{Config: config, end: end, id: run.NewID()}
	notes, err := c.enrolAll(ctx)
	if err != nil {
		c.closeAll()
		return nil, err
	}
	schedule, identities := config.scheduleFor(len(c.nodes)), identitiesOf(c.nodes)
	plan := config.plan(identities, schedule)
	plan.Notes = append(notes, plan.Notes...)
	c.emit(plan)

	c.results = newResults(identities, schedule.dataSteps(config.Test.Directions()))
	c.dumps = newQuota(len(c.nodes), config.Test.MaxDumps, config.DumpBytes)
	// Neither message can fail to encode, and a lost agent shows in its tasks.
	defer context.AfterFunc(ctx, func() {
		c.eachAgent(func(n *node) { _ = n.agent.Send(&control.Legacy{Dismiss: true}) })
	})()
	c.eachAgent(func(n *node) { control.PayloadFile.Send(ctx, n.agent.Channel, config.File) })
	c.intervals = &intervals{began: time.Now(), every: config.Test.Interval.Std(), lag: c.progressEvery() + tick}
	c.testAll(ctx, schedule.queue(c.Repeat))
	seconds := time.Since(c.intervals.began).Seconds()
	routes := c.traceSome(ctx)
	c.closeAll()
	summary := c.summary(plan, ctx.Err() != nil)
	summary.Seconds, summary.Routes = seconds, routes
	summary.Suspects = blame.WithShared(summary)
	return summary, nil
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
