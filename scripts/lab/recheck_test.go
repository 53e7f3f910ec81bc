//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func wantOutcome(p *Process, code int, outcome event.RecheckOutcome) *event.Recheck {
	p.host.lab.Helper()
	answer := First[*event.Recheck](p.Exits(code))
	p.host.lab.Logf("%.1f s: %s", p.Summary().Seconds, answer.Conclusion)
	Equal(p, answer.Outcome, outcome)
	return answer
}

// foundBadBranch has a steady fault in one of four routers, and a search that named it.
func foundBadBranch(l *Lab) (e *ECMP, recheck func() *Process) {
	e = unprivilegedECMP(l, 4)
	for _, router := range slices.Concat(e.Branches, []*Host{e.Gate, e.Left, e.Right}) {
		router.Sysctl("net.ipv4.icmp_ratemask=0")
	}
	e.Branch(2).Damage(e.Beta, 50)
	p, found := locateDamage(e, e.Beta.IP, "-t 20s", modestRate)
	p.Want(namesRouters(found, e.Branch(2)))
	log := l.File("old.jsonl", p.Output())
	return e, func() *Process { return e.Alpha.Wireproof("recheck", log, "-t 4m -b 50M --max-dumps 1") }
}

// drain takes a branch out of the way from alpha to beta.
func drain(e *ECMP, number int) {
	var nexthops []string
	for _, branch := range slices.Delete(slices.Clone(e.Branches), number-1, number) {
		nexthops = append(nexthops, "nexthop via "+branch.IP)
	}
	e.Left.Configure("route replace " + e.Beta.IP + "/32 " + line(nexthops))
}

func TestRecheckOfARouter(t *testing.T) {
	crosses := func(addresses []string, e *ECMP) bool { return shareAny(addresses, e.Branch(2).Addresses()) }
	Table(t, map[string]func(*Lab){
		"unfixed, then mended": func(l *Lab) {
			e, recheck := foundBadBranch(l)
			wantOutcome(recheck(), 1, event.NotFixed)
			e.Branch(2).Mend()
			p := recheck()
			answer := wantOutcome(p, 0, event.Fixed)
			p.Want(answer.Expected >= 30, crosses(answer.Crossed, e), len(p.Summary().Routes) > 0)
		},
		"only drained": func(l *Lab) {
			e, recheck := foundBadBranch(l)
			drain(e, 2)
			p := recheck()
			answer := wantOutcome(p, 0, event.Rerouted)
			p.Want(crosses(answer.Avoided, e), len(answer.Crossed) == 0)
		},
		"unfixed, where the old ports now go another way": func(l *Lab) {
			e, recheck := foundBadBranch(l)
			drain(e, 1)
			e.Left.Reseed(7)
			wantOutcome(recheck(), 1, event.NotFixed)
		},
		"mended, but silent now": func(l *Lab) {
			e, recheck := foundBadBranch(l)
			e.Branch(2).Mend()
			silence(e.Branch(2))
			p := recheck()
			p.Want(strings.Contains(wantOutcome(p, 3, event.NotShown).Conclusion, "tracing did not show"))
		},
	}, func(l *Lab, run func(*Lab)) { run(l) })
}

func TestRecheckOverSSH(t *testing.T) {
	l := New(t)
	l.Token = ""
	hosts, laptop := l.Hosts("db", 3), l.Host("laptop")
	l.Switch(append([]*Host{laptop}, hosts...)...)
	ssh := laptop.SSH()
	for _, h := range hosts {
		h.DisableGSO()
		ssh.Serve(h, h.Name)
	}
	ssh.Install(hosts...)
	damageTestData(hosts[1], 100)
	log := l.File("old.jsonl", ssh.Wireproof("mesh db1 db2 db3 -P 4 -n 8M --on-mismatch continue").Exits(1).Output())
	laptop.Wireproof("recheck", log).Exits(2).Says("--ssh-command")
	recheck := func() *Process {
		return laptop.Wireproof("recheck", log, "-t 3m", modestRate, "--ssh-command", Quote(ssh.Command))
	}
	wantOutcome(recheck(), 1, event.NotFixed)
	hosts[1].Mend()
	wantOutcome(recheck(), 0, event.Fixed)
	ssh.WantNothingLeft()
}

// The old logs have every flow damaged, so that a fix takes little to show.
func TestRecheckOfOtherTraffic(t *testing.T) {
	TimedTable(t, map[string]string{
		"damage that TCP discards": "send ADDRESS -t 2 -P 4 -b 50M --on-mismatch continue",
		"datagrams":                "send ADDRESS -u -t 1 -P 4 -b 50M --on-mismatch continue",
	}, func(l *Lab, command string) {
		alpha, beta, wire := wired(l, Faults{Damage: Bit})
		runAs("nobody", alpha, beta)
		beta.Receive()
		found := alpha.Wireproof(strings.ReplaceAll(command, "ADDRESS", beta.IP)).Exits(1)
		found.Want(found.Summary().Discarded > 0)
		log := l.File("old.jsonl", found.Output())
		wantOutcome(alpha.Wireproof("recheck", log, "-t 2m"), 1, event.NotFixed)
		wire.Set(Faults{})
		wantOutcome(alpha.Wireproof("recheck", log, "-t 2m"), 0, event.Fixed)
	})
}

func TestRecheckOfAFaultThatCameAndWent(t *testing.T) {
	e := unprivilegedECMP(New(t), 1)
	e.Branch(1).Damage(e.Beta, 50)
	found := e.Alpha.Wireproof("send", e.Beta.IP, "-t 8 -P 4 -b 20M --on-mismatch continue --max-dumps 1")
	First[*event.Mismatch](found)
	e.Branch(1).Mend()
	log := e.Alpha.lab.File("old.jsonl", found.Exits(1).Output())
	p := e.Alpha.Wireproof("recheck", log, "-t 10")
	answer := wantOutcome(p, 3, event.NotShown)
	p.Want(answer.CameAndWent, answer.NeededSeconds > 60)
}

func TestRecheckOfASpineInACluster(t *testing.T) {
	l := New(t)
	c := newClos(l, 2, 2, 3)
	for _, router := range slices.Concat(c.spines, c.switches) {
		router.Sysctl("net.ipv4.icmp_ratemask=0")
	}
	var nodes []string
	for _, h := range c.hosts {
		h.Receive()
		nodes = append(nodes, h.IP)
	}
	damageTestData(c.spines[1], 50)
	found := c.laptop.Wireproof("locate", line(nodes), "-t 15 --max-dumps 4", modestRate).Exits(1)
	log := l.File("old.jsonl", found.Output())
	wantOutcome(c.laptop.Wireproof("recheck", log, "-t 3m", modestRate), 1, event.NotFixed)
	c.spines[1].Mend()
	p := c.laptop.Wireproof("recheck", log, "-t 3m", modestRate)
	p.Want(shareAny(wantOutcome(p, 0, event.Fixed).Crossed, c.spines[1].Addresses()))
}
