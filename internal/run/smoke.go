package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/fault"
	"wireproof/internal/session"
	"wireproof/mirror"
)

// Smoke is Dial against a receiver of its own on loopback, through a proxy
// that follows the plan if there is one.
func Smoke(ctx context.Context, end End, job Job, plan *fault.Plan) (*event.Summary, error) {
	sockets := 2
	if plan != nil {
		sockets = 4
	}
	if err := checkDescriptors(job.Test, sockets); err != nil {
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
	// The dialling side hears of everything, so the far end says and keeps nothing.
	server := &Server{End: end}
	server.Events, server.Dumps = event.SinkFunc(func(event.Event) {}), discard{}
	serving.Go(func() { _, _ = server.Serve(far, listener) })
	job.Address, job.Words = listener.Addr().String(), []string{"wireproof", "smoke"}
	if plan == nil {
		return Dial(ctx, end, job)
	}
	front, err := listenOnLoopback(far, job)
	if err != nil {
		return nil, err
	}
	proxy := fault.NewProxy(*plan, job.Address)
	serving.Go(func() { _ = proxy.Serve(far, front) })
	job.Address = front.Addr().String()
	return dialThrough(ctx, end, job, plan.Kind, proxy)
}

func dialThrough(ctx context.Context, end End, job Job, kind event.Kind, proxy *fault.Proxy) (*event.Summary, error) {
	job.Injected, job.Words = string(kind), append(job.Words, "--inject", string(kind))
	summary, err := Dial(ctx, end, job)
	if err == nil && proxy.Faults() == 0 && summary.Verdict != event.Corrupt {
		return nil, errors.New("--inject injected no damage, so the run shows nothing\nsend more data, or move or loosen the fault")
	}
	return summary, err
}

func listenOnLoopback(ctx context.Context, job Job) (*net.TCPListener, error) {
	address := "127.0.0.1:0"
	if job.Test.IPv6 {
		address = "[::1]:0"
	}
	listener, err := session.Listen(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("loopback is not usable: %w", err)
	}
	return listener, nil
}

type discard struct{}

func (discard) Keep(*mirror.Dump) (string, bool) { return "", false }
