//go:build lab

package lab

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"wireproof/internal/event"
)

// sshFleet is a laptop and hosts on one switch. Each host has an sshd, and the laptop knows the Nth as vmN.
type sshFleet struct {
	*SSH
	laptop *Host
	vms    []*Host
}

// newBareFleet makes hosts that have no wireproof.
func newBareFleet(l *Lab, count int) sshFleet {
	l.Token = ""
	f := sshFleet{laptop: l.Host("laptop"), vms: l.Hosts("host", count)}
	l.Switch(append(slices.Clone(f.vms), f.laptop)...)
	f.SSH = f.laptop.SSH()
	for i, vm := range f.vms {
		f.Serve(vm, fmt.Sprint("vm", i+1))
	}
	return f
}

// newFleet spares the time of the copy.
func newFleet(l *Lab, count int) sshFleet {
	f := newBareFleet(l, count)
	f.Install(f.vms...)
	return f
}

// newDamagedFleet has a bad path from vm1 to vm2.
func newDamagedFleet(l *Lab) sshFleet {
	f := newFleet(l, 2)
	damageLargePackets(f.vms[0], "postrouting", "ip daddr", f.vms[1].IP)
	return f
}

const fewMegabytes = "-n 4M -P 4"

// wantDumpsOnLaptop wants the first dumps that the events name to be there, and to show damage.
func (f sshFleet) wantDumpsOnLaptop(p *Process) {
	f.laptop.lab.Helper()
	dumped := Filter(Events[*event.Mismatch](p), func(m *event.Mismatch) bool { return m.Dump != nil })
	p.Want(len(dumped) > 0)
	for _, m := range dumped[:min(3, len(dumped))] {
		p.Want(strings.HasPrefix(p.Path(*m.Dump), p.Dir))
		f.laptop.Start("wireproof diff", p.Path(*m.Dump)).Exits(1)
	}
}

func receiverAddresses(s *event.Summary) []string {
	describe := func(p event.Pair) string { return p.Receiver.Name + " " + p.Receiver.Address }
	return slices.Compact(Sorted(s.Pairs, describe))
}

func TestSSHMeshCopiesItselfAndLeavesNothing(t *testing.T) {
	f := newBareFleet(New(t), 3)
	p := f.Wireproof("mesh vm1 vm2 root@vm3", fewMegabytes).Exits(0)
	p.Want(All(p.Summary().Pairs, func(pair event.Pair) bool { return pair.BytesVerified == 4<<20 }))
	Equal(p, receiverAddresses(p.Summary()), []string{"vm1 10.1.0.1:20165", "vm2 10.1.0.2:20165", "vm3 10.1.0.3:20165"})
	received, _ := f.laptop.Traffic()
	p.Want(received < 2<<20) // no test data came to the laptop
	f.WantNothingLeft()
}

func TestSSHBinaryRunsWhereTheTemporaryDirectoryIsNoexec(t *testing.T) {
	l := New(t)
	f := newBareFleet(l, 1)
	l.Must(f.vms[0].Do(func() error { return unix.Mount("tmpfs", f.Home(f.vms[0]), "tmpfs", unix.MS_NOEXEC, "") }))
	other := l.Dir() + "/other-build"
	l.Must(os.Link(Binary, other))
	f.Wireproof("send vm1 --ssh-binary", other, fewMegabytes).Exits(0)
	f.WantNothingLeft()
}

