//go:build lab

package lab

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// hop is the address that answered at a distance, counted from 1, or "".
func hop(route event.Route, distance int) string {
	if distance > len(route.Hops) || route.Hops[distance-1] == nil {
		return ""
	}
	return *route.Hops[distance-1]
}

func shareAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(text string) bool { return slices.Contains(b, text) })
}

// namesRouters reports whether each router is a suspect, and nothing off their links is.
func namesRouters(found *event.Locate, routers ...*Host) bool {
	return All(routers, func(router *Host) bool { return shareAny(found.SuspectHops, router.Addresses()) }) &&
		namesNothingOffTheLinks(found, routers...)
}

func namesNothingOffTheLinks(found *event.Locate, routers ...*Host) bool {
	return All(found.SuspectHops, func(address string) bool { return slices.Contains(onLinksOf(routers...), address) })
}

// unprivilegedECMP has a receiver at beta, and root at neither end.
func unprivilegedECMP(l *Lab, branches int) *ECMP {
	e := l.ECMP(branches)
	e.Alpha.Unprivileged, e.Beta.Unprivileged = true, true
	e.Beta.Receive("--max-dump-bytes 1M")
	return e
}

// locateDamage runs locate at alpha, and wants damage.
func locateDamage(e *ECMP, words ...string) (*Process, *event.Locate) {
	e.Alpha.lab.Helper()
	p := e.Alpha.Wireproof("locate", line(words), "--max-dumps 1").Exits(1)
	found, s := First[*event.Locate](p), p.Summary()
	e.Alpha.lab.Logf("%d mismatches in %.1f s, spread %s: %s", s.Mismatches, s.Seconds, found.Spread, found.Conclusion)
	return p, found
}

// silence stops a router's time-exceeded messages.
func silence(router *Host) {
	router.Filter("output", "icmp type time-exceeded drop")
	router.Filter("output", "icmpv6 type time-exceeded drop")
}

// modestRate keeps a case that runs for seconds from taking a whole processor.
const modestRate = "-b 200M"

func TestLocateNamesNobodyOnACleanPath(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	p := e.Alpha.Wireproof("locate", e.Beta.IP, "-n 16M").Exits(0)
	found := First[*event.Locate](p)
	p.Want(len(found.SuspectHops) == 0, found.Spread == event.SpreadNone)
}

func TestLocateOneBadRouterAtOnePacketInAThousand(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(2).Damage(e.Beta, 1000)
	p, found := locateDamage(e, e.Beta.IP, "-t 3m")
	traced := Filter(found.Flows, func(f event.TestedFlow) bool { return hop(f.Route, 3) != "" })
	p.Want(namesRouters(found, e.Branch(2)), All(traced, func(f event.TestedFlow) bool {
		return f.State == event.FlowUndamaged || (f.Mismatches > 0) == (hop(f.Route, 3) == e.Branch(2).IP)
	}))
}

func TestLocateTheWayBackOverIPv6(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(3).Damage(e.Alpha, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-R -t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(3)))
}

func TestLocateTwoBadRouters(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(1).Damage(e.Beta, 100)
	e.Branch(4).Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(1), e.Branch(4)))
}

func TestLocateARouterThatAllRoutesShare(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Left.Damage(e.Beta, 2)
	p, found := locateDamage(e, e.Beta.Target6(), modestRate)
	Equal(p, found.SuspectHops, []string{e.Left.IP6})
	p.Want(found.Spread == event.SpreadAll)
	p.Want(strings.Contains(found.Conclusion, "intact at hop 2, damaged from hop 3 on"))
}

func TestLocateASharedRouterThatSparesTheProbes(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Left.Damage(e.Beta, 2, "meta l4proto tcp tcp flags & syn == 0")
	p, found := locateDamage(e, e.Beta.Target6(), "-t 5", modestRate)
	p.Want(len(found.SuspectHops) == 0, found.Spread == event.SpreadAll, found.Places == nil)
}

func TestLocateASilentBadRouter(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	silence(e.Branch(2))
	e.Branch(2).Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(len(found.SuspectHops) == 0, len(found.Places) > 0 && len(found.Places[0].Hops) > 0)
	Equal(p, found.Places[0].Hops[0], event.PlaceHop{Hop: 3})
}

func TestLocateBehindASilentRouter(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	silence(e.Left)
	e.Branch(2).Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(2)))
}

