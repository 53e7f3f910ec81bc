//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// wantLastLine wants the report of a mesh's log to end with a sentence that begins so.
func wantLastLine(p *Process, beginning string) {
	p.host.lab.Helper()
	report := p.host.Start("wireproof report", p.Log).Exits(p.Code())
	lines := strings.Split(strings.TrimSpace(report.Output()), "\n")
	report.Want(strings.HasPrefix(lines[len(lines)-1], beginning))
}

func TestMeshOfOneNodeTellsABadNodeFromABadPeer(t *testing.T) {
	m := newMesh(New(t), 5)
	gate := func(node int) *Process { return m.run(oneMegabyte, "--node", m.node(node).IP) }
	wantLastLine(gate(1).Exits(0), "intact: n1 and 4 peers verified 8.0 MiB")

	damageLargePackets(m.node(5), "postrouting", "ip daddr !=", m.coordinator.IP)
	wantLastLine(gate(5).Exits(1), "corrupt with all 4 peers: suspect n5,")
	wantLastLine(gate(1).Exits(1), "corrupt with peer n5 only: no fault is shown in n1")
}

func TestMeshOfOneNodeFailsASlowNodeAndPassesOverADeadPeer(t *testing.T) {
	m := newMesh(New(t), 4)
	m.receivers[3].Stop()
	const flags = "-n 2M -P 4 --rounds 2 --min-bytes 2M --node"
	wantAnswer(m.run(flags, m.node(1).IP).Exits(0), Verdicts{Intact: 4})

	m.node(1).DisableGSO()
	m.node(1).Limit("2mbit", "100ms")
	m.node(1).Filter("postrouting", OneIn(20), "drop")
	p := m.run(flags, m.node(1).IP, "-t 2").Exits(3)
	short := Filter(p.Summary().Pairs, func(pair event.Pair) bool {
		return pair.Sender.Name == "n1" && strings.HasSuffix(pair.Reason, "under --min-bytes 2M")
	})
	p.Want(len(short) == 2)
	wantLastLine(p, "incomplete between n1 and all 2 peers: ")

	wantLastLine(m.run(flags, m.node(4).IP).Exits(3), "incomplete between "+m.node(4).IP)
}

func TestMeshOfOneNodeOverSSHKnowsItUnderAnotherName(t *testing.T) {
	f := newFleet(New(t), 3)
	// vm4 has an address, and no sshd.
	f.Configure("vm4", "HostName "+f.laptop.IP)
	for _, seed := range []string{"1", "2", "3"} {
		p := f.Wireproof("mesh vm1 vm2 vm3 vm4 --rounds 2 --node", f.vms[0].IP, oneMegabyte, "--seed", seed).Exits(0)
		senders := Sorted(p.Summary().Pairs, func(pair event.Pair) string { return pair.Sender.Name })
		Equal(p, slices.Compact(senders), []string{f.vms[0].IP, "vm2", "vm3"})
	}
	f.WantNothingLeft()
}
