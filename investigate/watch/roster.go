package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
)

// patience is how long a node may be missing before it is given up.
const patience = day

// roster is the nodes that are listed, and those that have lately left.
type roster struct {
	// listed is the list as last read, and order its hosts less the second addresses of nodes.
	listed, order []string
	byHost        map[string]*member
	// byNode has the members that have answered.
	byNode map[event.Node]*member
	// changed has the members whose news is still to be published.
	changed []*member
	// unsettled says that a member has come or gone since the last call of moves.
	unsettled bool
}

type member struct {
	event.WatchedNode
	// instance is the process that last answered.
	instance string
}

func newRoster() *roster {
	return &roster{byHost: map[string]*member{}, byNode: map[event.Node]*member{}}
}

// relist takes the latest list.
func (r *roster) relist(hosts []string) {
	if slices.Equal(hosts, r.listed) {
		return
	}
	r.listed, r.order = hosts, slices.Clone(hosts)
	// Neighbours in a list tend to share a rack. This order mixes them, and outlasts changes to the list.
	slices.SortFunc(r.order, func(a, b string) int { return cmp.Compare(xxhash.Sum64String(a), xxhash.Sum64String(b)) })
	left := maps.Clone(r.byHost)
	for _, host := range hosts {
		if delete(left, host); r.byHost[host] == nil {
			r.byHost[host] = &member{WatchedNode: event.WatchedNode{Host: host}}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(left)) {
		r.unlist(host)
	}
}

func (r *roster) unlist(host string) {
	if m := r.byHost[host]; m != nil && m.Node != (event.Node{}) {
		m.Host, m.Missing = "", cmp.Or(m.Missing, time.Now().UTC())
		r.changed, r.unsettled = append(r.changed, m), true
	}
	delete(r.byHost, host)
}

// put records what is known of a node, which takes its host from any other.
func (r *roster) put(node event.WatchedNode) *member {
	m := cmp.Or(r.byNode[node.Node], &member{})
	if m.Host != node.Host {
		delete(r.byHost, m.Host)
		r.unlist(node.Host)
		r.unsettled = true
	}
	if m.WatchedNode, r.byNode[node.Node] = node, m; node.Host != "" {
		r.byHost[node.Host] = m
	}
	return m
}

// reached records the node that answered at a host. It is nil for a second address of another, which
// then leaves the order: a node with two would otherwise send twice.
func (r *roster) reached(host string, node event.Node, instance string) *member {
	m := r.byHost[host]
	if m.instance != instance {
		for _, other := range r.byHost {
			if other.instance == instance {
				r.unlist(host)
				r.order = slices.DeleteFunc(r.order, func(h string) bool { return h == host })
				return nil
			}
		}
	}
	if m.Node != node {
		known := event.WatchedNode{Node: node, Since: time.Now().UTC()}
		if earlier := r.byNode[node]; earlier != nil {
			known = earlier.WatchedNode
		}
		known.Host = host
		m = r.put(known)
	}
	m.instance, m.Missing, r.changed = instance, time.Time{}, append(r.changed, m)
	return m
}

// moves finds the nodes that are back at another address, and forgets them at the old one.
// It knows them by a name that only one newer node has.
func (r *roster) moves() map[event.Node]event.Node {
	if !r.unsettled {
		return nil
	}
	r.unsettled = false
	byName, moved := map[string][]*member{}, map[event.Node]event.Node{}
	for _, m := range r.byHost {
		byName[m.Name] = append(byName[m.Name], m)
	}
	for node, old := range r.byNode {
		same := byName[node.Name]
		if old.Host == "" && len(same) == 1 && same[0].Since.After(old.Since) && !same[0].Since.Before(old.Verified) {
			moved[node], same[0].Verified = same[0].Node, later(same[0].Verified, old.Verified)
			delete(r.byNode, node)
		}
	}
	return moved
}

// isGone says that a node has been missing for too long to wait for.
func (r *roster) isGone(node event.Node) bool {
	m := r.byNode[node]
	return m == nil || !m.Missing.IsZero() && time.Since(m.Missing) > patience
}

// prune forgets the nodes that left the list long ago.
func (r *roster) prune() {
	maps.DeleteFunc(r.byNode, func(node event.Node, m *member) bool { return m.Host == "" && r.isGone(node) })
}

// hostOf is empty for a node that is not listed.
func (r *roster) hostOf(node event.Node) string {
	if m := r.byNode[node]; m != nil {
		return m.Host
	}
	return ""
}

// nodeAt is the zero Node for a host that has not answered.
func (r *roster) nodeAt(host string) event.Node { return cmp.Or(r.byHost[host], &member{}).Node }

// news returns the nodes that have changed since it was last called.
func (r *roster) news() (nodes []event.WatchedNode) {
	for _, m := range r.changed {
		if r.byNode[m.Node] == m {
			nodes = append(nodes, m.WatchedNode)
		}
	}
	r.changed = nil
	return nodes
}

// all lists every node, those of the order first.
func (r *roster) all() (nodes []event.WatchedNode) {
	for _, host := range r.order {
		if m := r.byHost[host]; m != nil {
			nodes = append(nodes, m.WatchedNode)
		}
	}
	for _, m := range r.byNode {
		if m.Host == "" {
			nodes = append(nodes, m.WatchedNode)
		}
	}
	return nodes
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