func TestLocateTheSendingHost(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Alpha.Damage(e.Beta, 2)
	p, found := locateDamage(e, e.Beta.Target6(), modestRate)
	p.Want(len(found.SuspectHops) == 0, strings.Contains(found.Conclusion, "the sender's NIC"))
}

func TestLocateTheReceivingHost(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Beta.Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.Target6(), modestRate)
	p.Want(len(found.SuspectHops) == 0, found.Spread == event.SpreadAll, found.Places == nil)
}

func TestLocateASharedRouterThatSparesOneRoutesSmallerPackets(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(1).Filter("forward", "tcp flags & syn == syn tcp option maxseg size set 900")
	e.Right.Damage(e.Beta, 50)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 10", modestRate)
	Equal(p, found.SuspectHops, nil)
	p.Want(found.Spread != event.SpreadConnections)
}

func TestLocateNamesNobodyWherePortsDoNotChooseTheRoute(t *testing.T) {
	Table(t, map[string]func(*Lab, *ECMP) string{
		"NAT":   func(_ *Lab, e *ECMP) string { e.Gate.Ports[1].Masquerade(); return e.Beta.IP },
		"VXLAN": func(l *Lab, e *ECMP) string { return l.Overlay(e.Alpha, e.Beta).Of(e.Beta).IP },
	}, func(l *Lab, hide func(*Lab, *ECMP) string) {
		e := unprivilegedECMP(l, 4)
		e.Branch(2).Damage(e.Beta, 50)
		p, found := locateDamage(e, hide(l, e), "-t 1m", modestRate)
		p.Want(len(found.SuspectHops) == 0, found.Spread == event.SpreadConnections)
	})
}

func TestLocateDatagramsOnTheWayBack(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(3).Damage(e.Alpha, 50)
	p, found := locateDamage(e, e.Beta.Target6(), "-u -R -t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(3)), found.Protocol == "udp")
}

func TestLocateDamageThatTCPDiscards(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Alpha.VerifyChecksums()
	e.Beta.VerifyChecksums()
	e.Branch(4).Damage(e.Beta, 50)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(4)))
}

func TestLocateDamageThatAFirewallHidesFromTCP(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Alpha.VerifyChecksums()
	e.Beta.VerifyChecksums()
	e.Beta.Firewall("tcp dport 20165", "udp dport 20165")
	e.Branch(4).Damage(e.Beta, 50)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(4)), found.Protocol == "udp")
}

func TestLocateWithRootDiscardedDamageThatSparesUDP(t *testing.T) {
	e := New(t).ECMP(4)
	e.Alpha.VerifyChecksums()
	e.Beta.VerifyChecksums()
	e.Beta.Receive("--max-dump-bytes 1M")
	e.Branch(1).Damage(e.Beta, 50, "meta l4proto tcp")
	p, found := locateDamage(e, e.Beta.Target6(), "-t 2m", modestRate)
	p.Want(namesRouters(found, e.Branch(1)), found.Protocol == "tcp")
}

func TestLocateRouteOfADamagedFlowIsInSendsReport(t *testing.T) {
	l := New(t)
	e := unprivilegedECMP(l, 4)
	bad := e.Branch(2)
	bad.Damage(e.Beta, 100)
	p := e.Alpha.Wireproof("send", e.Beta.IP, "-P 48 -t 1m --max-dumps 1 --report report.html").Exits(1)
	p.Want(All(p.Summary().Routes, func(f event.TracedFlow) bool { return hop(f.Route, 3) == bad.IP }))
	page := l.Read(p.Path("report.html"))
	p.Want(regexp.MustCompile(`id="ticket".*`+regexp.QuoteMeta(bad.IP)).MatchString(page),
		strings.Contains(page, "<pre>wireproof locate "+e.Beta.IP+":20165"))
}

func TestLocateABadRouterBetweenTwoRacksOfAMesh(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	var nodes []string
	for _, rack := range []*Host{e.Alpha, e.Beta} {
		for port := 20171; port <= 20173; port++ {
			rack.Receive(fmt.Sprintf("-p %d --name %s:%[1]d --label rack=%[2]s", port, rack.Name))
			nodes = append(nodes, fmt.Sprintf("%s:%d", rack.IP, port))
		}
		e.Left.Damage(rack, 20)
	}
	p := e.Alpha.Wireproof("mesh", line(nodes), "-n 4M -P 4 --max-dumps 1").Exits(1)
	s := onlySuspect(p)
	p.Want(s.Shared != nil)
	// Every hop between two racks has the same flows, so the place is all that lies between them.
	p.Want(shareAny(s.Hops, e.Left.Addresses()))
	p.Want(s.Label != nil && s.Label.Scope == event.ScopeBetween, s.Corrupt == 18)
	p.host.Start("wireproof report --format html", p.Log).Exits(1).Says("Please inspect")
}

