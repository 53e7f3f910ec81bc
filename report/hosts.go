package report

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/diffview"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// hostsView gives what a vendor asks about the hosts.
func (v result) hostsView() (blocks []doc.Block) {
	hosts := v.hostsOfInterest()
	if len(hosts) == 0 {
		return nil
	}
	for i, host := range some(hosts, v.hosts) {
		blocks = append(blocks, doc.Section{
			Title: doc.Span{Text: host.Node.String(), Tone: doc.Strong}, Open: i < openSections,
			Blocks: []doc.Block{diffview.Fields(facts.Host(host))},
		})
	}
	caption := "Counters show what the test added; checksum and NIC errors are host-wide." +
		phrase.Known(" The JSON report has %d more hosts.", len(hosts)-len(blocks))
	return append([]doc.Block{doc.Heading("Hosts"), doc.Paragraph{Text: caption, Tone: doc.Quiet}}, blocks...)
}

// hostsOfInterest puts first the hosts of the suspects, then those of other
// corrupt pairs. Bystanders are left out if there are any such.
func (v result) hostsOfInterest() []event.Host {
	rank := map[event.Node]int{}
	for _, pair := range pairsWith(v.Pairs, event.Corrupt) {
		rank[pair.Sender.WithoutPort()], rank[pair.Receiver.WithoutPort()] = 1, 1
	}
	for _, node := range v.suspectNodes() {
		rank[node.WithoutPort()] = 2
	}
	rankOf := func(h event.Host) int { return rank[h.Node.WithoutPort()] }
	hosts := slices.Clone(v.Hosts)
	slices.SortStableFunc(hosts, func(a, b event.Host) int { return rankOf(b) - rankOf(a) })
	if len(hosts) > 2 && rankOf(hosts[0]) > 0 {
		return slices.DeleteFunc(hosts, func(h event.Host) bool { return rankOf(h) == 0 })
	}
	return hosts
}

// flowsOf takes the flows from the mismatches if no summary lists them.
func flowsOf(r *ledger.Report) []event.Flow {
	if len(r.Flows) > 0 {
		return r.Flows
	}
	var flows []event.Flow
	for _, m := range r.Evidence {
		same := func(f event.Flow) bool {
			return f.Sender.Local == m.Flow.Sender.Local && f.Opened.Equal(m.Flow.Opened)
		}
		if m.Flow != nil && !slices.ContainsFunc(flows, same) {
			flows = append(flows, *m.Flow)
		}
	}
	return flows
}

func flowLine(f event.Flow) string {
	return socketsText(f) + ": " + phrase.Joined(counted(f.Mismatches, "mismatch"),
		doc.Unbroken(timeSpan(f.First, f.Last)), phrase.Known("opened %s", doc.Unbroken(facts.Time(f.Opened))))
}

// socketsText gives what a vendor needs to find a connection in its own logs.
func socketsText(f event.Flow) string {
	text := f.Sender.Local + " -> " + f.Sender.Remote
	if f.Datagram {
		text = "UDP " + text
	} else if f.Sender.LocalPort() != 0 {
		text = "TCP " + text
	}
	if f.Receiver.Remote != "" && (f.Receiver.Remote != f.Sender.Local || f.Receiver.Local != f.Sender.Remote) {
		text += ", which the receiver sees as " + f.Receiver.Remote + " -> " + f.Receiver.Local
	}
	return text
}
