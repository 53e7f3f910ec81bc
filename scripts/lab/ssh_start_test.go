//go:build lab

package lab

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// sshHosts makes a laptop and hosts vm1, vm2... on one switch. None has an sshd yet.
func sshHosts(l *Lab, count int) (laptop *Host, vms []*Host, ssh *SSH) {
	laptop, vms = l.Host("laptop"), l.Hosts("vm", count)
	l.Switch(append([]*Host{laptop}, vms...)...)
	return laptop, vms, laptop.SSH()
}

func serveInstalled(ssh *SSH, hosts ...*Host) {
	for _, h := range hosts {
		ssh.Serve(h, h.Name)
		ssh.Install(h)
	}
}

func TestSSHTestsTheAddressesThatWereTyped(t *testing.T) {
	l := New(t)
	laptop, router, vms := l.Host("laptop"), l.Router("router"), l.Hosts("vm", 2)
	for _, h := range []*Host{vms[0], vms[1], laptop} {
		l.Link(h, router)
	}
	l.Route()
	management := l.Link(vms[0], vms[1])
	router.Damage(vms[1], 3, "iifname", router.Ports[0].Device)
	ssh := laptop.SSH()
	serveInstalled(ssh, vms...)

	p := ssh.Wireproof("mesh -n 1M", vms[0].IP, vms[1].IP).Exits(1)
	Equal(p, Pairs(p.Summary(), event.Corrupt), []string{vms[0].IP + ">" + vms[1].IP})
	p.Want(!strings.Contains(p.Output(), "--network chooses"))

	ssh.Wireproof("mesh -n 1M -4 vm1 vm2").Exits(0).
		Says("testing " + management.Subnet + ", and not 10.1.0.0/24, 10.2.0.0/24; --network chooses")
	p = ssh.Wireproof("mesh -n 1M vm1 vm2 --network", management.Subnet).Exits(0)
	p.Want(!strings.Contains(p.Output(), "--network chooses"))
}

// The jump host has OpenSSH's penalties, which lock out an address after about four failed logins.
func TestSSHFailsAtAJumpHostOnlyOnce(t *testing.T) {
	const passphrase, persist = "open sesame", "-o ControlMaster=auto -o ControlPersist=5"
	type sharing struct{ config, flags string }
	Table(t, map[string]sharing{
		"plain":                  {},
		"ControlPersist":         {config: "ControlMaster auto\nControlPersist 5"},
		"ControlPersist as flag": {flags: persist},
	}, func(l *Lab, c sharing) {
		laptop, vms, ssh := sshHosts(l, 7)
		serveInstalled(ssh, vms[:6]...)
		laptop.Sh("mkdir -p /var/empty") // that sshd's privilege separation directory
		ssh.Server = Repository + "/.tools/bin/sshd"
		jump := ssh.Serve(vms[6], "jump", "PerSourcePenalties yes")
		failures := func() int { return strings.Count(jump.Errors(), "authenticating user") }
		// The jump host takes another copy of the key, which has a passphrase.
		locked := l.Dir() + "/key"
		laptop.Sh("cp", ssh.Key, locked, "; cp", ssh.Key+".pub", locked+".pub; ssh-keygen -q -p -a 1 -f", locked,
			"-N", Quote(passphrase), "; sed -i /IdentityFile/d", ssh.Config)
		ssh.Configure("jump", "IdentityFile "+locked)
		ssh.Configure("vm*", "IdentityFile "+ssh.Key, "ProxyJump jump")
		ssh.Configure("*", "ControlPath "+l.Dir()+"/%n", c.config)
		ssh.Command += " " + c.flags
		const mesh = "mesh vm1 vm2 vm3 vm4 vm5 vm6 -n 64K -P 1 --rounds 1"

		laptop.OnTerminal(map[string]string{"passphrase": passphrase},
			"wireproof", mesh, "--ssh-command", Quote(ssh.Command)).Exits(0)
		jump.Want(failures() == 1)

		// With no terminal nothing can ask, and the other hosts are spared.
		if c.config == "" {
			ssh.Wireproof(mesh).Exits(3).Says("it was not tried")
			jump.Want(failures() <= 3)
		}
	})
}

