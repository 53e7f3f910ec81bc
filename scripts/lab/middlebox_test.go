//go:build lab

package lab

import "testing"

// Each middlebox stands before a receiver, and returns the address to dial.
var middleboxes = map[string]func(l *Lab, alpha, beta *Host) string{
	"firewall": func(l *Lab, alpha, beta *Host) string {
		l.Link(alpha, beta)
		beta.Firewall("tcp dport 20165", "udp dport 20165")
		return beta.IP
	},
	"published port": func(l *Lab, alpha, beta *Host) string {
		docker := l.Router("docker")
		l.Chain(alpha, docker, beta)
		l.Route()
		docker.Publish(20165, beta)
		return docker.IP
	},
	"masquerade": func(l *Lab, alpha, beta *Host) string {
		router := l.Router("router")
		l.Chain(alpha, router, beta)[1].Of(router).Masquerade()
		l.Route()
		return beta.IP
	},
	"relay": func(l *Lab, alpha, beta *Host) string {
		relay := l.Host("relay")
		l.Chain(alpha, relay, beta)
		relay.Relay(20165, beta.IP+":20165")
		return relay.IP
	},
	"overlay": func(l *Lab, alpha, beta *Host) string {
		l.Wire(alpha, beta, Faults{})
		return l.Overlay(alpha, beta).Of(beta).IP
	},
}

func TestMiddleboxRaisesNoAlarm(t *testing.T) {
	Table(t, middleboxes, func(l *Lab, join func(*Lab, *Host, *Host) string) {
		alpha, beta := l.Host("alpha"), l.Host("beta")
		alpha.Unprivileged, beta.Unprivileged = true, true
		address := join(l, alpha, beta)
		beta.Receive()
		for _, flags := range []string{"-n 1M", "-u -n 100K"} {
			p := alpha.Wireproof("send", address, "--bidir", flags).Exits(0)
			p.Want(p.Summary().BytesVerified > 0)
		}
	})
}
