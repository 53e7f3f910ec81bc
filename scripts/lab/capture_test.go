//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// wantMarked wants a capture of one flow, which tcpdump can read, with a comment on that packet.
// It returns the packet's TCP sequence number, if it has one.
func wantMarked(p *Process, name string, packet int) string {
	p.host.lab.Helper()
	p.Want(name != "")
	p.host.Sh("tcpdump -nr - >/dev/null <", p.Path(name))
	marked, conversations, _ := strings.Cut(p.host.Sh("tshark -nr", p.Path(name),
		"-Y frame.comment -T fields -e frame.number -e tcp.seq_raw -z conv,tcp -z conv,udp"), "=")
	number, sequence, _ := strings.Cut(strings.TrimSpace(marked), "\t")
	Equal(p, strings.Count(strings.TrimSpace(marked), "\n"), 0)
	Equal(p, number, fmt.Sprint(packet))
	Equal(p, strings.Count(conversations, "<->"), 1)
	return sequence
}

// wantCaptures wants each end's packets of the first dumped mismatch, and returns it.
func wantCaptures(p *Process) *event.Mismatch {
	p.host.lab.Helper()
	m := p.Dumped()
	p.Want(m.Captures != nil)
	wantMarked(p, m.Captures.Sender, m.Packets.Sender)
	if sequence := wantMarked(p, m.Captures.Receiver, m.Packets.Receiver); m.Discarded && !m.Datagram {
		p.Want(m.TCPSequence != nil && sequence == fmt.Sprint(*m.TCPSequence))
	}
	return m
}

// captureAcrossWire sends over a wire with --capture.
func captureAcrossWire(l *Lab, faults Faults, flags string) *Process {
	alpha, beta, _ := wired(l, faults)
	beta.Receive()
	return alpha.Wireproof("send", beta.IP, "--capture -b 50M", flags)
}

func TestCaptureDiagnosesSegmentsThatTCPDiscarded(t *testing.T) {
	alpha, beta, wire := wired(New(t), Faults{Damage: Bit})
	beta.Filter("input", "udp dport 20165 drop") // or damaged datagrams would be counted too
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "--capture -b 50M -n 16M --on-mismatch continue --max-dumps 2")
	m := wantCaptures(p.Exits(1))
	p.Want(m.Discarded, m.Place == event.OnPath, firstKind(m.Diagnosis) == event.Bitflip)
	diff := p.host.Wireproof("diff", p.Path(m.Captures.Sender), p.Path(m.Captures.Receiver)).Exits(1)
	Equal(diff, firstKind(First[*event.Diff](diff).Diagnosis), event.Bitflip)
	p.host.Start("wireproof report --format html", p.Log).Exits(1).Says("on the path").Says("-receiver.pcapng")

	// The wire also damages the control messages about each dump, which are not diagnosed.
	changed, found := int64(wire.Segments().Changed), int64(len(Filter(Events[*event.Mismatch](p),
		func(m *event.Mismatch) bool { return m.Discarded && firstKind(m.Diagnosis) == event.Bitflip })))
	t.Logf("diagnosed %d of %d", found, changed)
	p.Want(changed > 50, found <= changed, 100*found >= 99*changed)
	p.Want(p.Summary().Discarded == found, p.Summary().Mismatches == found)
}

func TestCapturePlacesDamageThatPassesTCPOverIPv6(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Damage: Words})
	beta.Receive()
	p := alpha.Wireproof("send", beta.Target6(), "--capture --bidir -b 50M").Exits(1)
	p.Want(!p.Dumped().Discarded, p.Dumped().Place == event.OnPath)
}

func TestCapturePlacesADamagedDatagram(t *testing.T) {
	p := captureAcrossWire(New(t), Faults{Damage: Bit}, "-u")
	m := wantCaptures(p.Exits(1))
	p.Want(m.Datagram, m.Place == event.OnPath, m.TCPSequence == nil)
}

