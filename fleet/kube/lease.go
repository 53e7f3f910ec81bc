package kube

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// Term is how long the pods outlast a command that was killed or cut off.
	Term       = time.Minute
	renewEvery = Term / 6
)

// Lease owns the pods of one command. The cluster removes them by itself unless the lease
// is renewed, so that holds for a pod that never started too.
type Lease struct {
	Name, UID string

	kubectl  Kubectl
	spec     Spec
	began    time.Time
	stop     context.CancelFunc
	renewing sync.WaitGroup
}

// Lease takes one out, and renews it until Close.
func (k Kubectl) Lease(ctx context.Context, spec Spec) (l *Lease, err error) {
	l = &Lease{Name: "wireproof-" + strings.ToLower(rand.Text()[:8]), kubectl: k, spec: spec, began: time.Now()}
	l.UID, err = k.create(ctx, "lease", object{Spec: spec, Lease: l, Command: spec.Commands[0]})
	if err != nil {
		return nil, fmt.Errorf("cannot create the job that owns the pods: %w", err)
	}
	// The pods must outlast Ctrl-C, while their runs drain.
	kept, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	// A missing permission must show now, and not as pods that vanish.
	if err := l.renew(ctx); err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("cannot extend the job that owns the pods: %w", err)
	}
	l.renewing.Go(func() {
		for pause(kept, renewEvery) {
			try, cancel := context.WithTimeout(kept, 2*renewEvery)
			_ = l.renew(try) // the next may succeed, and lost pods show in the result
			cancel()
		}
	})
	return l, nil
}

// Seconds is the Job's deadline, which counts from its start.
func (l *Lease) Seconds() int { return int((time.Since(l.began) + Term).Seconds()) }

func (l *Lease) renew(ctx context.Context) error {
	patch := fmt.Sprintf(`{"spec": {"activeDeadlineSeconds": %d}}`, l.Seconds())
	_, err := l.kubectl.run(ctx, nil, "patch", "job", l.Name, "--type=merge", "-p", patch)
	return err
}

// selector finds the lease and its pods.
func (l *Lease) selector() string { return "--selector=app.kubernetes.io/instance=" + l.Name }

// Close deletes the lease, and as many pods as it soon can. The cluster collects the rest.
func (l *Lease) Close() error {
	l.stop()
	l.renewing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*renewEvery)
	defer cancel()
	if _, err := l.kubectl.run(ctx, nil, "delete", "job", l.Name, "--wait=false", "--ignore-not-found"); err != nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, renewEvery/2)
	defer cancel()
	_, _ = l.kubectl.run(ctx, nil, "delete", "pods", l.selector(), "--wait=false", "--ignore-not-found")
	return nil
}

// pause is false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
