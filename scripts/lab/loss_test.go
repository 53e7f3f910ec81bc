//go:build lab

package lab

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
)

func TestMTUBlackHoleIsNamed(t *testing.T) {
	Each(t, []string{"-R=false", "-R"}, func(l *Lab, way string) {
		alpha, router, beta := l.Host("alpha"), l.Router("router"), l.Host("beta")
		for _, link := range l.Chain(alpha, router, beta) {
			for _, port := range link.Ports {
				port.DisableGSO()
			}
		}
		l.Route()
		router.Filter("forward", "meta length > 1300 drop")
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "-P 2 -n 1M --stall-timeout 3", way).Exits(3)
		p.Want(Mentions(p.Summary().Reasons, "MTU black hole"))
		alpha.Wireproof("send", beta.IP, "-P 2 -n 1M -M 536", way).Exits(0)
	})
}

func TestUDPIsIncompleteOnceThePathDropsLargeDatagrams(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	p := alpha.Wireproof("send", beta.IP, "-u -b 5M -t 5 -i 0.5")
	First[*event.Interval](p)
	beta.Filter("input", "meta l4proto udp meta length > 1000 drop")
	p.Exits(3).Want(Mentions(p.Summary().Reasons, "stopped delivering"))
}

func TestUDPDamageAtARelayIsNotCalledDiscarded(t *testing.T) {
	l := New(t)
	alpha, relay, beta := l.Host("alpha"), l.Host("relay"), l.Host("beta")
	l.Chain(alpha, relay, beta)
	relay.Relay(20165, beta.IP+":20165")
	relay.Filter("input", "meta l4proto udp meta length > 1400", Every(20), Overwrite)
	beta.Receive()
	p := alpha.Wireproof("send", relay.IP, "-u -b 5M -l 1400").Exits(1)
	p.Want(p.Dumped().Rechecksummed, p.Summary().Discarded == 0)
}

func TestCaptureOnATunnelClearsNeitherHost(t *testing.T) {
	l := New(t)
	alpha, beta := linked(l)
	overlay := l.Overlay(alpha, beta)
	overlay.Of(alpha).DisableGSO()
	beta.Filter("input", "meta l4proto udp meta length > 1400", Every(20), Overwrite)
	beta.Receive()
	m := alpha.Wireproof("send", overlay.Of(beta).IP, "--capture -b 10M").Exits(1).Dumped()
	if m.Place != "" || !Mentions(m.Notes, "clears neither host") {
		l.Errorf("the place is %q, and the notes are %q", m.Place, m.Notes)
	}
}

func TestASuspendedDiallerBlamesNoMessage(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	p := alpha.Wireproof("send", beta.IP, "-b 1M -t 20 -i 0.2 --stall-timeout 1")
	First[*event.Interval](p)
	p.Signal(syscall.SIGSTOP)
	time.Sleep(3 * time.Second)
	p.Signal(syscall.SIGCONT)
	p.Exits(3).Want(!Mentions(p.Summary().Reasons, "damaged"))
}

func TestUDPThatIsZeroedOrReplacedThroughoutIsCorrupt(t *testing.T) {
	Table(t, map[string]Fault{
		"zeroed": func(p Packet) { clear(p.Data[p.Start:]) },
		"replaced": func(p Packet) {
			for i := p.Start; i < len(p.Data); i++ {
				p.Data[i] = byte(p.Uint32())
			}
		},
	}, func(l *Lab, fault Fault) {
		alpha, beta, wire := wired(l, Faults{Damage: fault, OneIn: 20})
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "-u -P 4 -b 10M -n 1M --on-mismatch continue").Exits(1)
		// The fault may strike the probes for the MTU too, which are no frames.
		p.Want(p.Summary().Mismatches > 10, p.Summary().Mismatches <= int64(wire.Datagrams().Changed))
	})
}

func TestUDPIsIncompleteWhenMostIsLost(t *testing.T) {
	alpha, beta := cleanWire(New(t))
	// The rule takes frames by their magic, and leaves the probes for the MTU.
	beta.Filter("input", "meta l4proto udp @th,64,32 0xd7575066 numgen inc mod 10 != 0 drop")
	p := alpha.Wireproof("send", beta.IP, "-u -P 2 -l 1000 -b 5M -n 300K").Exits(3)
	p.Want(Mentions(p.Summary().Reasons, "datagrams arrived"))
}

func TestAProxySessionThatIsShutDownIsNoTruncation(t *testing.T) {
	l := New(t)
	alpha, proxy := linked(l)
	alpha.Ports[0].Limit("50mbit", "100ms")
	proxy.Ports[0].Limit("8mbit", "100ms")
	admin := l.Dir() + "/admin"
	proxy.Receive()
	proxy.HAProxy(8000, "global\nstats socket "+admin+" level admin\nlisten tcp\nbind :8000\nserver a 127.0.0.1:20165")
	ask := func(line string) string {
		conn, err := net.Dial("unix", admin)
		l.Must(err)
		defer func() { _ = conn.Close() }()
		fmt.Fprintln(conn, line)
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	p := alpha.Wireproof("send", proxy.IP+":8000", "-R -P 2 -n 4M -i 0.1")
	First[*event.Interval](p)
	// The last session through the proxy is a data connection's.
	sessions := regexp.MustCompile(`(?m)^(0x\w+): proto=tcp`).FindAllStringSubmatch(ask("show sess"), -1)
	p.Want(len(sessions) == 3)
	ask("shutdown session " + sessions[2][1])
	p.Exits(3).Want(p.Summary().Mismatches == 0)
}