func TestLocateTheWayBackWhereRoutersHashOnlyTheFlowLabel(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Right.Sysctl("net.ipv6.fib_multipath_hash_policy=0")
	e.Branch(3).Damage(e.Alpha, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-R -t 1m", modestRate)
	p.Want(namesRouters(found, e.Branch(3)))
}

func TestLocateASharedRouterAtOnePacketInThree(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Gate.Damage(e.Beta, 3)
	p, found := locateDamage(e, e.Beta.IP, "-t 1m", modestRate)
	p.Want(namesRouters(found, e.Gate))
}

func TestLocateByCaptures(t *testing.T) {
	e := New(t).ECMP(2)
	e.Beta.Receive("--max-dump-bytes 16M")
	e.Beta.Damage(e.Beta, 200)
	p := e.Alpha.Wireproof("locate", e.Beta.IP, "--capture -t 1m", modestRate).Exits(1)
	found := First[*event.Locate](p)
	p.Want(len(found.SuspectHops) == 0, strings.Contains(found.Conclusion, "in the receiving host"))
}

func TestLocateOneMemberOfABundle(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(2).Damage(e.Beta, 100, "meta l4proto tcp jhash tcp sport mod 2 seed 7 == 0")
	p, found := locateDamage(e, e.Beta.Target6(), "-t 2m", modestRate)
	p.Want(namesRouters(found, e.Branch(2)))
}

// The receiver damages only flows that come fast, and those all take the same healthy branch.
func TestLocateDoesNotBlameTheFasterRoute(t *testing.T) {
	e := unprivilegedECMP(New(t), 2)
	e.Branch(1).Ports[1].Limit("4mbit", "50ms")
	e.Beta.Damage(e.Beta, 10, "limit rate over 1 mbytes/second burst 64 kbytes")
	p, found := locateDamage(e, e.Beta.Target6(), "-t 10", modestRate)
	Equal(p, found.SuspectHops, nil)
}

func TestLocateASwitchWithAnAddressForEachSpine(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Right.Damage(e.Beta, 100)
	for _, target := range []string{e.Beta.IP, e.Beta.Target6()} {
		p, found := locateDamage(e, target, "-t 10", modestRate)
		p.Want(len(found.SuspectHops) == 0, len(found.Places) <= 1)
	}
}

// The bad router leaves the TTL as it was, so no trace shows it. Its neighbours only bound the place.
func TestLocateAHiddenRouter(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	for _, branch := range e.Branches {
		branch.Filter("prerouting", "ip6 hoplimit set ip6 hoplimit map { 1 : 2, 2 : 3, 3 : 4, 4 : 5 }")
	}
	e.Branch(2).Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.Target6(), "-t 1m", modestRate)
	p.Want(len(found.Places) == 1, namesNothingOffTheLinks(found, e.Branch(2)))
	p.Want(strings.Contains(found.Conclusion, "that traces do not show"))
}

func TestLocateOneOfTwoRoutersThatShareAnAddress(t *testing.T) {
	const shared = "10.99.0.1"
	e := unprivilegedECMP(New(t), 4)
	for _, branch := range e.Branches[:2] {
		branch.Filter("output", "icmp type time-exceeded ip saddr set", shared)
	}
	e.Branch(2).Damage(e.Beta, 100)
	p, found := locateDamage(e, e.Beta.IP, "-t 1m", modestRate)
	p.Want(len(found.Places) == 1, strings.Contains(found.Conclusion, shared))
	p.Want(!shareAny(found.SuspectHops, onLinksOf(e.Branch(1), e.Branch(3), e.Branch(4))))
}

func TestLocateAFaultThatStops(t *testing.T) {
	e := unprivilegedECMP(New(t), 4)
	e.Branch(2).Damage(e.Beta, 100, "quota until 2 mbytes")
	p, found := locateDamage(e, e.Beta.Target6(), "-t 20", modestRate)
	p.Want(namesRouters(found, e.Branch(2)))
}
