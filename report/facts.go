package report

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
)

// known and joined build a value from the parts that there are.
func known[T comparable](format string, value T) string { return phrase.Known(format, value) }
func joined(parts ...string) string                     { return phrase.Joined(parts...) }

func hostRows(h event.Host, withOffloads bool) (rows []Row) {
	for label, value := range facts.Host(h, withOffloads) {
		rows = append(rows, Row{label, value})
	}
	return rows
}

// hostsOfInterest puts first the hosts of the suspects, then those of other
// corrupt pairs. Bystanders are left out if there are any such.
func hostsOfInterest(s *event.Summary) []event.Host {
	rank := map[event.Node]int{}
	for _, pair := range pairsWith(s.Pairs, event.Corrupt) {
		rank[pair.Sender.WithoutPort()], rank[pair.Receiver.WithoutPort()] = 1, 1
	}
	for _, node := range suspectNodes(s.Suspects) {
		rank[node.WithoutPort()] = 2
	}
	rankOf := func(h event.Host) int { return rank[h.Node.WithoutPort()] }
	hosts := slices.Clone(s.Hosts)
	slices.SortStableFunc(hosts, func(a, b event.Host) int { return rankOf(b) - rankOf(a) })
	if len(hosts) > 2 && rankOf(hosts[0]) > 0 {
		return slices.DeleteFunc(hosts, func(h event.Host) bool { return rankOf(h) == 0 })
	}
	return hosts
}

// flowText gives what a vendor needs to find a connection in its own logs.
func flowText(f event.Flow) string {
	text := f.Sender.Local + " -> " + f.Sender.Remote
	if f.Receiver.Remote != "" && (f.Receiver.Remote != f.Sender.Local || f.Receiver.Local != f.Sender.Remote) {
		text += ", which the receiver sees as " + f.Receiver.Remote + " -> " + f.Receiver.Local
	}
	return text
}
