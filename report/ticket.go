package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// ticket holds the clauses and sentences that ticket.tmpl puts together. It names each node in full.
type ticket struct {
	Report *ledger.Report
	// Lead completes "Data" with the cause, if one is known. Requests are sentences that ask for something.
	Lead     string
	Requests []string
	// Places are the sentences of the searches.
	Places []string
	// Example is the first mismatch, if there is one.
	Example *example

	Protocol, Between, Period                  string
	CorruptPairs, Suspects, Reasons, Datagrams string
	Injected, Discarded, ChecksumErrors        string
	Route, FewConnections, Bound, Untested     string
	Fingerprint, Accounts                      string
}

type example struct {
	Mismatch                                  *event.Mismatch
	Time, Where, What, ChecksumClue, Captures string
}

func ticketView(r *ledger.Report, v result, causes []cause) doc.Block {
	v.names = nil
	errs := v.checksumErrors()
	t := ticket{
		Report: r, Lead: lead(causes), Requests: v.requests(r, causes),
		Places: ticketPlaces(r.Locates), Fingerprint: fingerprint(r.Evidence),
		Protocol: v.protocol(), Between: v.between(), Period: period(r),
		CorruptPairs: v.ticketPairs(), Accounts: v.ticketAccounts(),
		Reasons: listed(v.reasons(), 2), Datagrams: datagramCounts(r.Datagrams),
		Injected: v.injected(), ChecksumErrors: errs.remark(),
		Route: v.ticketRoute(), FewConnections: v.routeHint().String(), Untested: v.untested(),
	}
	if len(causes) > 0 || t.Accounts == "" {
		t.Suspects = strings.Join(abridged(v.suspectLines(), maxNamed), "; ")
	}
	switch {
	case errs.discarded:
		t.Discarded, t.ChecksumErrors = v.headline()+". "+t.ChecksumErrors, ""
	case r.Verdict == event.Corrupt:
		t.ChecksumErrors = phrase.Known("Meanwhile the host-wide count of TCP checksum errors rose %s.", errs.OnHosts)
	case r.Verdict == event.Intact:
		t.Bound = v.bound()
	}
	for _, m := range pickEvidence(r, 1) {
		t.Example = newExample(m)
	}
	return doc.Quote{ID: "ticket", Caption: "To paste into a ticket", Paragraphs: [][]string{
		{prose("ticket lead", t)}, {prose("ticket test", t)}, {prose("ticket damage", t)},
		captioned("Damaged flows:", ticketFlows(r)), captioned("Hosts:", ticketHosts(r, causes)),
	}}
}

// requests ask a vendor for something only where wireproof itself saw damage that it did not put in.
func (v result) requests(r *ledger.Report, causes []cause) (sentences []string) {
	if r.Verdict != event.Corrupt || r.Injected != "" || r.Runs == 0 {
		return nil
	}
	for _, c := range some(causes, maxNamed) {
		sentences = append(sentences, c.request())
	}
	switch {
	case len(causes) > 0:
		return sentences
	case r.Loopback:
		return []string{"The data never left one host. Please inspect it" + phrase.Known(", and %s", r.Via) + "."}
	}
	return []string{"We could not identify the device. Please trace the damaged flows, and inspect what they cross: " +
		"the hosts" + phrase.Known(", %s", r.Via) + " and the network between them."}
}

// ticketAccounts lists the likeliest causes of the damage that no suspect is shown to do.
func (v result) ticketAccounts() string {
	return strings.Join(lines(some(v.Accounts, maxNamed), maxNamed, func(account event.Suspect) string {
		return v.suspectName(account) + v.alternatives(account) + ", at " + percent(account.Probability)
	}), "; ")
}

func captioned(caption string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return append([]string{caption}, items...)
}

