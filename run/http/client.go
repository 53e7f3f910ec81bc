package http

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

const (
	// maxListed is enough reasons to see what went wrong; the rest repeat it.
	maxListed   = 3
	maxGaps     = 10_000
	dialsAtOnce = 64
)

// client is the dialling end of a run. Any goroutine may call it.
type client struct {
	end
	site     *Site
	job      run.Job
	backends backends
	// stopping ends when no more bodies should begin.
	stopping context.Context
	stop     context.CancelFunc
	// numbered is the latest request's number. portsTaken counts the ports of --cport beyond the first ones.
	numbered   atomic.Uint64
	portsTaken atomic.Int64
	// reached says that the site has taken a connection.
	reached atomic.Bool
	began   time.Time
	// replyDamaged says that a damaged reply has been reported.
	replyDamaged atomic.Bool
	badRecords   evidence.BadRecords

	mu             sync.Mutex
	reasons, notes []string
	gaps           []event.Gap
}

// Run implements run.Runner.
func (s *Site) Run(ctx context.Context, node run.End, job run.Job, open control.Open) (*event.Summary, error) {
	if job.File != nil && slices.Contains(open.Test.Directions(), reverse) {
		return nil, hint.With(errors.New("--payload-file does not work with -R or --bidir over HTTP: "+
			"every receiver behind the proxy would need the file"),
			"test uploads with it, or downloads with a --pattern")
	}
	c := &client{site: s, job: job, end: end{Open: open, node: node, role: event.Dialer}}
	c.Dialer.Host.Node.Name, c.backends.site.Host.Node.Address = node.Name, s.String()
	c.faults = evidence.NewPipeline(node.Dumps, &c.end, c.Test.MaxDumps, func(fault *evidence.Fault) {
		c.backends.queue(c.frames.Pack(fault))
	})
	c.badRecords.ReportTo(c.reportBadRecord)
	c.stopping, c.stop = context.WithCancel(ctx)
	defer c.stop()
	notes := c.newSiteConn(0)
	defer notes.close()
	if err := notes.connect(ctx); err != nil {
		return nil, err
	}
	c.local = run.NewLocal(node, notes.conn, event.Dialer)
	c.Dialer = c.local.Greeting()
	c.frames = run.NewFrames(c.Open, job.File)
	if err := c.greet(ctx, notes); errors.Is(err, errDamaged) {
		c.lose(err)
		return c.conclude(notes, 0), nil
	} else if err != nil {
		return nil, err
	}
	workers := c.newWorkers()
	failure := connectAll(c.stopping, workers)
	if failure != nil && c.stopping.Err() == nil {
		c.lose(failure)
	}
	summary := c.conclude(notes, c.drive(workers, notes))
	if failure != nil && !errors.Is(failure, transport.ErrUnreachable) && !errors.Is(failure, context.Canceled) &&
		summary.Verdict != event.Corrupt {
		return nil, failure
	}
	return summary, nil
}

func connectAll(ctx context.Context, workers []*worker) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(dialsAtOnce)
	for _, wk := range workers {
		group.Go(func() error { return wk.connect(ctx) })
	}
	return group.Wait()
}

// drive runs every worker to its end, and returns how long that took.
func (c *client) drive(workers []*worker, notes *siteConn) time.Duration {
	c.began = time.Now()
	parties, _ := c.backends.parties()
	c.Emit(c.Start(c.role, parties[0].Host.Node))
	if limit := c.Test.Limit(); limit > 0 {
		defer time.AfterFunc(limit, c.stop).Stop()
	}
	var running, background sync.WaitGroup
	for _, wk := range workers {
		running.Go(wk.run)
	}
	beating, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	driving, done := context.WithCancel(beating)
	background.Go(func() { c.beat(beating, driving, notes) })
	background.Go(func() { c.reportProgress(driving) })
	running.Wait()
	elapsed := time.Since(c.began)
	done()
	if c.hasDoubts() {
		giveUp()
	}
	background.Wait()
	parties, _ = c.backends.parties()
	c.reportInterval(parties, elapsed, true)
	return elapsed
}

func (c *client) reportProgress(ctx context.Context) {
	for ticks := time.Tick(c.Test.Interval.Std()); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		elapsed := time.Since(c.began)
		if run.EndsInterval(c.Test, elapsed) {
			parties, _ := c.backends.parties()
			c.reportInterval(parties, elapsed, false)
		}
	}
}

// conclude tells the receivers that the run is over, and sums it up.
func (c *client) conclude(notes *siteConn, elapsed time.Duration) *event.Summary {
	facts := c.local.Facts()
	c.faults.Wait()
	c.close(notes, elapsed, &facts)
	c.faults.Wait()
	parties, _ := c.backends.parties()
	last := c.status(elapsed, &facts)
	if c.backends.requests > 0 {
		receivers := len(c.backends.where(isUsed))
		last.Notes = append(last.Notes, requestsText(c.backends.requests, c.backends.protocols, receivers))
	}
	if verdict := c.compareBackends(); verdict != "" {
		last.Notes = append(last.Notes, verdict)
	}
	summary := c.summary(parties, last)
	c.endGap()
	summary.Gaps, summary.Connections = c.gaps, int64(c.Test.Connections())
	return summary
}

func (c *client) status(elapsed time.Duration, facts *event.Host) *status {
	_, accounts := c.backends.parties()
	c.mu.Lock()
	defer c.mu.Unlock()
	return &status{
		Elapsed: elapsed, Accounts: accounts, Final: facts,
		Reasons: slices.Clone(c.reasons), Notes: slices.Clone(c.notes),
	}
}

// doubt records why the run cannot be intact.
func (c *client) doubt(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.reasons) < maxListed && !slices.Contains(c.reasons, reason) {
		c.reasons = append(c.reasons, reason)
	}
}

func (c *client) hasDoubts() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.reasons) > 0
}

// lose is a doubt about the run's data, and drains it unless it is to reconnect.
func (c *client) lose(cause error) {
	reason := cause.Error()
	c.doubt(reason)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch last := len(c.gaps) - 1; {
	case !c.Test.Reconnect || c.began.IsZero():
		c.stop()
	case last == maxGaps-1:
		c.gaps[last].To = time.Time{}
	case last < 0 || !c.gaps[last].To.IsZero():
		c.gaps = append(c.gaps, event.Gap{From: time.Now().UTC(), Reason: reason})
		c.Emit(&event.Notice{Message: run.Redialling(reason)})
	}
}

// endGap is for a request that has a result.
func (c *client) endGap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.gaps) - 1; last >= 0 && c.gaps[last].To.IsZero() {
		c.gaps[last].To = time.Now().UTC()
	}
}

// note adds a sentence to the summary, once.
func (c *client) note(sentence string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.notes, sentence) {
		c.notes = append(c.notes, sentence)
	}
}

// laterPort is the source port of a connection that replaces one of --cport.
func (c *client) laterPort() int { return c.Test.LaterPort(c.portsTaken.Add(1)) }

// requestsText notes what a run over HTTP was made of.
func requestsText(count int64, protocols []string, receivers int) string {
	return fmt.Sprintf("The data travelled in %s over %s, which reached %s.", phrase.Counted(count, "request"),
		strings.Join(protocols, " and "), phrase.Counted(receivers, "receiver"))
}