func TestSSHGoesOnPastHostsThatAreDown(t *testing.T) {
	_, vms, ssh := sshHosts(New(t), 3)
	serveInstalled(ssh, vms...)
	ssh.Configure("down*", "HostName "+vms[2].IP, "Port 9")
	ssh.Configure("down* vm1 vm2", "ProxyJump vm3")
	p := ssh.Wireproof("mesh -n 64K down1 down2 down3 vm1 vm2").Exits(3).Says("open failed")
	Equal(p, Pairs(p.Summary(), event.Intact), []string{"vm1>vm2", "vm2>vm1"})
	p.Want(!strings.Contains(p.Output(), "not tried"))
}

// The configuration would break any login to which wireproof did not add its options.
func TestSSHWorksInAWrapper(t *testing.T) {
	Each(t, []string{"nice", "LC_ALL=C timeout 600"}, func(l *Lab, wrapper string) {
		_, vms, ssh := sshHosts(l, 1)
		serveInstalled(ssh, vms...)
		ssh.Configure("*", "RequestTTY force", "RemoteCommand tmux")
		ssh.Command = wrapper + " " + ssh.Command
		ssh.Wireproof("send vm1 -n 64K").Exits(0)
	})
}

func TestSSHCopiesPastAFullDirectory(t *testing.T) {
	_, vms, ssh := sshHosts(New(t), 1)
	ssh.Serve(vms[0], "vm1")
	vms[0].Sh("mount -t tmpfs -o size=1m tmpfs", ssh.Home(vms[0]))
	ssh.Wireproof("send vm1 -n 64K").Exits(0)
	ssh.WantNothingLeft()
}

func TestSSHShowsAForcedCommandsWords(t *testing.T) {
	const words = "Please log in as the user admin."
	Each(t, []string{"0", "142"}, func(l *Lab, status string) {
		_, vms, ssh := sshHosts(l, 1)
		ssh.Serve(vms[0], "vm1", fmt.Sprintf("ForceCommand echo %s; exit %s", words, status))
		ssh.Wireproof("send vm1").Exits(2, 3).Says(words)
	})
}

// At this rate a piece of the copy takes longer than --stall-timeout, and must not pass for a dead link.
func TestSSHTellsADeadLinkFromASlowCopy(t *testing.T) {
	l := New(t)
	laptop, vms, ssh := sshHosts(l, 1)
	ssh.Serve(vms[0], "vm1")
	laptop.Limit("1mbit", "100ms")
	p := ssh.Wireproof("send vm1 --stall-timeout 6")
	l.Await("a piece of the copy", func() bool {
		received, _ := vms[0].Traffic()
		return received > 1200<<10 || !p.Running()
	})
	p.Want(p.Running())
	vms[0].Filter("input", "drop")
	cut := time.Now()
	p.Exits(3).Says("no progress in 6s")
	// The bound only tells this from a time-out of minutes.
	p.Want(time.Since(cut) < time.Minute)
}

// No receiver outlives a command, so each printed line must start its own.
func TestSSHPrintsLinesThatRunHere(t *testing.T) {
	l := New(t)
	laptop, vms, ssh := sshHosts(l, 3)
	serveInstalled(ssh, vms...)
	ssh.Command = "nice " + ssh.Command
	// Only vm1 and vm2 share this network, which is sound. Alone, they could be tested on it.
	l.Link(vms[0], vms[1])
	vms[0].Damage(vms[1], 3)
	again := func(printed string) *Process { return laptop.StartAsUser(printed, "--json").Exits(1) }

	mesh := ssh.Wireproof("mesh -n 1M -P 2 --nodes - <", l.File("nodes", "vm1\nvm2\nvm3\n")).Exits(1)
	Equal(mesh, Pairs(again(mesh.Summary().Command).Summary(), event.Corrupt), []string{"vm1>vm2"})
	pair := again(mesh.Dumped().Command)
	Equal(pair, Pairs(pair.Summary(), event.Corrupt), []string{"vm1>vm2"})
	again(pair.Summary().Command)

	flags := "vm1 vm2 -t 1 -b 50M --network 10.1.0.0/24"
	again(ssh.Wireproof("locate", flags).Exits(1).Summary().Command)
	triage := ssh.Wireproof("triage", flags, "--only reverse --budget 20").Exits(1)
	found := First[*event.Triage](triage)
	again(found.Reproduce)
	for _, vm := range vms[:2] {
		l.Must(os.Symlink(laptop.Sh("command -v ethtool"), ssh.Home(vm)+".bin/ethtool"))
	}
	for _, note := range found.Notes {
		if _, printed, has := strings.Cut(note, "\n"); has {
			laptop.Sh(printed)
		}
	}
	triage.Want(strings.Contains(vms[0].Sh("ethtool -k", vms[0].Device), "tcp-segmentation-offload: off"))
}
