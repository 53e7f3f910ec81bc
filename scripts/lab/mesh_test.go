//go:build lab

package lab

import (
	"crypto/rand"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// switchedMesh is a coordinator and nodes on one switch. The nodes are n1, n2 and so on.
type switchedMesh struct {
	coordinator *Host
	nodes       []*Host
	receivers   []*Process
}

func newIdleMesh(l *Lab, count int) *switchedMesh {
	m := &switchedMesh{coordinator: l.Host("coordinator"), nodes: l.Hosts("n", count)}
	l.Switch(append(slices.Clone(m.nodes), m.coordinator)...)
	return m
}

func newMesh(l *Lab, count int) *switchedMesh {
	m := newIdleMesh(l, count)
	for _, node := range m.nodes {
		m.receivers = append(m.receivers, node.Receive())
	}
	return m
}

func (m *switchedMesh) node(number int) *Host { return m.nodes[number-1] }

// run tests all the nodes.
func (m *switchedMesh) run(flags ...string) *Process {
	var addresses string
	for _, node := range m.nodes {
		addresses += node.IP + "\n"
	}
	return m.coordinator.Wireproof("mesh --nodes", m.coordinator.lab.File("nodes", addresses), line(flags))
}

// damageLargePackets overwrites four bytes in a third of a host's TCP packets of several segments.
func damageLargePackets(h *Host, hook string, match ...string) {
	h.Filter(hook, line(match), "meta l4proto tcp meta length > 6000", Every(3), Overwrite)
}

const oneMegabyte = "-n 1M -P 4"

func wantAnswer(p *Process, verdicts Verdicts, suspects ...string) *event.Summary {
	p.host.lab.Helper()
	s := p.Summary()
	Equal(p, Suspects(s), suspects)
	Equal(p, VerdictsOf(s), verdicts)
	return s
}

// wantEvidence wants a dump at the coordinator from each corrupt pair, with the halves that the nodes have.
func (m *switchedMesh) wantEvidence(p *Process) {
	l := m.coordinator.lab
	l.Helper()
	dumped := Filter(Events[*event.Mismatch](p), func(m *event.Mismatch) bool { return m.Dump != nil })
	pairs := Sorted(dumped, func(m *event.Mismatch) string { return m.Sender.Name + ">" + m.Receiver.Name })
	Equal(p, slices.Compact(pairs), Pairs(p.Summary(), event.Corrupt))
	hexLine := regexp.MustCompile(`(?m)^[0-9a-f]{8}:.*`)
	ours, err := filepath.Glob(p.Path("wireproof-dumps/*.dump"))
	p.Want(err == nil, len(ours) > 0)
	for _, dump := range ours {
		m.coordinator.Start("wireproof diff", dump).Exits(1)
		var theirs []string
		for _, receiver := range m.receivers {
			found, _ := filepath.Glob(receiver.Path("wireproof-dumps/" + filepath.Base(dump)))
			theirs = append(theirs, found...)
		}
		p.Want(len(theirs) > 0)
		halves := hexLine.FindAllString(l.Read(dump), -1)
		p.Want(len(halves) > 0, slices.Equal(halves, hexLine.FindAllString(l.Read(theirs[0]), -1)))
	}
}

func TestMeshIsIntactAndItsDataStaysBetweenTheNodes(t *testing.T) {
	m := newMesh(New(t), 10)
	p := m.run(oneMegabyte).Exits(0)
	s := wantAnswer(p, Verdicts{Intact: 90})
	p.Want(All(s.Pairs, func(pair event.Pair) bool { return pair.BytesVerified == 1<<20 }))
	p.Want(len(s.Hosts) == 10, !s.Loopback)
	received, sent := m.coordinator.Traffic()
	p.Want(received+sent < 9<<20)
}

func TestMeshNamesOneBadPair(t *testing.T) {
	Each(t, []string{"-R=false", "-R"}, func(l *Lab, direction string) {
		m := newMesh(l, 10)
		damageLargePackets(m.node(3), "postrouting", "ip daddr", m.node(7).IP)
		p := m.run(oneMegabyte, direction).Exits(1)
		wantAnswer(p, Verdicts{Intact: 89, Corrupt: 1}, "pair n3>n7")
		m.wantEvidence(p)
	})
}

func TestMeshNamesOneBadSenderWhoseEvidenceCrossesItsOwnBadPath(t *testing.T) {
	m := newMesh(New(t), 10)
	damageLargePackets(m.node(5), "postrouting")
	p := m.run(oneMegabyte).Exits(1)
	s := wantAnswer(p, Verdicts{Intact: 81, Corrupt: 9}, "sender n5>")
	p.Want(Mentions(s.Reasons, "between the coordinator and n5"))
	m.wantEvidence(p)
}

func TestMeshNamesOneBadReceiver(t *testing.T) {
	m := newMesh(New(t), 10)
	damageLargePackets(m.node(8), "prerouting")
	p := m.run(oneMegabyte).Exits(1)
	wantAnswer(p, Verdicts{Intact: 81, Corrupt: 9}, "receiver >n8")
	m.wantEvidence(p)
}

// newMeshWithBadSenders damages what the first nodes send to each other node.
func newMeshWithBadSenders(l *Lab, count, bad int) *switchedMesh {
	m := newMesh(l, count)
	for _, node := range m.nodes[:bad] {
		damageLargePackets(node, "postrouting", "ip daddr !=", m.coordinator.IP)
	}
	return m
}

func hasAlternatives(s event.Suspect) bool { return len(s.Alternatives) > 0 }

func TestMeshNamesTwoBadSendersAmongFour(t *testing.T) {
	p := newMeshWithBadSenders(New(t), 4, 2).run(oneMegabyte).Exits(1)
	s := wantAnswer(p, Verdicts{Intact: 6, Corrupt: 6}, "sender n1>", "sender n2>")
	p.Want(!slices.ContainsFunc(s.Suspects, hasAlternatives))
}

func TestMeshNamesTwoBadSendersInSampledRounds(t *testing.T) {
	p := newMeshWithBadSenders(New(t), 10, 2).run(oneMegabyte, "--rounds 4").Exits(1)
	wantAnswer(p, Verdicts{Intact: 32, Corrupt: 8}, "sender n1>", "sender n2>")
}

func TestMeshBlamesNoNodeWhereEveryPairIsCorrupt(t *testing.T) {
	m := newMeshWithBadSenders(New(t), 3, 3)
	p := m.run(oneMegabyte).Exits(1)
	p.Want(len(p.Summary().Suspects) == 6, len(placesOf(p.Summary())) == 0)
	m.coordinator.Start("wireproof report", p.Log).Exits(1).Says("keeps to no node")
}

func TestMeshBlamesNoPairForDamageFromTheCoordinator(t *testing.T) {
	l := New(t)
	m := newMesh(l, 10)
	payload := make([]byte, 200<<10)
	_, _ = rand.Read(payload)
	damageLargePackets(m.node(2), "prerouting", "ip saddr", m.coordinator.IP)
	p := m.run(oneMegabyte, "--payload-file", l.File("payload", string(payload))).Exits(3)
	p.Want(Mentions(wantAnswer(p, Verdicts{Intact: 90}).Reasons, "between the coordinator and n2"))
}

func TestMeshIsNotHeldUpByANodeThatOnlyTheCoordinatorReaches(t *testing.T) {
	m := newMesh(New(t), 10)
	m.node(6).Filter("prerouting", "ip saddr !=", m.coordinator.IP, "drop")
	p := m.run(oneMegabyte).Exits(3)
	// Nine waits for --connect-timeout in a row would take 45 s.
	p.Want(wantAnswer(p, Verdicts{Intact: 72, Incomplete: 18}).Seconds < 30)
}

func TestMeshRefusesALoopbackAddressAmongOtherHosts(t *testing.T) {
	m := newMesh(New(t), 2)
	m.node(1).Start("wireproof mesh 127.0.0.1", m.node(2).IP).Exits(2).Says("is a loopback address")
}

func TestMeshWithADeadNode(t *testing.T) {
	m := newMesh(New(t), 10)
	dead := m.node(4)
	dead.Configure("link set dev " + dead.Device + " down")
	p := m.run(oneMegabyte, "--connect-timeout 2").Exits(3)
	p.Want(All(wantAnswer(p, Verdicts{Intact: 72, Incomplete: 18}).Pairs, func(pair event.Pair) bool {
		hasDead := strings.Contains(pair.Sender.Address+" "+pair.Receiver.Address, dead.IP+":20165")
		return hasDead == (pair.Verdict == event.Incomplete)
	}))

	// All four kinds of fault at once.
	damageLargePackets(m.node(3), "postrouting", "ip daddr", m.node(7).IP)
	damageLargePackets(m.node(5), "postrouting")
	damageLargePackets(m.node(8), "prerouting")
	wantAnswer(m.run(oneMegabyte, "--connect-timeout 2").Exits(1), Verdicts{Intact: 56, Incomplete: 18, Corrupt: 16},
		"pair n3>n7", "receiver >n8", "sender n5>")
}
