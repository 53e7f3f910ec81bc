package core

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

var bothWays = []event.Direction{event.Forward, event.Reverse}

// pairs has an entry for each peer and direction that carried data or had damage.
// A direction that was to be tested has one even if it carried nothing.
func (r *Run) pairs(accounts []peerAccount, now Snapshot, lost []string) (pairs []event.Pair) {
	for _, direction := range bothWays {
		carried := slices.ContainsFunc(accounts, func(a peerAccount) bool { return a.Of(direction).Sent > 0 })
		for i, a := range accounts {
			c := a.Of(direction)
			due := i == 0 && !carried && !now.Theirs.Shared && r.Tests(direction)
			if !due && c.Sent+c.Verified.Total()+c.Mismatches() == 0 {
				continue
			}
			pair := event.Pair{
				Direction: direction, BytesVerified: c.Verified.Total() + c.Ceded,
				Mismatches: c.Mismatches(), Discarded: c.Discarded + c.Datagrams.Discarded,
			}
			pair.Sender, pair.Receiver = bySender(r, direction, r.Local.Node(), a.Host.Node)
			pairs = append(pairs, result.Decide(pair, c.Sent+c.Ceded-c.Unreliable, lost))
		}
	}
	return pairs
}

func (r *Run) summary() *event.Summary {
	now, accounts := r.Snapshot(), r.accounts()
	own := &event.Summary{
		Seconds: now.Elapsed().Seconds(), Reasons: now.Reasons(), Hosts: []event.Host{*now.Ours.Final},
		Connections: cmp.Or(r.Connections(), now.Theirs.Connections), Flows: r.Faults.Flows(),
		Dumps: r.Faults.Outcome().Dumps, PayloadRepeats: r.Payloads.repeat(), UDP: r.Test.UDP, Loopback: true,
	}
	var totals result.Totals
	var redials int64
	for _, a := range accounts {
		totals.AddDetails(r.details(a.Forward))
		totals.AddDetails(r.details(a.Reverse))
		own.Hosts, redials = append(own.Hosts, a.Host), redials+a.Forward.Redials
		dialer, listener := event.Orient(r.Outward(), r.Local.Greeting, a.Greeting)
		own.Loopback = own.Loopback && OnLoopback(dialer, listener)
		if a.Host.Node.Name != "" && !isDirect(dialer, listener) && r.Injected == "" {
			own.Via = r.Address
		}
	}
	own.Hosts[0], own.Hosts[1] = event.Orient(r.Outward(), own.Hosts[0], own.Hosts[1])
	if redials > 0 {
		own.Reasons = append(own.Reasons, redialled(redials))
	}
	own.Pairs = r.pairs(accounts, now, own.Reasons)
	countFlows(own)
	for _, pair := range own.Pairs {
		if pair.Reason != "" {
			own.Reasons = append(own.Reasons, pair.Reason)
		}
	}
	own.Notes, own.Untested = r.notes(now, accounts[0].Host.Node, own.Pairs), r.untested(own, accounts[0].Greeting)
	totals.AddRun(own)
	return r.Label(totals.Summary())
}

// countFlows divides a run's connections among its pairs.
func countFlows(s *event.Summary) {
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		for _, flow := range s.Flows {
			if flow.Direction == pair.Direction && !flow.OnControl() && int64(pair.DamagedFlows) < pair.Mismatches {
				pair.DamagedFlows++
			}
		}
		pair.Flows = max(1, pair.DamagedFlows, int(s.Connections)/len(s.Pairs))
	}
}

// Label says which run a summary is of.
func (r *Run) Label(s *event.Summary) *event.Summary {
	s.Run, s.Parent, s.Role, s.Command = r.ID, r.Parent, r.Role, r.Command
	s.Seed, s.Injected = event.Hex64(r.Test.Seed), r.Injected
	return event.Stamp(s)
}

