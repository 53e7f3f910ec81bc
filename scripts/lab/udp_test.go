//go:build lab

package lab

import (
	"strings"
	"testing"

	"wireproof/internal/event"
)

// datagramsOf wants a summary that counts datagrams.
func datagramsOf(p *Process) *event.Datagrams {
	p.host.lab.Helper()
	p.Want(p.Summary().Datagrams != nil)
	return p.Summary().Datagrams
}

func TestUDPDiagnosesWhatTCPWouldDiscard(t *testing.T) {
	type damage struct {
		fault           Fault
		ipv6, discarded bool
	}
	Table(t, map[string]damage{
		"bit":               {fault: Bit, discarded: true},
		"triplet over IPv6": {fault: Triplet, ipv6: true, discarded: true},
		"stale":             {fault: Stale},
	}, func(l *Lab, c damage) {
		alpha, beta, wire := wired(l, Faults{Damage: c.fault})
		beta.Receive()
		target := beta.IP
		if c.ipv6 {
			target = beta.Target6()
		}
		p := alpha.Wireproof("send", target, "-u -b 50M -n 12M --on-mismatch continue").Exits(1)
		s, changed := p.Summary(), int64(wire.Datagrams().Changed)
		found := int64(len(Filter(Events[*event.Mismatch](p),
			func(m *event.Mismatch) bool { return len(m.Findings) > 0 })))
		l.Logf("diagnosed %d of %d", found, changed)
		p.Want(changed > 100, found <= changed, 100*found >= 99*changed)
		p.Want(s.Mismatches == found, datagramsOf(p).Damaged == found)
		p.Want(s.Discarded <= found, (s.Discarded == found) == c.discarded)
	})
}

func TestUDPCountsLossReorderingAndDuplicates(t *testing.T) {
	alpha, beta, _ := wired(New(t), Faults{Lose: 50, Reorder: 30, Duplicate: 40})
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-u --bidir -b 100M -t 1").Exits(0)
	d := datagramsOf(p)
	p.Want(d.Damaged == 0, d.Lost > 0, d.Reordered > 0, d.Duplicates > 0, d.Sent == d.Received+d.Lost)
}

// cleanWire has a receiver at beta.
func cleanWire(l *Lab) (alpha, beta *Host) {
	alpha, beta, _ = wired(l, Faults{})
	beta.Receive()
	return alpha, beta
}

func TestUDPComesBackThroughNATFromTheReceiversSecondAddress(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	beta.Configure("address add 10.1.0.3/24 dev " + beta.Device)
	alpha.NAT("postrouting", "meta l4proto udp masquerade to :40000-50000 random")
	alpha.Wireproof("send 10.1.0.3 -u -R -b 20M -t 0.5").Exits(0)
}

func TestUDPFromTheListenerCarriesTheDSCP(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	alpha.Filter("input", "meta l4proto udp ip dscp != af11 drop")
	for _, flags := range []string{"-R --dscp af11", "--bidir -S 40"} {
		alpha.Wireproof("send", beta.IP, "-u -n 100K", flags).Exits(0)
	}
}

func TestUDPPortIsBoundToTheDeviceToo(t *testing.T) {
	l := New(t)
	alpha, beta, _ := wired(l, Faults{})
	beta.Receive("-4 --bind-dev", beta.Device)
	l.Await("a bound UDP port", func() bool { return strings.Contains(beta.Sh("ss -Hlnu"), "%"+beta.Device+":20165") })
	alpha.Wireproof("send", beta.IP, "-u --bidir -n 100K").Exits(0)
}

func TestUDPFindsTheRateOfASlowLink(t *testing.T) {
	alpha, beta := cleanWire(Alone(t))
	alpha.Sh("tc qdisc add dev", alpha.Device, "root tbf rate 20mbit burst 16k latency 20ms")
	p := alpha.Wireproof("send", beta.IP, "-u -t 4").Exits(0)
	s, d := p.Summary(), datagramsOf(p)
	p.Want(100*d.Lost < d.Sent, float64(8*s.BytesVerified)/s.Seconds > 5e6)
}

func TestUDPFitsAnMTUThatNoICMPMessageTellsOf(t *testing.T) {
	Table(t, map[string]struct{ match, flags string }{
		"on the path":  {"meta l4proto udp", "-P 1"},
		"on one route": {"udp sport 20003", "-P 4 --cport 20000"},
	}, func(l *Lab, c struct{ match, flags string }) {
		alpha, beta := cleanWire(l)
		beta.Filter("input", c.match, "meta length > 1333 drop")
		p := alpha.Wireproof("send", beta.IP, "-u -n 124100", c.flags).Exits(0)
		p.Want(datagramsOf(p).Sent == 100, datagramsOf(p).Received == 100)
	})
}

func TestUDPSaysThatItIsBlocked(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	beta.Filter("input", "udp dport 20165 drop")
	p := alpha.Wireproof("send", beta.IP, "-u --connect-timeout 0.5").Exits(3)
	reasons := p.Summary().Reasons
	p.Want(len(reasons) > 0 && strings.HasPrefix(reasons[0], "UDP is blocked"))
}

func TestUDPIsIntactWithOffloads(t *testing.T) {
	Each(t, []string{"on", "off"}, func(l *Lab, state string) {
		alpha, beta := linked(l)
		alpha.Offloads(state)
		beta.Offloads(state)
		beta.Receive()
		intact := func() {
			p := alpha.Wireproof("send", beta.IP, "-u --bidir -t 1").Exits(0)
			p.Want(datagramsOf(p).Received > 0, p.Summary().Mismatches == 0)
		}
		intact()
		beta.Filter("input", OneIn(50), "drop")
		intact()
	})
}
