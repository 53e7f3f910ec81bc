package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// Node is what the API says of one.
type Node struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Status struct {
		Conditions []struct{ Type, Status, Message string }
	}
}

var nodeName = lazy.Regexp(`^[a-z0-9][a-z0-9.-]{0,252}$`)

// CheckName says why text cannot name a node.
func CheckName(text string) error {
	if !nodeName().MatchString(text) {
		return hint.With(fmt.Errorf("%.80q is not the name of a Kubernetes node", text),
			"'kubectl get nodes' lists them")
	}
	return nil
}

// Nodes returns, by name, the Linux nodes that match a label selector.
func (k Kubectl) Nodes(ctx context.Context, selector string) (map[string]Node, error) {
	selector = strings.TrimSuffix("kubernetes.io/os!=windows,"+strings.TrimSpace(selector), ",")
	nodes, err := list[Node](ctx, k, "nodes", "--selector="+selector)
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes: %w", err)
	}
	byName := map[string]Node{}
	for _, node := range nodes {
		byName[node.Metadata.Name] = node
	}
	return byName, nil
}

// Places are the node's region, zone and rack, whatever the prefix of their labels.
func (n Node) Places() event.Labels {
	places := event.Labels{}
	for _, key := range slices.Sorted(maps.Keys(n.Metadata.Labels)) {
		if name := path.Base(key); name == "region" || name == "zone" || name == "rack" {
			value, isStandard := n.Metadata.Labels["topology.kubernetes.io/"+name]
			if !isStandard {
				value = n.Metadata.Labels[key]
			}
			places[name] = value
		}
	}
	return places
}

// Down says why the node can run no pod, or is nil if it is ready.
func (n Node) Down() error {
	if n.Metadata.Name == "" {
		return errors.New("the cluster has no such Linux node")
	}
	for _, condition := range n.Status.Conditions {
		if condition.Type == "Ready" && condition.Status == "True" {
			return nil
		} else if condition.Type == "Ready" {
			return fmt.Errorf("the node is NotReady: %s", strings.TrimSuffix(condition.Message, "."))
		}
	}
	return errors.New("the node is NotReady: its kubelet has never reported")
}
