//go:build lab

package lab

import (
	"flag"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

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

func TestDiscardSendsAHealthyPathNoDatagram(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	p := alpha.Wireproof("send", beta.IP, "-P 1 -n 8K").Exits(0)
	p.Want(p.Summary().Datagrams == nil, p.Summary().Pairs[0].FollowUp == nil, beta.Counter("UdpInDatagrams") == 0)
}

func TestDiscardMakesEveryFaultCorruptByDefault(t *testing.T) {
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
				p.Want(
					s.Discarded == s.Mismatches,
					f.Outcome == event.Ours,
					!beta.Unprivileged || f.By != event.ByCapture,
				)
			}
		}
	})
}

func TestDiscardIsOffWithIgnoreDiscarded(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Damage: Bit})
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-t 0.5 -b 50M --ignore-discarded").Exits(0)
	p.Want(p.Summary().Datagrams == nil, checksumErrors(p.Summary(), beta) > 0)
	alpha.Wireproof("send", beta.IP, "-t 0.5 -b 50M --ignore-discarded --capture").Exits(0)
}

// Each hides a bad segment from the receiver's TCP, and returns the address to dial.
var conntracks = map[string]func(l *Lab, alpha, beta *Host, faults Faults) string{
	"firewall": func(l *Lab, alpha, beta *Host, faults Faults) string {
		l.Wire(alpha, beta, faults)
		beta.Firewall("tcp dport 20165", "udp dport 20165")
		return beta.IP
	},
	"published port": func(l *Lab, alpha, beta *Host, faults Faults) string {
		docker := l.Router("docker")
		l.Wire(alpha, docker, faults)
		l.Link(docker, beta)
		l.Route()
		// Docker's host answers a segment that it did not translate with a reset, unless it drops it.
		docker.Filter("input", "ct state invalid drop")
		docker.Publish(20165, beta)
		return docker.IP
	},
}

func TestDiscardBehindConntrackIsSeenByDatagrams(t *testing.T) {
	Table(t, conntracks, func(l *Lab, join func(*Lab, *Host, *Host, Faults) string) {
		alpha, beta := l.Host("alpha"), l.Host("beta")
		runAs("nobody", alpha, beta)
		address := join(l, alpha, beta, Faults{Damage: Bit})
		beta.Receive()
		p := alpha.Wireproof("send", address, "-b 20M").Exits(1)
		p.Want(followUpOf(p).By == event.ByDatagrams, followUpOf(p).Outcome == event.Ours, p.Dumped().Discarded)
	})
}

func TestDiscardWithUDPBlockedIsSeenByCounters(t *testing.T) {
	Each(t, []string{"-b 20M", "-n 2M -b 20M"}, func(l *Lab, flags string) {
		alpha, beta, _ := wired(l, Faults{Damage: Bit, Lose: 50})
		runAs("nobody", alpha, beta)
		beta.Filter("input", "udp dport 20165 drop")
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, flags).Exits(1)
		s, f := p.Summary(), followUpOf(p)
		p.Want(f.By == event.ByCounters, f.Outcome == event.Ours, strings.Contains(f.Command, "--capture"),
			s.Discarded == s.Mismatches, s.Discarded <= f.ChecksumErrors, s.Dumps == 0, len(s.Flows) > 0)
		p.Want(strings.Contains(alpha.Sh("wireproof report", p.Log, `| tr '\n' ' '; true`), "their bytes"))
	})
}

func TestDiscardCountersNameOnlyTheFlowsThatWereHit(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	beta.Filter("input", "udp dport 20165 drop")
	beta.Filter("prerouting", "tcp sport { 41002, 41005 }", changeAByte)
	p := alpha.Wireproof("send", beta.IP, "-P 8 --cport 41000 -b 40M -t 2 --on-mismatch continue").Exits(1)
	Equal(p, Sorted(p.Summary().Flows, func(f event.Flow) string { return fmt.Sprint(f.SourcePort) }),
		[]string{"41002", "41005"})
	// The capture sees these segments before the rule does, and must not clear them.
	p.Want(followUpOf(p).By == event.ByCounters, followUpOf(p).Outcome == event.Ours)
}

func untested(p *Process, kind event.UntestedKind) []event.Untested {
	return Filter(p.Summary().Untested, func(u event.Untested) bool { return u.Kind == kind })
}

