//go:build lab

package lab

import (
	"path"
	"strings"
	"testing"

	"wireproof/internal/event"
)

var privileges = []string{"root", "nobody"}

// runAs makes the hosts' user "root" or "nobody".
func runAs(user string, hosts ...*Host) {
	for _, h := range hosts {
		h.Unprivileged = user == "nobody"
	}
}

// followUpOf wants a first pair whose checksum errors were followed up.
func followUpOf(p *Process) *event.FollowUp {
	p.host.lab.Helper()
	pairs := p.Summary().Pairs
	p.Want(len(pairs) > 0 && pairs[0].FollowUp != nil)
	return pairs[0].FollowUp
}

// changeAByte ends a rule that damages 1 in 25 full packets.
var changeAByte = "meta length > 1400 " + Every(25) + " @th,1600,8 set 0x5a"

func TestFollowUpSendsAHealthyPathNoDatagram(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	p := alpha.Wireproof("send", beta.IP, "-t 0.5").Exits(0)
	p.Want(p.Summary().Datagrams == nil, p.Summary().Pairs[0].FollowUp == nil, beta.Counter("UdpInDatagrams") == 0)
}

func TestFollowUpMakesEveryFaultCorruptByDefault(t *testing.T) {
	TimedTable(t, FaultsByName, func(l *Lab, fault Fault) {
		for _, user := range privileges {
			alpha, beta, _ := wired(l, Faults{Damage: fault})
			runAs(user, alpha, beta)
			beta.Receive()
			p := alpha.Wireproof("send", beta.IP).Exits(1)
			s := p.Summary()
			l.Logf("as %s: corrupt in %.2f s", user, s.Seconds)
			p.Want(s.Seconds <= 5)
			if path.Base(l.Name()) == "bit" { // No payload gets one flipped bit past TCP.
				f := followUpOf(p)
				p.Want(s.Discarded == s.Mismatches, f.Outcome == event.Ours,
					(f.By == event.ByDatagrams) == beta.Unprivileged)
			}
		}
	})
}

func TestFollowUpIsOffWithIgnoreDiscarded(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Damage: Bit})
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-t 0.5 -b 50M --ignore-discarded").Exits(0)
	p.Want(p.Summary().Datagrams == nil, checksumErrors(p.Summary(), beta) > 0)
	alpha.Wireproof("send", beta.IP, "-t 0.5 -b 50M --ignore-discarded --capture").Exits(0)
}

func TestFollowUpEndsWithTheReceiversMaxTime(t *testing.T) {
	alpha, beta, _ := wired(Alone(t), Faults{Damage: Bit})
	runAs("nobody", alpha, beta)
	beta.Receive("--max-time 1")
	p := alpha.Wireproof("send", beta.IP, "-t 0.5 -b 10M --on-mismatch continue").Exits(1)
	// Three quarters of 10 Mbit/s are about 640 datagrams a second, and they would otherwise flow for 3 s.
	p.Want(datagramsOf(p).Sent > 0, datagramsOf(p).Sent < 900)
}

func TestFollowUpNamesThePortWhereUDPIsBlocked(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Damage: Bit})
	runAs("nobody", alpha, beta)
	beta.Filter("input", "udp dport 20165 drop")
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-t 0.5").Exits(0)
	f := followUpOf(p)
	p.Want(f.Outcome == event.Unsettled, f.Port == 20165, f.ChecksumErrors > 0)
}

// The capture sees these segments before the rule does, and so finds them intact.
func TestFollowUpByCaptureDoesNotClearAHostThatDamagesAfterIt(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	beta.Filter("prerouting", changeAByte)
	p := alpha.Wireproof("send", beta.IP, "-b 20M").Exits(1)
	p.Want(followUpOf(p).Outcome == event.Ours, followUpOf(p).By == event.ByDatagrams)
}

// addChecksumErrors has another program's packets from alpha, and only those, fail beta's TCP checksum.
// The link between them must verify checksums.
func addChecksumErrors(alpha, beta *Host) {
	beta.Filter("input", "tcp dport 20166 meta length > 1400", Every(20), Overwrite)
	beta.Receive("--listen :20166 --max-dump-bytes 1M")
	alpha.Wireproof("send", beta.IP+":20166", "-t 2m -b 20M --ignore-discarded --on-mismatch continue --max-dumps 0")
	beta.lab.Await("checksum errors", func() bool { return beta.Counter("TcpInCsumErrors") > 0 })
}

func TestFollowUpLeavesAnotherProgramsErrorsIntact(t *testing.T) {
	Each(t, privileges, func(l *Lab, user string) {
		alpha, beta, _ := wired(l, Faults{})
		addChecksumErrors(alpha, beta)
		runAs(user, alpha, beta)
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "-t 1 -b 20M").Exits(0)
		p.Want(followUpOf(p).ChecksumErrors > 0, followUpOf(p).Outcome != event.Ours)
	})
}

// newDiscardingMesh has four nodes without root, which each discard some of what n2 sends.
func newDiscardingMesh(l *Lab) *switchedMesh {
	m := newIdleMesh(l, 4)
	runAs("nobody", m.nodes...)
	for _, node := range m.nodes {
		node.VerifyChecksums()
		node.Filter("prerouting", "ip saddr", m.node(2).IP, changeAByte)
		node.Receive()
	}
	return m
}

func TestFollowUpInAMeshNamesTheSenderWhosePacketsTCPDiscards(t *testing.T) {
	p := newDiscardingMesh(New(t)).run("-n 1M -b 50M").Exits(1)
	Equal(p, Suspects(p.Summary()), []string{"sender n2>"})
}

func TestFollowUpInAMeshWithUDPBlockedSaysWhosePairsRaisedTheCounters(t *testing.T) {
	m := newDiscardingMesh(New(t))
	for _, node := range m.nodes {
		node.Filter("prerouting", "udp dport 20165 drop")
	}
	p := m.run("-n 1M -b 50M").Exits(0)
	firstLines := m.coordinator.Sh("wireproof report", p.Log, `| sed -n 1,12p | tr '\n' ' '`)
	p.Want(strings.Contains(firstLines, "the pairs that n2 "))
}