func TestSSHFindsDamageBetweenHosts(t *testing.T) {
	locate := func(f sshFleet, words string) {
		p := f.Wireproof("locate", words, "-t 3 -b 200M").Exits(1)
		p.Want(slices.ContainsFunc(First[*event.Locate](p).Flows, func(flow event.TestedFlow) bool {
			return flow.Mismatches > 0 && len(flow.Hops) == 1 && hop(flow.Route, 1) == f.vms[1].IP
		}))
	}
	capture := func(f sshFleet, command string) {
		p := f.Wireproof(command, "vm1 vm2 --capture", fewMegabytes).Exits(1)
		captures := First[*event.Mismatch](p).Captures
		p.Want(captures != nil)
		for _, name := range []string{captures.Sender, captures.Receiver} {
			p.Want(name != "", strings.HasPrefix(p.Path(name), p.Dir))
			p.Want(f.laptop.lab.Read(p.Path(name)) != "")
		}
	}
	Table(t, map[string]func(sshFleet){
		"mesh": func(f sshFleet) {
			p := f.Wireproof("mesh vm1 vm2", fewMegabytes).Exits(1)
			Equal(p, Pairs(p.Summary(), event.Corrupt), []string{"vm1>vm2"})
			f.wantDumpsOnLaptop(p)
			f.Wireproof("mesh vm1 vm2 -u -n 1M -b 50M").Exits(0)
		},
		"send": func(f sshFleet) {
			f.wantDumpsOnLaptop(f.Wireproof("send vm1 vm2", fewMegabytes).Exits(1))
			f.Wireproof("send vm1 vm2 -R", fewMegabytes).Exits(0)
		},
		"triage": func(f sshFleet) {
			p := f.Wireproof("triage vm1 vm2 -t 1 -b 200M --only reverse --budget 30").Exits(1)
			overlays := First[*event.Triage](p).Overlays
			p.Want(len(overlays) > 0 && overlays[0].Outcome == event.Clears)
			f.wantDumpsOnLaptop(p)
		},
		"locate":         func(f sshFleet) { locate(f, "vm1 vm2") },
		"locate -R":      func(f sshFleet) { locate(f, "vm2 vm1 -R") },
		"send --capture": func(f sshFleet) { capture(f, "send") },
		"mesh --capture": func(f sshFleet) { capture(f, "mesh") },
	}, func(l *Lab, run func(sshFleet)) {
		f := newDamagedFleet(l)
		run(f)
		f.WantNothingLeft()
	})
}

// beginDamaged returns once a long run has brought a dump to the laptop.
func (f sshFleet) beginDamaged(words ...string) *Process {
	f.laptop.lab.Helper()
	p := f.laptop.Wireproof(line(words), "--ssh-command", Quote(f.Command),
		"-t 60 -b 20M -l 16K --on-mismatch continue --stall-timeout 5")
	p.Dumped()
	Equal(p, f.Files(), nil)
	return p
}

func TestSSHKilledLeavesEvidenceHereAndNothingThere(t *testing.T) {
	l := New(t)
	f := newBareFleet(l, 3)
	f.Install(f.vms[:2]...)
	damageLargePackets(f.vms[0], "postrouting", "ip daddr", f.vms[1].IP)
	p := f.beginDamaged("mesh vm1 vm2 vm3")
	there, here := f.vms[2].PIDs("wireproof"), f.laptop.PIDs("")
	p.Want(len(there) > 0, len(here) > 1)
	token := regexp.MustCompile("[A-Z2-7]{26}")
	for _, pid := range slices.Concat(there, here) {
		p.Want(!token.MatchString(l.Read(fmt.Sprintf("/proc/%d/cmdline", pid))),
			!strings.Contains(l.Read(fmt.Sprintf("/proc/%d/environ", pid)), "WIREPROOF_TOKEN"))
	}
	l.Must(p.Process.Kill())
	p.Exits(-1)
	f.WantNothingLeft()
	f.wantDumpsOnLaptop(p)
}

func TestSSHInterruptDrainsTheRun(t *testing.T) {
	Each(t, []string{"send", "mesh"}, func(l *Lab, command string) {
		f := newDamagedFleet(l)
		p := f.beginDamaged(command, "vm1 vm2")
		p.Signal(syscall.SIGINT)
		Equal(p, p.Exits(1).Summary().Reasons, nil)
		f.WantNothingLeft()
	})
}

func TestSSHSilentLinkEndsTheNodesAndKeepsWhatCame(t *testing.T) {
	f := newDamagedFleet(New(t))
	p := f.beginDamaged("send vm1 vm2")
	f.laptop.Configure("address flush dev " + f.laptop.Device)
	s := p.Exits(1).Summary()
	p.Want(s.Mismatches > 0, Mentions(s.Reasons, "lost the ssh link to vm1"))
	f.wantDumpsOnLaptop(p)
	f.WantNothingLeft()
}