// ticketFlows gives the first few, with what a vendor needs to work out their routes.
func ticketFlows(r *ledger.Report) (flows []string) {
	for _, l := range r.Locates {
		for _, f := range l.FlowsIn(event.FlowBad) {
			flows = append(flows, tuple(l, f)+": "+flowResult(f))
		}
	}
	if len(flows) > 0 {
		return abridged(flows, maxNamed)
	}
	return lines(flowsOf(r), maxNamed, flowLine)
}

// ticketHosts identifies the hosts of the causes or, if those have none, the ends of the first corrupt pair.
func ticketHosts(r *ledger.Report, causes []cause) (hosts []string) {
	var nodes []event.Node
	for _, c := range causes {
		nodes = append(nodes, c.nodes...)
	}
	if corrupt := corruptPairs(&r.Summary); len(nodes) == 0 && len(corrupt) > 0 {
		nodes = []event.Node{corrupt[0].Sender, corrupt[0].Receiver}
	}
	for _, host := range r.Hosts {
		// A node that only dialled has no port.
		same := func(n event.Node) bool { return n == host.Node || n.WithoutPort() == host.Node }
		line := host.Node.WithoutPort().String() + ": " + facts.Identity(host)
		if slices.ContainsFunc(nodes, same) && facts.Identity(host) != "" && !slices.Contains(hosts, line) {
			hosts = append(hosts, line)
		}
	}
	return abridged(hosts, 2*maxNamed)
}

func newExample(m *event.Mismatch) *example {
	e := &example{
		Mismatch: m, Time: facts.Time(m.Time), Where: fromTo(m.Sender, m.Receiver), What: facts.Headline(m),
		ChecksumClue: checksumClue(m),
		// The directory means nothing to a stranger.
		Captures: strings.Join(facts.Captures(m, filepath.Base), " and "),
	}
	// In a mesh, a mismatch names the ports that its nodes listen on.
	if m.Flow != nil {
		e.Where = "on " + socketsText(*m.Flow)
	}
	return e
}

func fromTo(sender, receiver event.Node) string {
	return fmt.Sprintf("from %s to %s", sender, receiver)
}

// protocol completes "We sent checksummed data".
func (v result) protocol() string {
	onUnix := func(pair event.Pair) bool { return strings.HasPrefix(pair.Receiver.Address, "unix:") }
	switch {
	case v.UDP:
		return "in UDP datagrams, with UDP's own checksum off,"
	case strings.HasPrefix(v.Via, "unix:") || slices.ContainsFunc(v.Pairs, onUnix):
		return "over a Unix socket"
	}
	return "over TCP"
}

func (v result) between() string {
	switch {
	case len(v.Pairs) == 0:
		return ""
	case len(v.Pairs) == 1:
		return fromTo(v.Pairs[0].Sender, v.Pairs[0].Receiver)
	case len(v.nodes) == 2:
		return fmt.Sprintf("between %s and %s", v.Pairs[0].Sender, v.Pairs[0].Receiver)
	}
	return "between " + phrase.Counted(len(v.nodes), "node")
}

// ticketPairs says which pairs are corrupt, unless the ticket has named the only one.
func (v result) ticketPairs() string {
	switch corrupt := pairsWith(v.Pairs, event.Corrupt); {
	case len(corrupt) == 0 || len(v.Pairs) == 1 && v.hadTraffic():
		return ""
	case len(corrupt) == 1:
		return fromTo(corrupt[0].Sender, corrupt[0].Receiver)
	default:
		return fmt.Sprintf("on %s of %s", phrase.Grouped(len(corrupt)), phrase.Counted(len(v.Pairs), "directed pair"))
	}
}

// ticketRoute gives the port and the route of the first damaged connection of a single test.
func (v result) ticketRoute() string {
	if v.isMesh() || len(v.Routes) == 0 || len(v.Routes[0].Hops) < 2 {
		return ""
	}
	return fmt.Sprintf("%d went by %s", v.Routes[0].SourcePort, hopsText(v.Routes[0].Route))
}
