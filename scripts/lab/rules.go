//go:build linux

package lab

import (
	"fmt"
	"slices"
)

// Overwrite ends an nftables rule that changes four bytes, 200 after the IP header. It does not mend the checksum.
const Overwrite = "@th,1600,32 set 0xdeadbeef"

// OneIn matches a random one of so many packets.
func OneIn(n int) string { return fmt.Sprintf("numgen random mod %d == 0", n) }

// Every matches the first packet, and then each nth.
func Every(n int) string { return fmt.Sprintf("numgen inc mod %d == 0", n) }

// Filter adds an nftables rule to a hook: prerouting, input, forward, output or postrouting.
//
//	beta.Filter("input", "meta l4proto udp drop")         // UDP is blocked
//	router.Filter("forward", "meta length > 1400 drop")   // an MTU black hole
//	router.Filter("forward", OneIn(50), "drop")           // loss
func (h *Host) Filter(hook string, rule ...string) {
	h.lab.Helper()
	h.addRule("filter", hook, 0, line(rule))
}

// NAT adds an nftables rule that translates addresses, to prerouting, output or postrouting.
func (h *Host) NAT(hook string, rule ...string) {
	h.lab.Helper()
	priority := -100
	if hook == "postrouting" {
		priority = 100
	}
	h.addRule("nat", hook, priority, line(rule))
}

func (h *Host) addRule(kind, hook string, priority int, rule string) {
	h.lab.Helper()
	h.Sh("nft", Quote(fmt.Sprintf(
		"add table inet lab; add chain inet lab %[1]s_%[2]s { type %[1]s hook %[2]s priority %[3]d; }; "+
			"add rule inet lab %[1]s_%[2]s %[4]s", kind, hook, priority, rule)))
}

// Mend takes away all of the host's rules.
func (h *Host) Mend() { h.Sh("nft flush ruleset") }

// Damage overwrites four bytes in a random one of so many large packets, of TCP or UDP, on their way to a host.
// That host does it as they arrive, and any other as they leave. Match narrows the rule.
func (h *Host) Damage(to *Host, oneIn int, match ...string) {
	h.lab.Helper()
	hook := "postrouting"
	if h == to {
		hook = "input"
	}
	rule := line([]string{line(match), "meta l4proto { tcp, udp } meta length > 1000", OneIn(oneIn), Overwrite})
	h.Filter(hook, "ip daddr", to.IP, rule)
	if to.IP6 != "" {
		h.Filter(hook, "ip6 daddr", to.IP6, rule)
	}
}

// Firewall admits only known connections, ICMP and what the matches name, such as "tcp dport 20165".
// Like ufw and firewalld, it first drops what conntrack calls invalid, which a segment with a bad checksum is.
func (h *Host) Firewall(matches ...string) {
	h.lab.Helper()
	h.Filter("input", "ct state invalid drop")
	always := []string{"iif lo", "ct state established,related", "meta l4proto { icmp, icmpv6 }"}
	for _, match := range slices.Concat(always, matches) {
		h.Filter("input", match, "accept")
	}
	h.Filter("input", "drop")
}

// Masquerade gives what leaves by the port its address, and a source port picked at random.
func (p *Port) Masquerade() {
	p.host.NAT("postrouting", "oifname", p.Device, "meta l4proto { tcp, udp } masquerade fully-random")
}

// Publish passes a router's TCP and UDP port on to a host behind it, as Docker's -p does.
func (h *Host) Publish(port int, to *Host) {
	h.lab.Helper()
	h.NAT("prerouting",
		fmt.Sprintf("fib daddr type local meta l4proto { tcp, udp } th dport %d dnat ip to %s", port, to.IP))
}
