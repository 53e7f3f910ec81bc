package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Pod is the one on a node.
type Pod struct {
	Node, Name string
	// Command is the one of the Spec's that it runs.
	Command []string
	IP      netip.Addr
	// Failure says why it does not run.
	Failure error

	stage stage
}

// Start runs a pod on each node. It gives up on a kubelet that is silent for the given time. An error is the
// cluster's, and a Failure one node's.
func (l *Lease) Start(ctx context.Context, nodes []string, silence time.Duration) ([]*Pod, error) {
	var pods []*Pod
	for _, node := range nodes {
		pods = append(pods, &Pod{Node: node})
	}
	left, made := slices.Clone(pods), 0
	for _, command := range l.spec.Commands {
		for _, p := range left {
			made++
			*p = Pod{Node: p.Node, Name: fmt.Sprint(l.Name, "-", made), Command: command}
		}
		if err := l.create(ctx, left); err != nil {
			return nil, fmt.Errorf("cannot create the pods: %w", err)
		}
		if err := l.await(ctx, left, silence); err != nil {
			return nil, fmt.Errorf("cannot follow the pods: %w", err)
		}
		left = slices.DeleteFunc(left, func(p *Pod) bool { return !errors.Is(p.Failure, errCannotRun) })
	}
	l.addWarnings(ctx, pods)
	return pods, nil
}

// create uses several kubectl, since each makes one request at a time.
func (l *Lease) create(ctx context.Context, pods []*Pod) error {
	const batchSize, atOnce = 125, 8
	creating, ctx := errgroup.WithContext(ctx)
	creating.SetLimit(atOnce)
	for batch := range slices.Chunk(pods, batchSize) {
		var all []object
		for _, p := range batch {
			all = append(all, object{Spec: l.spec, Lease: l, Name: p.Name, Node: p.Node, Command: p.Command})
		}
		creating.Go(func() error {
			_, err := l.kubectl.create(ctx, "pod", all...)
			return err
		})
	}
	return creating.Wait()
}

// await returns when each pod runs or has failed. It waits for as long as some pod makes progress.
func (l *Lease) await(ctx context.Context, pods []*Pod, silence time.Duration) error {
	// The first pull of an image is given longer than those that lag behind it.
	patience := map[stage]time.Duration{unseen: silence, starting: 12 * silence}
	waiting := map[string]*Pod{}
	for _, p := range pods {
		waiting[p.Name] = p
	}
	for progressed, took := time.Now(), time.Duration(0); len(waiting) > 0; {
		if !pause(ctx, max(took, 300*time.Millisecond)) {
			return ctx.Err()
		}
		asked := time.Now()
		listed, err := list[podObject](ctx, l.kubectl, "pods", l.selector())
		if err != nil {
			return err
		}
		took = time.Since(asked)
		for _, o := range listed {
			if p := waiting[o.Metadata.Name]; p != nil && p.update(o.Status) {
				progressed = time.Now()
			}
		}
		for name, p := range waiting {
			switch {
			case p.stage == running:
				patience[starting] = 3 * silence
			case p.stage == failed:
			case asked.Sub(progressed) <= patience[p.stage]:
				continue
			default:
				p.Failure = p.stage.timedOut(patience[p.stage])
			}
			delete(waiting, name)
		}
	}
	return nil
}

// addWarnings says why pods were slow to start. Only events tell of a network plugin that fails.
func (l *Lease) addWarnings(ctx context.Context, pods []*Pod) {
	slow := map[string]*Pod{}
	for _, p := range pods {
		if p.stage == starting {
			slow[p.Name] = p
		}
	}
	if len(slow) == 0 {
		return
	}
	type warning struct {
		InvolvedObject struct{ Name string }
		Message        string
	}
	warnings, _ := list[warning](ctx, l.kubectl, "events", "--field-selector=type=Warning") // it may be forbidden
	for _, w := range slices.Backward(warnings) {
		if p := slow[w.InvolvedObject.Name]; p != nil {
			p.Failure = fmt.Errorf("%w: %s", p.Failure, w.Message)
			delete(slow, p.Name)
		}
	}
}
