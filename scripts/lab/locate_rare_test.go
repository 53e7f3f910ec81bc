//go:build lab

package lab

import (
	"fmt"
	"slices"
	"testing"

	"wireproof/internal/event"
)

// locate searches all the nodes.
func (m *switchedMesh) locate(flags ...string) *Process {
	var addresses []string
	for _, node := range m.nodes {
		addresses = append(addresses, node.IP)
	}
	return m.coordinator.Wireproof("locate", line(addresses), line(flags), "--max-dumps 1")
}

// damageRarely is damage at random.
func (m *switchedMesh) damageRarely(h *Host, oneIn int, match ...string) {
	h.Filter("postrouting", line(match), "ip saddr !=", m.coordinator.IP, "ip daddr !=", m.coordinator.IP,
		"meta l4proto tcp meta length > 1400", OneIn(oneIn), Overwrite)
}

// rareFaults each damage about one packet in a search's first round. They return a test of the right suspect.
var rareFaults = map[string]func(*rackedMesh) func(event.Suspect) bool{
	"a spine": func(m *rackedMesh) func(event.Suspect) bool {
		m.damageRarely(m.spines[1], 3000)
		return func(s event.Suspect) bool { return isHopOf(s, m.spines[1]) }
	},
	"a rack's uplinks": func(m *rackedMesh) func(event.Suspect) bool {
		m.damageRarely(m.switches[1], 4000, "oifname !=", m.switches[1].Device)
		return func(s event.Suspect) bool { return isSwitch(s, m.switches[1]) }
	},
	"a sender": func(m *rackedMesh) func(event.Suspect) bool {
		m.damageRarely(m.node(5), 2000)
		return func(s event.Suspect) bool { return s.Kind == event.SuspectSender && s.Sender.Name == "db5" }
	},
}

// isHopOf says that a suspect has an address of the router's, and none off its links.
func isHopOf(s event.Suspect, router *Host) bool {
	return s.Shared != nil && shareAny(s.Hops, router.Addresses()) &&
		All(s.Hops, func(address string) bool { return slices.Contains(onLinksOf(router), address) })
}

func isSwitch(s event.Suspect, top *Host) bool {
	return isHopOf(s, top) || s.Shared != nil && s.Rack != nil && s.Rack.FirstHop == top.IP
}

// searchOnce says whether a search named just the right place, and from how many mismatches.
func (m *rackedMesh) searchOnce(isRight func(event.Suspect) bool) (right bool, mismatches int64) {
	s := m.locate("-t 3m", modestRate).Exits(1).Summary()
	places := placesOf(s)
	right = len(places) == 1 && isRight(places[0])
	m.coordinator.lab.Logf("right: %v, %d mismatches in %.0f s: %s", right, s.Mismatches, s.Seconds, asJSON(places))
	return right, s.Mismatches
}

// By chance, about 1 search in 20 takes more. So each fault has three tries.
func TestLocateARareFaultFromTwelveMismatches(t *testing.T) {
	Table(t, rareFaults, func(l *Lab, plant func(*rackedMesh) func(event.Suspect) bool) {
		m := newRackedMesh(l, 3)
		isRight := plant(m)
		for range 3 {
			if right, mismatches := m.searchOnce(isRight); right && mismatches <= 12 {
				return
			}
		}
		l.Fail()
	})
}

// BenchmarkRare gives the share of searches that do.
func BenchmarkRare(b *testing.B) {
	for name, plant := range rareFaults {
		b.Run(name, func(b *testing.B) {
			m := newRackedMesh(Alone(b), 3)
			isRight := plant(m)
			var counts []int64
			for range *roundCount {
				if right, mismatches := m.searchOnce(isRight); right {
					counts = append(counts, mismatches)
				}
			}
			slices.Sort(counts)
			fmt.Printf("%s: right %d of %d, from these mismatches: %v\n", name, len(counts), *roundCount, counts)
		})
	}
}
