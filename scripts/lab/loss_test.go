//go:build lab

package lab

import (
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
