// Package facts words what a vendor asks about a mismatch and its hosts, the same way in reports, diffs and dumps.
package facts

import (
	"cmp"
	"maps"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Fact is a labelled value, which holds a peer's text as it came. A Routine one is as it nearly always is, or
// matters only to someone who checks the evidence, so a short account leaves it out.
type Fact struct {
	Label, Value string
	Routine      bool
}

// list leaves out the facts that have no value.
type list []Fact

func (l *list) addFact(fact Fact) {
	if fact.Value != "" {
		*l = append(*l, fact)
	}
}

func (l *list) add(label string, parts ...string) {
	l.addFact(Fact{label, phrase.Joined(parts...), false})
}
func (l *list) addRoutine(label, value string) { l.addFact(Fact{label, value, true}) }

// Host gives each fact that was read of a host.
func Host(h event.Host) []Fact {
	var l list
	addInterface := func(label string, i event.Interface, mac string, mss int) {
		l.add(label, i.Name, phrase.Known("driver %s", i.Driver), phrase.Known("MAC %s", mac),
			phrase.Known("MTU %d", i.MTU), phrase.Known("MSS %d", mss))
		l.add("offloads on", offloads(i.Offloads, true)...)
		l.add("offloads off", offloads(i.Offloads, false)...)
	}
	l.add("labels", labels(h.Labels)...)
	l.add("instance", h.Instance.ID, phrase.Known("zone %s", h.Instance.Zone), h.Instance.Product)
	l.add("system", h.Kernel, phrase.Known("wireproof %s", h.Version))
	routed := event.Interface{Name: h.Interface, Driver: h.Driver, MTU: h.MTU, Offloads: h.Offloads}
	addInterface("interface", routed, h.MAC, h.MSS)
	for _, lower := range h.Lower {
		addInterface("below it", lower, "", 0)
	}
	l.add("TCP", counted(h.Retransmissions, "retransmission"), counted(h.TCPChecksumErrors, "checksum error"))
	l.add("NIC errors", counters(h.NICErrors)...)
	return l
}

// Identity gives what a vendor finds a host and its NIC by. It is empty if none of that is known.
func Identity(h event.Host) string {
	zone, others := cmp.Or(h.Instance.Zone, h.Labels["zone"]), maps.Clone(h.Labels)
	if others["zone"] == zone {
		delete(others, "zone")
	}
	nic := h.Interface + phrase.Known(" (%s)", phrase.Joined(h.Driver, h.MAC))
	for _, lower := range h.Lower {
		nic += " over " + lower.Name + phrase.Known(" (%s)", lower.Driver)
	}
	return phrase.Joined(phrase.Known("instance %s", h.Instance.ID), phrase.Known("zone %s", zone),
		phrase.Joined(labels(others)...), h.Instance.Product, phrase.Known("NIC %s", nic))
}

// socket words one end's view of a connection.
func socket(s event.Socket) string {
	return phrase.Joined(phrase.Known("local %s", s.Local), phrase.Known("remote %s", s.Remote),
		phrase.Known("MSS %d", s.MSS), counted(s.Retransmissions, "retransmission"))
}

func labels(all event.Labels) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		words = append(words, key+"="+all[key])
	}
	return words
}

func offloads(all []event.Offload, on bool) (names []string) {
	for _, offload := range all {
		if offload.On == on {
			names = append(names, offload.Name)
		}
	}
	return names
}

func counters(all []event.Counter) (words []string) {
	for _, c := range all {
		if c.Added != 0 {
			words = append(words, c.Name+" +"+phrase.Grouped(c.Added)+phrase.Known(" on %s", c.Interface))
		}
	}
	return words
}

func counted(n *int64, noun string) string {
	if n == nil {
		return ""
	}
	return phrase.Counted(*n, noun)
}
