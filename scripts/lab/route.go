//go:build linux

package lab

import (
	"fmt"
	"strconv"
)

// Route gives every host its shortest routes through routers to every network. Routes of one length share the flows.
func (l *Lab) Route() {
	l.Helper()
	commands := map[*Host][]string{}
	for _, n := range l.networks {
		for h, gateways := range n.gateways() {
			var via4, via6 string
			for _, gateway := range gateways {
				via4 += " nexthop via " + gateway.IP
				if gateway.IP6 != "" {
					via6 += " nexthop via " + gateway.IP6
				}
			}
			commands[h] = append(commands[h], "route replace "+n.Subnet+via4)
			if n.Subnet6 != "" && via6 != "" {
				commands[h] = append(commands[h], "route replace "+n.Subnet6+via6)
			}
		}
	}
	for h, routes := range commands {
		h.Configure(routes...)
	}
}

// gateways searches outward from the network, and gives each host the neighbours that are one hop nearer.
func (n *Network) gateways() map[*Host][]*Port {
	gateways, distance := map[*Host][]*Port{}, map[*Host]int{}
	var queue []*Host
	for _, p := range n.Ports {
		queue, distance[p.host] = append(queue, p.host), 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		router := queue[0]
		if !router.router {
			continue
		}
		for _, gateway := range router.Ports {
			for _, p := range gateway.network.Ports {
				if distance[p.host] == 0 {
					queue, distance[p.host] = append(queue, p.host), distance[router]+1
				}
				if distance[p.host] == distance[router]+1 {
					gateways[p.host] = append(gateways[p.host], gateway)
				}
			}
		}
	}
	return gateways
}

// ECMP is two hosts with several equal-cost routes between them. Packets are 1,500 bytes at most,
// and the routers keep Linux's limits on ICMP.
//
//	                       +- branch1 -+
//	alpha - gate - left ---+- branch2 -+--- right - beta
//	                       +- branchN -+
type ECMP struct {
	Alpha, Gate, Left, Right, Beta *Host
	Branches                       []*Host
}

// ECMP builds that with so many branches.
func (l *Lab) ECMP(branches int) *ECMP {
	l.Helper()
	e := &ECMP{
		Alpha: l.Host("alpha"), Gate: l.Router("gate"), Left: l.Router("left"), Right: l.Router("right"),
		Beta: l.Host("beta"),
	}
	l.Chain(e.Alpha, e.Gate, e.Left)
	l.Link(e.Right, e.Beta)
	for i := range branches {
		e.Branches = append(e.Branches, l.Router("branch"+strconv.Itoa(i+1)))
		l.Chain(e.Left, e.Branches[i], e.Right)
	}
	e.Alpha.DisableGSO()
	e.Beta.DisableGSO()
	l.Route()
	return e
}

// Branch returns a router by its number, from 1.
func (e *ECMP) Branch(number int) *Host { return e.Branches[number-1] }

// Reseed deals the flows to a router's equal routes anew. Before Linux 6.11 they stay as they were dealt.
func (h *Host) Reseed(seed int) {
	h.Sh(fmt.Sprintf("sysctl -qew net.ipv4.fib_multipath_hash_seed=%d", seed))
}