func TestDiscardThatNothingCanSeeIsUntestedWithTheCommandThatSeesIt(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Damage: Bit})
	beta.Firewall("tcp dport 20165")
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-t 2 -b 10M --connect-timeout 1").Exits(0, 1)
	if p.Code() == 0 {
		unseen := untested(p, event.UntestedDiscarded)
		p.Want(len(unseen) == 1)
		alpha.StartAsUser(unseen[0].Command).Exits(1)
	}
}

func TestDiscardUnderATunnelIsUntestedWithTheCommandThatSeesIt(t *testing.T) {
	l := New(t)
	alpha, beta, _ := wired(l, Faults{Damage: Bit})
	runAs("nobody", alpha, beta)
	inner := l.Overlay(alpha, beta).Of(beta).IP
	beta.Receive()
	p := alpha.Wireproof("send", inner, "-t 2 -b 20M").Exits(0)
	under := untested(p, event.UntestedUnderlay)
	p.Want(len(under) == 1)
	alpha.StartAsUser(under[0].Command).Exits(1)
}

func TestDiscardShareStaysInsideTheLimits(t *testing.T) {
	Each(t, []string{"-n 4M -b 20M", "-n 4M -b 20M -R --shape churn", "-t 2 -b 16M"}, func(l *Lab, flags string) {
		alpha, beta, _ := wired(l, Faults{Lose: 50})
		runAs("nobody", alpha, beta)
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "-P 2 -l 16K", flags).Exits(0)
		s := p.Summary()
		p.Want(datagramsOf(p).Received > 0, datagramsOf(p).Sent*1400 < s.BytesSent/7, s.WireBytes < 4<<20*11/10)
		p.Want(!strings.Contains(flags, "-n") || s.BytesSent == 4<<20 && s.BytesVerified == 4<<20)
	})
}

// addChecksumErrors has another program's packets from alpha, and only those, fail beta's TCP checksum.
// The link between them must verify checksums.
func addChecksumErrors(alpha, beta *Host) {
	beta.Filter("input", "tcp dport 20166 meta length > 1400", Every(20), Overwrite)
	beta.Receive("--listen :20166 --max-dump-bytes 1M")
	alpha.Wireproof("send", beta.IP+":20166", "-t 1h -b 20M --ignore-discarded --on-mismatch continue --max-dumps 0")
	beta.lab.Await("checksum errors", func() bool { return beta.Counter("TcpInCsumErrors") > 0 })
}

var soakDiscards = flag.Duration("soak-discards", 3*time.Second, "how long each run on a noisy host lasts")

// isCapturing says whether a host has a packet socket.
func isCapturing(h *Host) bool { return len(strings.Split(h.Sh("cat /proc/net/packet"), "\n")) > 1 }

func TestDiscardLeavesAnotherProgramsErrorsIntact(t *testing.T) {
	Each(t, []string{"-b 20M", "-b 40M --shape all", "-b 20M -P 64 --shape slow-reader"}, func(l *Lab, flags string) {
		alpha, beta, _ := wired(l, Faults{Lose: 50, Duplicate: 20, Reorder: 50})
		addChecksumErrors(alpha, beta)
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, flags, "-t", soakDiscards.String())
		First[*event.Interval](p)
		p.Want(!isCapturing(beta))
		p.Exits(0).Want(followUpOf(p).ChecksumErrors > 0, followUpOf(p).Outcome != event.Ours)
	})
}

func TestDiscardCountersClearARunWhoseSocketsDroppedNothing(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{})
	addChecksumErrors(alpha, beta)
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-n 2M -b 20M").Exits(0)
	p.Want(followUpOf(p).Outcome != event.Ours, p.Summary().WireBytes < 3<<20)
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

func TestDiscardInAMeshNamesTheSenderWhosePacketsTCPDiscards(t *testing.T) {
	p := newDiscardingMesh(New(t)).run("-n 4M -b 40M").Exits(1)
	Equal(p, Suspects(p.Summary()), []string{"sender n2>"})
}

func TestDiscardInAMeshWithUDPBlockedNamesTheSenderToo(t *testing.T) {
	m := newDiscardingMesh(New(t))
	for _, node := range m.nodes {
		node.Filter("prerouting", "udp dport 20165 drop")
	}
	p := m.run("-n 4M -b 40M").Exits(1)
	Equal(p, Pairs(p.Summary(), event.Corrupt), []string{"n2>n1", "n2>n3", "n2>n4"})
}