func TestCaptureTakesNoLossReorderingOrDuplicateForDamage(t *testing.T) {
	p := captureAcrossWire(New(t), Faults{Lose: 50, Reorder: 50, Duplicate: 50}, "-t 1 --shape all")
	p.Exits(0)
}

func TestCaptureIsIntactWithOffloads(t *testing.T) {
	Each(t, []string{"on", "off"}, func(l *Lab, state string) {
		alpha, beta := linked(l)
		alpha.Offloads(state)
		beta.Offloads(state)
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "--capture --bidir -n 200M").Exits(0)
		notes := p.Summary().Notes
		p.Want(!Mentions(notes, "wrong checksum"), !Mentions(notes, "saw none"), !Mentions(notes, "cannot capture"))
	})
}

// damageLater ends a rule that overwrites four bytes of some large packets, once a connection is under way.
const damageLater = "meta length > 1400 numgen inc mod 50 == 20 " + Overwrite

// linkedWithGRO makes two hosts with a veth between them, and every offload on.
func linkedWithGRO(l *Lab) (alpha, beta *Host) {
	alpha, beta = linked(l)
	alpha.Offloads("on")
	beta.Offloads("on")
	return alpha, beta
}

func TestCapturePlacesDamageInTheSender(t *testing.T) {
	alpha, beta := linkedWithGRO(New(t))
	alpha.Filter("postrouting", "tcp dport 20165", damageLater)
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "--capture").Exits(1)
	Equal(p, p.Dumped().Place, event.InSender)
}

func TestCapturePlacesDamageInTheReceiver(t *testing.T) {
	alpha, beta := linkedWithGRO(New(t))
	beta.Filter("input", "tcp dport 20165", damageLater)
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "--capture").Exits(1)
	Equal(p, wantCaptures(p).Place, event.InReceiver)
}

func TestCaptureInReverseThroughNAT(t *testing.T) {
	l := New(t)
	alpha, router, beta := l.Host("alpha"), l.Router("router"), l.Host("beta")
	l.Chain(alpha, router, beta)
	l.Route()
	beta.Receive()
	send := func(bad *Host, hook string) *Process {
		router.Mend()
		router.Ports[1].Masquerade()
		bad.Filter(hook, "tcp sport 20165", damageLater)
		return alpha.Wireproof("send", beta.IP, "--capture -R").Exits(1)
	}
	p := send(router, "forward")
	m := wantCaptures(p)
	p.Want(m.Place == event.OnPath, m.Direction == event.Reverse)
	alpha.Start("wireproof diff", p.Path(m.Captures.Receiver), p.Path(m.Captures.Sender)).Exits(1)

	p = send(alpha, "input")
	p.Want(p.Dumped().Place == event.InReceiver, p.Dumped().Direction == event.Reverse)
}

func TestCaptureInAMeshBringsBothEndsPacketsToTheCoordinator(t *testing.T) {
	alpha, beta := linkedWithGRO(New(t))
	beta.Filter("input", "tcp dport 20165", damageLater)
	alpha.Receive()
	beta.Receive()
	p := alpha.Wireproof("mesh", alpha.IP, beta.IP, "--capture -t 1 -b 100M").Exits(1)
	m := wantCaptures(p)
	p.Want(m.Place == event.InReceiver, strings.HasPrefix(p.Path(m.Captures.Sender), p.Dir+"/"))
}

func TestCaptureNamesAnEndThatCannotAndGoesOnAtTheOther(t *testing.T) {
	alpha, beta := linkedWithGRO(New(t))
	alpha.Unprivileged = true
	alpha.Filter("postrouting", "tcp dport 20165", damageLater)
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "--capture").Exits(1)
	notes := Filter(p.Summary().Notes, func(note string) bool {
		return strings.HasPrefix(note, "alpha ") && strings.Contains(note, "cannot capture")
	})
	m := p.Dumped()
	p.Want(Mentions(notes, "CAP_NET_RAW"), m.Place == "", m.Captures != nil && m.Captures.Sender == "")
	wantMarked(p, m.Captures.Receiver, m.Packets.Receiver)
}