// details is what one direction adds to a summary, besides its pair.
func (r *Run) details(c Counts) *event.Summary {
	details := &event.Summary{BytesSent: c.Sent + c.Ceded, WireBytes: c.Wire}
	for i, verified := range c.Verified {
		if verified+c.Damaged[i] > 0 {
			count := event.PatternCount{Pattern: patternName(i), BytesVerified: verified, Mismatches: c.Damaged[i]}
			details.Patterns = append(details.Patterns, count)
		}
	}
	if r.Test.OnMismatch == settings.Retry {
		details.Retries = &c.Retries
	}
	// A peer that was lost may have sent more than it lived to tell.
	if c.Datagrams.Sent = max(c.Datagrams.Sent, c.Datagrams.Received); r.Test.UDP || c.Datagrams.Sent > 0 {
		c.Datagrams.Lost, details.Datagrams = c.Datagrams.Sent-c.Datagrams.Received, &c.Datagrams
	}
	return details
}

// redialled is the reason when handshakes were damaged. They hold no payload to compare.
func redialled(handshakes int64) string {
	if handshakes == 1 {
		return "a handshake was damaged on its way, and was dialled again"
	}
	return phrase.Counted(handshakes, "handshake") + " were damaged on their way, and were dialled again"
}

func (r *Run) notes(now Snapshot, peer event.Node, pairs []event.Pair) []string {
	notes := slices.Concat(now.Ours.Notes, now.Theirs.Notes)
	if now.Theirs.Interrupted && !now.Ours.Interrupted {
		notes = append(notes, Interrupted(peer))
	}
	if r.Faults.Outcome().Capped {
		notes = append(notes, "Mismatches past --max-dumps were counted but not dumped.")
	}
	corrupt := slices.ContainsFunc(pairs, func(p event.Pair) bool { return p.Mismatches > 0 })
	if r.OverTLS() && len(now.Reasons()) > 0 && !corrupt {
		notes = append(notes, "Some TLS servers answer a damaged record by closing the connection, with no alert, "+
			"so a lost connection may be damage. To tell, "+tryPlainTCP)
	}
	return notes
}

// OverTLS says that the dialler speaks TLS to something in front of the listener.
func (s *Spec) OverTLS() bool {
	return strings.HasPrefix(s.Address, transport.TLSScheme) || strings.HasPrefix(s.Address, "https://")
}

// Interrupted notes a peer that got a signal.
func Interrupted(peer event.Node) string {
	return peer.Name + " was told to stop, and ended the run early."
}

// untested lists what any carrier may leave out: a direction, and the network under a tunnel.
func (r *Run) untested(s *event.Summary, peer Greeting) (all []event.Untested) {
	if !r.Test.Bidir && !r.FastPath {
		other := r.Test
		other.Reverse = !other.Reverse
		kind := event.UntestedKind(other.Directions()[0])
		all = append(all, event.Untested{Kind: kind, Text: "the other direction", Command: r.CommandFor(other)})
	}
	_, listener := event.Orient(r.Outward(), r.Local.Greeting, peer)
	for _, host := range s.Hosts {
		if host.UDPChecksumErrors > 0 {
			rise := phrase.Counted(host.UDPChecksumErrors, "UDP checksum error")
			text := "the network under the tunnel " + host.Interface + ", where " + host.Node.Name + " had " + rise
			all = append(all, event.Untested{Kind: event.UntestedUnderlay, Text: text, Command: r.under(listener)})
		}
	}
	return all
}

// under is the command that tests the listener's address under its tunnel, if that can be known.
func (r *Run) under(listener Greeting) string {
	own, _ := netip.ParseAddrPort(listener.Socket.Local)
	at := slices.Index(r.Words, r.Address)
	underlay, err := netip.ParseAddr(listener.Host.Underlay)
	if at < 0 || err != nil || !isDirect(r.Dialer, listener) {
		return ""
	}
	below, test := Spec{Words: slices.Clone(r.Words)}, r.Test
	below.Words[at] = netip.AddrPortFrom(underlay, own.Port()).String()
	test.Bind, test.BindDevice, test.IPv4, test.IPv6 = "", "", false, false
	return below.CommandFor(test)
}

// DiscardsUnseen is what a run leaves untested when it cannot see the damage that TCP discards.
func DiscardsUnseen(why, command string) event.Untested {
	return event.Untested{Kind: event.UntestedDiscarded, Text: "damage that TCP discards, as " + why, Command: command}
}
