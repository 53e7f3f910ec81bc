// Package mesh tests every directed pair of a set of receivers, and names the
// culprit. The coordinator only gives orders: data flows between the nodes.
package mesh

import (
	"context"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/run"
	"wireproof/internal/settings"
)

// Config says which pairs to test, and how.
type Config struct {
	// Addresses are the receivers, each as host:port.
	Addresses []string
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

// tick is how often the coordinator looks for intervals to report.
const tick = 100 * time.Millisecond

// mesh is the coordinator's state.
type mesh struct {
	Config
	end      run.End
	id       string
	nodes    []*node
	schedule schedule
	dumps    *allowance

	mu    sync.Mutex
	tally *tally
	pulse pulse
}

// Run emits a plan, the pairs' mismatches and the mesh's progress, and returns
// its summary. An error means that nothing could be tested. The end of ctx
// drains the pairs that are running.
func Run(ctx context.Context, end run.End, config Config) (*event.Summary, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	m := &mesh{Config: config, end: end, id: run.NewID()}
	notes, err := m.enlist(ctx)
	if err != nil {
		m.dismiss()
		return nil, err
	}
	m.schedule = config.scheduleFor(len(m.nodes))
	identities := identitiesOf(m.nodes)
	plan := config.plan(identities, m.schedule)
	plan.Notes = append(notes, plan.Notes...)
	m.emit(plan)

	m.tally = newTally(identities, m.schedule.dataSteps(config.Test.Directions()))
	m.dumps = newAllowance(len(m.nodes), config.Test.MaxDumps, config.DumpBytes)
	defer context.AfterFunc(ctx, func() { m.eachAgent(func(n *node) { n.agent.Stop() }) })()
	if len(config.File) > 0 {
		m.eachAgent(func(n *node) { n.agent.Supply(config.File) })
	}
	m.pulse = pulse{began: time.Now(), every: config.Test.Interval.Std(), lag: m.progressEvery() + tick}
	m.play(ctx)
	seconds := time.Since(m.pulse.began).Seconds()
	m.dismiss()
	summary := m.summary(plan, ctx.Err() != nil)
	summary.Run, summary.Seconds = m.id, seconds
	return event.Stamp(summary), nil
}

// play gives each match its turn, and returns when all have ended.
func (m *mesh) play(ctx context.Context) {
	var (
		turns          = m.schedule.turns(m.Repeat)
		yielded, ended = make(chan match), make(chan struct{})
		running        int
		ticks          = time.Tick(tick)
	)
	for {
		for ctx.Err() == nil && (m.Concurrency == 0 || running < m.Concurrency) {
			next, ok := turns.next()
			if !ok {
				break
			}
			running++
			go func() {
				m.test(ctx, next, sync.OnceFunc(func() { yielded <- next }))
				ended <- struct{}{}
			}()
		}
		if running == 0 {
			break
		}
		select {
		case over := <-yielded:
			turns.yield(over)
		case <-ended:
			running--
		case <-ticks:
			if m.emitIntervals(false); m.present() < 2 {
				turns.curtail()
			}
		}
	}
	m.emitIntervals(true)
}

func (m *mesh) emitIntervals(over bool) {
	m.mu.Lock()
	intervals := m.pulse.take(time.Now(), over)
	m.mu.Unlock()
	for _, interval := range intervals {
		m.emit(interval)
	}
}

func (m *mesh) emit(e event.Event) {
	e.Head().Run = m.id
	m.end.Events.Emit(event.Stamp(e))
}
