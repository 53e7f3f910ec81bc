// Package smoke runs both ends of a test in one process, over loopback.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
	"wireproof/run/inject"
)

// Run is run.Dial against a receiver of its own on loopback, through a proxy
// that follows the plan if there is one.
func Run(ctx context.Context, end run.End, job run.Job, plan *inject.Plan) (*event.Summary, error) {
	sockets := 2
	if plan != nil {
		sockets = 4
	}
	if err := run.CheckDescriptors(job.Test, sockets); err != nil {
		return nil, err
	}
	// The far end outlasts ctx, since the run still has to drain.
	far, stopFar := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stopFar()
	listener, err := listenOnLoopback(far, job)
	if err != nil {
		return nil, err
	}
	// The dialling side is told of everything, so the far end says and keeps nothing.
	server := &run.Server{End: end}
	server.Events = event.SinkFunc(func(event.Event) {})
	server.Dumps = evidence.StoreFunc(func(*evidence.Fault) bool { return false })
	serving.Go(func() { _, _ = server.Serve(far, listener) })
	job.Address, job.Words, job.FastPath = listener.Addr().String(), []string{"wireproof", "smoke"}, true
	if plan == nil {
		return run.Dial(ctx, end, job)
	}
	if plan.Count == 0 && plan.Every == 0 && plan.Offset == nil && job.Test.OnMismatch == settings.Abort {
		// The first fault ends the run; more would only repeat it during the drain.
		plan.Count = 1
	}
	job.Injected, job.Words = string(plan.Kind), append(job.Words, "--inject", string(plan.Kind))
	if job.Test.UDP {
		injector := inject.NewDatagrams(*plan)
		job.Inject = injector.Damage
		return dialThrough(ctx, end, job, injector.Faults)
	}
	front, err := listenOnLoopback(far, job)
	if err != nil {
		return nil, err
	}
	proxy := inject.NewProxy(*plan, job.Address)
	serving.Go(func() { _ = proxy.Serve(far, front) })
	job.Address = front.Addr().String()
	return dialThrough(ctx, end, job, proxy.Faults)
}

// dialThrough fails a run into which no damage was put, as faults counts it.
func dialThrough(ctx context.Context, end run.End, job run.Job, faults func() int64) (*event.Summary, error) {
	summary, err := run.Dial(ctx, end, job)
	if err == nil && faults() == 0 && summary.Verdict != event.Corrupt {
		err = errors.New("--inject injected no damage, so the run shows nothing")
		return nil, hint.With(err, "send more data, or move or loosen the fault")
	}
	return summary, err
}

func listenOnLoopback(ctx context.Context, job run.Job) (transport.Listener, error) {
	address := "127.0.0.1:0"
	if job.Test.IPv6 {
		address = "[::1]:0"
	}
	listener, err := transport.ListenTCP(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("loopback is not usable: %w", err)
	}
	return listener, nil
}
