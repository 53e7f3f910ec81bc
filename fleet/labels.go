package fleet

import (
	"context"
	"maps"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
)

// Labelled is reach for hosts that the user has given labels. In the results of the group's
// runs, these join a node's own labels, and replace those with the same key.
func (reach Reach) Labelled(labelsOf func(host string) event.Labels) Reach {
	return func(ctx context.Context, end run.End, test settings.Test, hosts []string) (*Group, error) {
		group, err := reach(ctx, end, test, hosts)
		if err != nil {
			return nil, err
		}
		byAddress := map[string]event.Labels{}
		for i, member := range group.Members {
			byAddress[member.Address] = labelsOf(hosts[i])
			if member.Remote != nil {
				member.Remote.labels = givenLabels{own: labelsOf(hosts[i]), byAddress: byAddress}
			}
		}
		return group, nil
	}
}

// givenLabels are those of a node, and of the nodes that it may dial.
type givenLabels struct {
	own       event.Labels
	byAddress map[string]event.Labels
}

// addTo labels the hosts in an update of a run that dialled an address.
func (g givenLabels) addTo(u update, address string) {
	switch {
	case u.Summary != nil:
		label(u.Summary.Hosts, g.own, g.byAddress[address])
	case u.Fault != nil:
		sender, receiver := event.Orient(u.Fault.Event.Direction, g.own, g.byAddress[address])
		label(u.Fault.Event.Hosts, sender, receiver)
	}
}

// merged prefers the given labels to a node's own.
func merged(own, given event.Labels) event.Labels {
	all := event.Labels{}
	maps.Copy(all, own)
	maps.Copy(all, given)
	return all
}

// label does nothing unless each host is there, as it cannot tell which one is missing.
func label(hosts []event.Host, labels ...event.Labels) {
	for i := range hosts {
		if len(hosts) == len(labels) && len(labels[i]) > 0 {
			hosts[i].Labels = merged(hosts[i].Labels, labels[i])
		}
	}
}
