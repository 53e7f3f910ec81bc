// Package facts words what a vendor asks about a host, the same way in reports and in dumps.
package facts

import (
	"iter"
	"maps"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Host yields a label and a value for each fact that was read. The values hold a peer's text as it came.
func Host(h event.Host, withOffloads bool) iter.Seq2[string, string] {
	var rows [][2]string
	add := func(label string, parts ...string) { rows = append(rows, [2]string{label, phrase.Joined(parts...)}) }
	addInterface := func(label string, i event.Interface, mss int) {
		add(label, i.Name, phrase.Known("driver %s", i.Driver),
			phrase.Known("MTU %d", i.MTU), phrase.Known("MSS %d", mss))
		if withOffloads {
			add("offloads on", offloads(i.Offloads, true)...)
			add("offloads off", offloads(i.Offloads, false)...)
		}
	}
	add("labels", labels(h.Labels)...)
	add("system", h.Kernel, phrase.Known("wireproof %s", h.Version))
	routed := event.Interface{Name: h.Interface, Driver: h.Driver, MTU: h.MTU, Offloads: h.Offloads}
	addInterface("interface", routed, h.MSS)
	for _, lower := range h.Lower {
		addInterface("below it", lower, 0)
	}
	add("TCP", counted(h.Retransmissions, "retransmission"), counted(h.TCPChecksumErrors, "checksum error"))
	add("NIC errors", counters(h.NICErrors)...)
	return func(yield func(label, value string) bool) {
		for _, row := range rows {
			if row[1] != "" && !yield(row[0], row[1]) {
				return
			}
		}
	}
}

// Socket words one end's view of a connection.
func Socket(s event.Socket) string {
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
