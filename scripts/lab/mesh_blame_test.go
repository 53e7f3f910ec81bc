//go:build lab

package lab

import (
	"fmt"
	"slices"
	"testing"

	"wireproof/internal/event"
)

// rackedMesh is racks of three nodes, whose switches each have a link to four spines.
type rackedMesh struct {
	switchedMesh
	switches, spines []*Host
}

func newRackedMesh(l *Lab, racks int) *rackedMesh {
	c := newClos(l, racks, 3, 4)
	m := &rackedMesh{switchedMesh{coordinator: c.laptop, nodes: c.hosts}, c.switches, c.spines}
	for _, node := range m.nodes {
		node.Receive("--max-dump-bytes 1M")
	}
	return m
}

// damage strikes one in so many of the full packets that a host passes from node to node.
func (m *switchedMesh) damage(h *Host, oneIn int, match ...string) {
	h.Filter("postrouting", line(match), "ip saddr !=", m.coordinator.IP, "ip daddr !=", m.coordinator.IP,
		"meta l4proto tcp meta length > 1400", Every(oneIn), Overwrite)
}

// placesOf lists the suspects that claim more than that a pair is corrupt.
func placesOf(s *event.Summary) []event.Suspect {
	return Filter(s.Suspects, func(s event.Suspect) bool { return s.Kind != event.SuspectPair })
}

// wantOnePlace runs the mesh, and wants the same place from its log.
func (m *rackedMesh) wantOnePlace() (*Process, event.Suspect) {
	m.coordinator.lab.Helper()
	p := m.run("-n 1M --max-dumps 1").Exits(1)
	s := p.Summary()
	places := placesOf(s)
	m.coordinator.lab.Logf("%d mismatches, %d routes, %v", s.Mismatches, len(s.Routes), p.Took)
	p.Want(len(places) == 1, s.Setup.Locate != "")
	again := m.coordinator.Wireproof("report", p.Log).Exits(1)
	Equal(again, placesOf(again.Summary()), places)
	return p, places[0]
}

func TestMeshNamesABadSpineAndNoNode(t *testing.T) {
	Table(t, map[string]int{"two racks": 2, "three racks": 3}, func(l *Lab, racks int) {
		m := newRackedMesh(l, racks)
		m.damage(m.spines[1], 150)
		p, place := m.wantOnePlace()
		p.Want(place.Shared != nil)
		for i, spine := range m.spines {
			p.Want(shareAny(place.Hops, spine.Addresses()) == (i == 1))
		}
	})
}

func TestMeshNamesTheUplinksOfARack(t *testing.T) {
	m := newRackedMesh(New(t), 3)
	m.damage(m.switches[1], 500, "oifname !=", m.switches[1].Device)
	p, place := m.wantOnePlace()
	p.Want(place.Shared != nil)
	top := m.switches[1].IP
	p.Want(slices.Contains(place.Hops, top) || place.Rack != nil && place.Rack.FirstHop == top)
}

func TestMeshNamesOneBadSenderInARack(t *testing.T) {
	m := newRackedMesh(New(t), 3)
	m.damage(m.node(5), 300)
	p, _ := m.wantOnePlace()
	Equal(p, Suspects(p.Summary()), []string{"sender db5>"})
}

// Each pair's first mismatch is on one flow of 16, which alone would not set the sender apart.
func TestMeshNamesARarelyBadSenderAmongThree(t *testing.T) {
	m := newMesh(New(t), 3)
	m.node(1).DisableGSO()
	m.damage(m.node(1), 1000)
	wantAnswer(m.run("-n 30M -t 1m --max-dumps 1").Exits(1), Verdicts{Intact: 4, Corrupt: 2}, "sender n1>")
}

// By default Linux answers a probe from the interface that the answer leaves by, and otherwise from the one that the
// probe came in by. Either way a switch has an address on its link to each spine.
func TestABadSwitchIsOneSuspectAndNoSpine(t *testing.T) {
	Table(t, map[string]int{"by default": 0, "from the inbound interface": 1}, func(l *Lab, inbound int) {
		m := newRackedMesh(l, 3)
		for _, router := range slices.Concat(m.switches, m.spines) {
			router.Sysctl(fmt.Sprint("net.ipv4.icmp_errors_use_inbound_ifaddr=", inbound))
		}
		m.damage(m.switches[1], 300, "oifname", m.switches[1].Device)
		meshed, _ := m.wantOnePlace()
		for _, p := range []*Process{meshed, m.locate("-t 2m", modestRate).Exits(1)} {
			places := placesOf(p.Summary())
			p.Want(len(places) == 1)
			p.Want(isSwitch(places[0], m.switches[1]))
			p.Want(All(m.spines, func(spine *Host) bool { return !shareAny(places[0].Hops, spine.Addresses()) }))
			m.coordinator.Start("wireproof report", p.Log).Exits(1).Says("Not cleared")
		}
	})
}
