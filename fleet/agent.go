package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// Offer lets whoever has the token use a receiver as a Remote, within the receiver's caps.
// Its own log and dumps get those runs too.
func Offer(s *run.Server) control.Offer {
	return enrolling.Offer(func(ctx context.Context, c *control.Channel, _ control.None, accept func(string)) error {
		if s.Once {
			return errors.New("a receiver with --once takes no part in a mesh")
		}
		accept(s.Name)
		if err := serveAgent(ctx, s, c, s.Complain); err != nil {
			s.Complain(fmt.Errorf("lost the coordinator at %s: %w", c.Conn.RemoteAddr(), err))
		}
		return nil
	})
}

// agent is the node's end of a Remote.
type agent struct {
	server   *run.Server
	channel  *control.Channel
	complain func(error)
	// files has the payload files by name. Only the handlers of one queue use it.
	files   map[string][]byte
	tested  tested
	tracers tracers

	mu sync.Mutex
	// stops drains each run in progress.
	stops   map[runNumber]context.CancelFunc
	running sync.WaitGroup
}

// serveAgent serves until the channel or ctx ends, and then drains its runs. An error is a lost channel.
func serveAgent(ctx context.Context, server *run.Server, c *control.Channel, complain func(error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a := &agent{
		server: server, channel: c, complain: complain,
		files: map[string][]byte{}, stops: map[runNumber]context.CancelFunc{},
	}
	askPermits.Handle(c, a.permits)
	announceFile.Handle(c, a.expectFile)
	startRun.Handle(c, func(request runRequest) { a.start(ctx, request) })
	stopRun.Handle(c, a.stop)
	a.handleTracing(ctx)

	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- c.Listen()
	}()
	<-ctx.Done()
	a.drain()
	c.Close()
	err := <-ended
	c.Wait()
	a.tracers.closeAll()
	if errors.Is(err, control.ErrClosed) {
		return nil
	}
	return err
}

// drain waits for the runs in progress, once the agent's context has ended.
func (a *agent) drain() {
	a.mu.Lock()
	// Whoever takes the lock after this sees that the context has ended, and starts nothing.
	clear(a.stops)
	a.mu.Unlock()
	a.running.Wait()
}

// jobFor holds a job to the receiver's caps.
func (a *agent) jobFor(spec jobSpec) (run.Job, error) {
	job := spec.job()
	return job, a.server.Permits(job.Test, cmp.Or(job.Parent, run.NewID()), spec.FileSize)
}

func (a *agent) permits(spec jobSpec) (control.None, error) {
	_, err := a.jobFor(spec)
	if err != nil {
		a.complain(fmt.Errorf("refused %s: %w", a.channel.Conn.RemoteAddr(), err))
	}
	return control.None{}, err
}

// expectFile ignores a file past the limit, whose runs are then refused.
func (a *agent) expectFile(header fileHeader) {
	if settings.Size(header.Size) <= settings.MaxPayloadFile {
		payloadFile.Handle(a.channel, header.Size, func(file []byte) { a.files[header.Name] = file })
	}
}

func (a *agent) start(ctx context.Context, request runRequest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	ctx, a.stops[request.Number] = context.WithCancel(ctx)
	r := &agentRun{agent: a, runRequest: request, file: a.files[request.Job.Test.PayloadFile]}
	a.running.Go(func() {
		defer a.stop(request.Number)
		last, err := r.run(ctx)
		if err != nil {
			a.complain(fmt.Errorf("a mesh's test of %s never began: %w", request.Job.Address, err))
		} else {
			err = r.send(last)
		}
		if err != nil {
			r.tell(update{Failure: runFailureOf(err)})
		}
	})
}

func (a *agent) stop(number runNumber) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if stop := a.stops[number]; stop != nil {
		stop()
		delete(a.stops, number)
	}
}

// agentRun gives one run's events and faults to the node's own user, and to the Remote.
type agentRun struct {
	*agent
	runRequest
	file []byte
	// dumped counts the faults that had halves.
	dumped atomic.Int64
}

// run returns the last update.
func (r *agentRun) run(ctx context.Context) (last update, err error) {
	job, err := r.jobFor(r.Job)
	if err != nil {
		return last, err
	}
	release, err := r.server.Reserve(job.Test)
	if err != nil {
		return last, err
	}
	end := r.server.End
	end.Events, end.Dumps, job.File = r, r, r.file
	job.OnReached = func() { r.tell(update{Reached: true}) }
	job.OnOpened = func(flow event.Flow) {
		r.tested.remember(job.Address, flow)
		if r.Opened {
			r.tell(update{Opened: &flow})
		}
	}
	if r.Results {
		job.OnStream = func(result run.FlowResult) { last.Results = append(last.Results, result) }
	}
	last.Summary, err = run.Dial(ctx, end, job)
	release(last.Summary)
	if err == nil {
		r.tested.remember(job.Address, last.Summary.Flows...)
		r.server.Events.Emit(last.Summary)
	}
	return last, err
}

// Keep implements evidence.Store.
func (r *agentRun) Keep(f *evidence.Fault) bool {
	kept := r.server.Dumps.Keep(f)
	wanted := f.HasHalves() && r.dumped.Add(1) <= int64(r.Dumps)
	if !wanted || r.send(update{Fault: f.Pack(false)}) != nil {
		r.tell(update{Fault: &evidence.Packed{Event: f.Mismatch}})
	}
	return kept
}

// Emit implements event.Sink.
func (r *agentRun) Emit(e event.Event) {
	r.server.Events.Emit(e)
	if _, sentByKeep := e.(*event.Mismatch); sentByKeep {
		return
	}
	if text, err := json.Marshal(e); err == nil {
		r.tell(update{Event: &packedEvent{e.Name(), text}})
	}
}

// send fails only for an update that is too large to encode.
func (r *agentRun) send(u update) error {
	u.Number = r.Number
	return updateRun.Send(r.channel, u)
}

// tell sends an update that is small.
func (r *agentRun) tell(u update) { _ = r.send(u) }
