//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// clos is racks of hosts, db1 and up, whose switches each have a link to every spine.
type clos struct {
	hosts, switches, spines []*Host
	laptop                  *Host
}

func newClos(l *Lab, racks, size, spines int) clos {
	c := clos{hosts: l.Hosts("db", racks*size), laptop: l.Host("laptop")}
	for i := range spines {
		c.spines = append(c.spines, l.Router(fmt.Sprint("spine", i+1)))
	}
	for i := range racks {
		top := l.Router(fmt.Sprint("rack", i+1))
		members := append([]*Host{top}, c.hosts[i*size:][:size]...)
		if i == 0 {
			members = append(members, c.laptop)
		}
		l.Switch(members...)
		for _, spine := range c.spines {
			l.Link(top, spine)
		}
		c.switches = append(c.switches, top)
	}
	for _, h := range c.hosts {
		h.DisableGSO()
	}
	l.Route()
	return c
}

// damageTestData spares ssh, whose packets cross the same routers.
func damageTestData(h *Host, oneIn int, match ...string) {
	h.Filter("postrouting", line(match), "meta l4proto { tcp, udp } th dport 20165 meta length > 1000",
		OneIn(oneIn), Overwrite)
}

func (c clos) locateOverSSH(l *Lab, flags string) *Process {
	l.Token = ""
	ssh := c.laptop.SSH()
	var names []string
	for _, h := range c.hosts {
		ssh.Serve(h, h.Name)
		names = append(names, h.Name)
	}
	ssh.Install(c.hosts...)
	return ssh.Wireproof("locate", line(names), flags, "--max-dumps 1")
}

func asJSON(suspects []event.Suspect) string {
	text, _ := json.Marshal(suspects)
	return string(text)
}

func onlySuspect(p *Process) event.Suspect {
	s := p.Summary()
	suspects := Filter(s.Suspects, func(s event.Suspect) bool { return !s.Explained })
	p.host.lab.Logf("%d mismatches in %.1f s: %s %q", s.Mismatches, s.Seconds, asJSON(suspects), s.Notes)
	p.Want(len(suspects) == 1)
	return suspects[0]
}

func onLinksOf(routers ...*Host) (addresses []string) {
	for _, router := range routers {
		for _, port := range router.Ports {
			addresses = append(addresses, port.network.Addresses()...)
		}
	}
	return addresses
}

func wantHop(p *Process, router *Host) { p.Want(isHopOf(onlySuspect(p), router)) }

func TestLocateInACluster(t *testing.T) {
	const flags = "-t 2m " + modestRate
	Table(t, map[string]func(*Lab){
		"a spine": func(l *Lab) {
			c := newClos(l, 2, 3, 4)
			damageTestData(c.spines[1], 500)
			p := c.locateOverSSH(l, flags+" --report ticket.html").Exits(1)
			wantHop(p, c.spines[1])
			p.Want(len(p.Summary().Flows) > 0, len(p.Summary().Routes) > 0)
			title := regexp.MustCompile("<title>.*</title>").FindString(l.Read(p.Path("ticket.html")))
			p.Want(strings.Contains(title, onlySuspect(p).Hops[0]))
		},
		"a rack's uplinks": func(l *Lab) {
			c := newClos(l, 3, 2, 2)
			damageTestData(c.switches[1], 500, "ip saddr", c.hosts[2].network.Subnet)
			wantHop(c.locateOverSSH(l, flags).Exits(1), c.switches[1])
		},
		"a sender": func(l *Lab) {
			c := newClos(l, 2, 3, 2)
			damageTestData(c.hosts[4], 500)
			p := c.locateOverSSH(l, flags).Exits(1)
			s := onlySuspect(p)
			p.Want(s.Kind == event.SuspectSender && s.Sender.Name == "db5")
		},
		"nothing": func(l *Lab) {
			p := newClos(l, 2, 2, 2).locateOverSSH(l, "-n 32M").Exits(0)
			s := p.Summary()
			p.Want(len(s.Suspects) == 0, len(s.Pairs) == 12, s.BytesSent <= 32<<20, Mentions(s.Notes, "routes"))
		},
	}, func(l *Lab, run func(*Lab)) { run(l) })
}

// The lab's logins are root's already, so a script stands in for sudo. Like sudo, it clears the environment.
func TestSudoRunsTheNodes(t *testing.T) {
	l := New(t)
	f := newDamagedFleet(l)
	sudo := func(script string) {
		for _, vm := range f.vms {
			l.Must(os.WriteFile(f.Home(vm)+".bin/sudo", []byte("#!/bin/sh\n"+script+"\n"), 0o755))
		}
	}
	sudo(`[ "$1" = -n ] && shift && exec env -i "$@"`)
	p := f.Wireproof("locate vm1 vm2 --sudo -n 4M").Exits(1)
	p.Want(p.Dumped().Captures != nil, strings.Contains(p.Summary().Command, "--sudo"))
	sudo("echo sudo: a password is required >&2; exit 1")
	f.Wireproof("send vm1 --sudo").Exits(2).Says("a password is required")
}
