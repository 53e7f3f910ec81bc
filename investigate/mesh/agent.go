package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// agent runs one coordinator's tasks on a receiver.
type agent struct {
	server  *run.Server
	channel *control.Channel
	enrol   control.Open
	file    []byte
	tested  tested

	// mu keeps a task from starting once the agent waits for the last ones.
	mu      sync.Mutex
	running sync.WaitGroup
}

// Offer makes a receiver a mesh's agent.
func Offer(s *run.Server) control.Offer {
	return control.Enrolling.Offer(func(ctx context.Context, c *control.Channel, enrol control.Open, accept func(control.Greeting)) error {
		if s.Once {
			return errors.New("a receiver with --once takes no part in a mesh")
		}
		if err := s.Permits(enrol.Test, enrol.Run, enrol.FileSize); err != nil {
			return err
		}
		accept(control.Greeting{Host: event.Host{Node: event.Node{Name: s.Name}, Labels: s.Labels}})
		if err := serve(ctx, s, c, enrol); err != nil {
			s.Complain(fmt.Errorf("lost the coordinator at %s: %w", c.Conn.RemoteAddr(), err))
		}
		return nil
	})
}

// serve runs tasks until the coordinator or the receiver stops, and
// then waits for those in progress.
func serve(ctx context.Context, server *run.Server, channel *control.Channel, enrol control.Open) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a, ended := &agent{server: server, channel: channel, enrol: enrol}, make(chan error, 1)
	control.PayloadFile.Handle(channel, enrol.FileSize, func(file []byte) { a.file = file })
	go func() {
		defer stop()
		ended <- channel.ListenLegacy(func(m *control.Legacy) {
			switch {
			case m.Dismiss:
				stop()
			case m.Task != nil:
				a.start(ctx, *m.Task)
			}
		})
	}()
	<-ctx.Done()
	a.mu.Lock()
	a.running.Wait()
	a.mu.Unlock()
	channel.Close()
	if err := <-ended; !errors.Is(err, control.ErrClosed) {
		return err
	}
	return nil
}

func (a *agent) start(ctx context.Context, task control.Task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	job := run.Job{
		Address:  task.Address,
		Instance: task.Instance,
		Test:     a.enrol.Test,
		Parent:   a.enrol.Run,
		File:     a.file,
	}
	t := &taskRun{agent: a, Task: task}
	if task.Trace != "" {
		a.running.Go(func() { t.trace(ctx, job) })
		return
	}
	a.running.Go(func() {
		summary, err := t.test(ctx, job)
		if err != nil {
			a.server.Complain(fmt.Errorf("a mesh's test of %s never began: %w", task.Address, err))
			t.sendUpdate(&control.Update{Failure: err.Error()})
			return
		}
		a.tested.remember(job.Address, summary.Flows...)
		a.server.Events.Emit(summary)
		t.sendUpdate(&control.Update{Summary: summary})
	})
}

// taskRun gives one task's events and faults to the receiver's own user, and to the coordinator.
type taskRun struct {
	*agent
	control.Task
	dumped atomic.Int64
}

func (t *taskRun) test(ctx context.Context, job run.Job) (*event.Summary, error) {
	release, err := t.server.Reserve(job.Test)
	if err != nil {
		return nil, err
	}
	end := t.server.End
	job.MaxTime = t.server.MaxTime
	end.Events, end.Dumps = t, t
	job.OnReached = func() { t.sendUpdate(&control.Update{Reached: true}) }
	job.OnOpened = func(flow event.Flow) { t.tested.remember(job.Address, flow) }
	summary, err := run.Dial(ctx, end, job)
	release(summary)
	return summary, err
}

func (t *taskRun) trace(ctx context.Context, job run.Job) {
	traced, err := t.tested.trace(ctx, t.server.End, job, t.Trace)
	if err != nil {
		t.sendUpdate(&control.Update{Failure: err.Error()})
		return
	}
	t.sendUpdate(&control.Update{Traced: traced})
}

// Keep implements evidence.Store.
func (t *taskRun) Keep(f *evidence.Fault) bool {
	kept, packed := t.server.Dumps.Keep(f), &evidence.Packed{Event: f.Mismatch}
	if f.HasHalves() && t.dumped.Add(1) <= int64(t.Dumps) {
		packed = f.Pack(false)
	}
	if t.channel.Send(&control.Legacy{Update: &control.Update{Task: t.Number, Fault: packed}}) != nil {
		t.sendUpdate(&control.Update{Fault: &evidence.Packed{Event: f.Mismatch}})
	}
	return kept
}

// Emit implements event.Sink.
func (t *taskRun) Emit(e event.Event) {
	t.server.Events.Emit(e)
	switch e := e.(type) {
	case *event.Start:
		t.sendUpdate(&control.Update{Begun: true})
	case *event.Interval:
		t.sendUpdate(&control.Update{Interval: e})
	}
}

// sendUpdate sends an update. If it cannot be encoded, the task fails instead, or the coordinator would wait for it.
func (t *taskRun) sendUpdate(update *control.Update) {
	update.Task = t.Number
	if err := t.channel.Send(&control.Legacy{Update: update}); err != nil {
		t.sendUpdate(&control.Update{Failure: err.Error()})
	}
}