func TestSSHFailureIsToldInItsOwnWords(t *testing.T) {
	f := newFleet(New(t), 3)
	p := f.Wireproof("mesh vm1 vm2 ssh://vm3:2222", fewMegabytes).Exits(3)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 2, Incomplete: 4})
	p.Want(Mentions(Sorted(p.Summary().Pairs, func(pair event.Pair) string { return pair.Reason }),
		"ssh: connect to host "+f.vms[2].IP+" port 2222: Connection refused"))
	p = f.Wireproof("send nobody@vm1").Exits(3)
	p.Want(Mentions(p.Summary().Reasons, "Permission denied"))
}

func TestSSHNetworkChoosesAmongAddresses(t *testing.T) {
	l := New(t)
	f := newFleet(l, 2)
	second := l.Switch(f.vms...)
	for _, vm := range f.vms {
		vm.Configure("link add docker0 up type bridge", "address add 172.17.0.1/16 dev docker0")
	}
	p := f.Wireproof("mesh vm1 vm2", fewMegabytes).Exits(0)
	Equal(p, receiverAddresses(p.Summary()), []string{"vm1 10.1.0.1:20165", "vm2 10.1.0.2:20165"})
	p = f.Wireproof("mesh vm1 vm2 -p 5201 --network", second.Subnet, fewMegabytes).Exits(0)
	Equal(p, receiverAddresses(p.Summary()), []string{"vm1 10.2.0.1:5201", "vm2 10.2.0.2:5201"})
	f.Wireproof("send vm1 vm2 --network 203.0.113.0/24").Exits(2).
		Says("none of its addresses [10.1.0.2 10.2.0.2] is in --network")
}

// A cloud VM does not know its public address.
func TestSSHDialsAHostBehindNATByTheAddressThatSSHUsed(t *testing.T) {
	const public = "203.0.113.2"
	f := newFleet(New(t), 1)
	f.laptop.Configure("route add " + public + " via " + f.vms[0].IP)
	f.vms[0].Configure("address add 198.51.100.2/24 dev " + f.vms[0].Device)
	f.vms[0].NAT("prerouting", "ip daddr", public, "dnat to 198.51.100.2")
	p := f.Wireproof("send", public, fewMegabytes).Exits(0)
	Equal(p, p.Summary().Via, public+":20165")
}

func TestSSHPassesAJumpHost(t *testing.T) {
	l := New(t)
	l.Token = ""
	laptop, jump, vm1, vm2 := l.Host("laptop"), l.Host("jump"), l.Host("host1"), l.Host("host2")
	l.Link(laptop, jump)
	l.Switch(vm1, vm2, jump)
	ssh := laptop.SSH()
	ssh.Serve(jump, "jump")
	ssh.Serve(vm1, "vm1")
	ssh.Serve(vm2, "vm2")
	ssh.Install(vm1, vm2)
	ssh.Command += " -J jump"
	ssh.Wireproof("send vm1 vm2", fewMegabytes).Exits(0)
}

func TestSSHAsksAboutEachHostsKeyOnATerminal(t *testing.T) {
	l := New(t)
	f := newFleet(l, 2)
	known := l.Dir() + "/known_hosts"
	p := f.laptop.OnTerminal(map[string]string{"(yes/no": "yes"}, "wireproof mesh vm1 vm2", fewMegabytes,
		"--ssh-command", Quote(f.Command+" -o UserKnownHostsFile="+known)).Exits(0)
	Equal(p, strings.Count(l.Read(known), "\n"), 2)
}

func TestSSHAsAProxyCommand(t *testing.T) {
	l := New(t)
	f := newFleet(l, 1)
	l.Token = "a token for the lab"
	f.vms[0].Receive()
	through := func(arguments, flags string) *Process {
		return f.laptop.Wireproof("send vm1 -n 4M -P 2", flags, "--proxy-command", Quote(f.Command+" "+arguments))
	}
	through("%h wireproof connect localhost:%p", "--bidir").Exits(0)
	through("-W localhost:%p %h", "--bidir").Exits(0)
	through("%h wireproof connect localhost:9", "").Exits(2).Says("localhost:9 refused the connection")
	through("-tt %h wireproof connect localhost", "").Exits(2).Says("as a terminal does")
	through("%h 'echo Welcome; wireproof connect localhost'", "").Exits(2).
		Says(`prints a banner or other text before the receiver's answer: "Welcome\n"`)
}
