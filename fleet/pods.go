package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"wireproof/fleet/kube"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
)

// This file makes a pod on each Kubernetes node the host of a node, with kubectl exec as the login.

const (
	usualImage = "busybox"
	// podSocket is where an image's own wireproof waits for its link.
	podSocket = "unix:/tmp/node"
	// directPods is how many nodes keep a kubectl of their own. The others are reached through those.
	directPods = 32
)

func (o Options) kubectl() kube.Kubectl {
	line := cmp.Or(strings.TrimSpace(o.KubeCommand), "kubectl")
	_, secrets := secret.Command(line)
	return kube.Kubectl{Secrets: secrets, Command: func(args ...string) *exec.Cmd { return withArguments(line, args) }}
}

// KubeNodes lists the nodes that --selector allows: all of them, or those that are named.
func (o Options) KubeNodes(ctx context.Context, names []string) ([]string, error) {
	nodes, err := o.kubectl().Nodes(ctx, o.Selector)
	if err != nil {
		return nil, err
	}
	lacks := func(what string) error {
		if o.Selector != "" {
			what += " that matches --selector " + o.Selector
		}
		return hint.With(errors.New("the cluster has no Linux node"+what),
			"'kubectl get nodes --show-labels' lists them")
	}
	for _, name := range names {
		if _, found := nodes[name]; !found {
			return nil, lacks(" " + name)
		}
	}
	if len(nodes) == 0 {
		return nil, lacks("")
	} else if len(names) == 0 {
		names = slices.Sorted(maps.Keys(nodes))
	}
	return names, nil
}

// pods is the launcher of --kube.
type pods struct {
	timeouts
	kubectl kube.Kubectl
	spec    kube.Spec
	lease   *kube.Lease
	byNode  map[destination]*kube.Pod
}

func newPods(o Options, test settings.Test) *pods {
	p := &pods{timeouts: timeoutsOf(test), kubectl: o.kubectl(), byNode: map[destination]*kube.Pod{}}
	p.spec = kube.Spec{
		Image: cmp.Or(o.KubeImage, usualImage), HostNetwork: o.HostNetwork, Capture: test.Capture,
		// Only by running them can one tell which an image has. Its name suggests which to try first.
		Commands: [][]string{
			{"sh", "-c", "trap exit TERM; sleep 2147483647 & wait"},
			{"wireproof", "node", "--listen", podSocket, "--timeout", p.silence.String()},
		},
	}
	if strings.Contains(path.Base(p.spec.Image), "wireproof") {
		slices.Reverse(p.spec.Commands)
	}
	return p
}

// prepare starts a pod on each node that is ready.
func (p *pods) prepare(ctx context.Context, hosts []*host) error {
	nodes, err := p.kubectl.Nodes(ctx, "")
	if err != nil {
		return err
	}
	var ready []string
	for _, h := range hosts {
		if node := nodes[h.String()]; node.Down() != nil {
			h.fail(transport.Mark(node.Down(), transport.ErrUnreachable))
		} else {
			h.labels, ready = node.Places(), append(ready, h.String())
		}
	}
	if p.lease, err = p.kubectl.Lease(ctx, p.spec); err != nil {
		return err
	}
	started, err := p.lease.Start(ctx, ready, p.connectTime)
	for _, pod := range started {
		p.byNode[destination(pod.Node)] = pod
	}
	for _, h := range hosts {
		if pod := p.byNode[h.destination]; pod != nil && pod.Failure != nil {
			h.fail(transport.Mark(pod.Failure, transport.ErrUnreachable))
		} else if pod != nil {
			h.preferred = pod.IP
		}
	}
	return err
}

// login tries again, since a container that has just started may not be listening yet.
func (p *pods) login(ctx context.Context, h *host) (greeting, error) {
	const tries = 3
	for try := 1; ; try++ {
		answer, err := p.exec(ctx, h, p.byNode[h.destination])
		if forbidden := kube.Explain(err); errors.Is(forbidden, kube.ErrForbidden) {
			return greeting{}, forbidden
		}
		if _, exited := errors.AsType[*transport.ExitError](err); !exited || try == tries || ctx.Err() != nil {
			return answer, err
		}
		time.Sleep(time.Duration(try) * time.Second / 2)
	}
}

// exec never runs the node as its own process, which a runtime may kill when a relay takes over from kubectl.
func (p *pods) exec(ctx context.Context, h *host, pod *kube.Pod) (greeting, error) {
	command, input, mark := []string{"sh", "-c", "sh; exit"}, askHost, markHost
	if pod.Command[0] != "sh" {
		command, input, mark = []string{"wireproof", "connect", podSocket}, "", markNode
	}
	process, err := p.kubectl.Start(append([]string{"exec", "-i", pod.Name, "-c", "wireproof", "--"}, command...)...)
	if err != nil {
		return greeting{}, err
	}
	return h.greet(ctx, process, input, mark, p.connectTime+p.silence)
}

func (*pods) outside(context.Context, destination) []netip.Addr { return nil }

func (p *pods) close(events event.Sink) {
	if p.lease == nil {
		return
	}
	if err := p.lease.Close(); err != nil {
		events.Emit(event.Stamp(&event.Notice{Message: fmt.Sprintf(
			"cannot delete job %s, so the cluster will remove it and its pods in a minute: %v", p.lease.Name, err)}))
	}
}
