//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// SSH is a user's key and configuration, and the hosts that admit that user as root.
type SSH struct {
	// Command is ssh with that configuration, for --ssh-command.
	Command string
	// Config and Key are the user's files.
	Config, Key string
	// Server is the sshd that Serve starts.
	Server string

	client *Host
	dir    string
	homes  map[*Host]string
}

// SSH makes the keys for a user of this host.
func (h *Host) SSH() *SSH {
	l := h.lab
	l.Helper()
	dir := l.Dir()
	s := &SSH{Config: dir + "/config", Key: dir + "/user_key", client: h, dir: dir, homes: map[*Host]string{}}
	s.Command = "ssh -F " + s.Config
	s.Server = h.Sh("cd", dir, "; mkdir -p /run/sshd;",
		"for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done;",
		`echo "* $(cat host_key.pub)" >known_hosts; command -v sshd`)
	s.Configure("*", "User root", "IdentityFile "+s.Key, "IdentitiesOnly yes", "IdentityAgent none",
		"UserKnownHostsFile "+dir+"/known_hosts", "GlobalKnownHostsFile /dev/null")
	return s
}

// Configure gives the hosts that match a pattern options of ssh_config, which win over earlier ones.
func (s *SSH) Configure(pattern string, options ...string) {
	earlier, _ := os.ReadFile(s.Config)
	config := fmt.Sprintf("Host %s\n\t%s\n%s", pattern, strings.Join(options, "\n\t"), earlier)
	s.client.lab.Must(os.WriteFile(s.Config, []byte(config), 0o600))
}

// Serve starts an sshd on a host that has no wireproof, which the user knows by an alias.
// The options, of sshd_config, win over the lab's.
func (s *SSH) Serve(h *Host, alias string, options ...string) *Process {
	l := h.lab
	l.Helper()
	home := l.Dir()
	s.homes[h] = home
	s.Configure(alias, "HostName "+h.IP)
	return h.Serve(22, s.Server, "-D -e -f", l.File("sshd_config", strings.Join(options, "\n")+fmt.Sprintf(`
		HostKey %[1]s/host_key
		AuthorizedKeysFile %[1]s/user_key.pub
		AllowUsers root
		PidFile none
		StrictModes no
		UsePAM no
		PasswordAuthentication no
		KbdInteractiveAuthentication no
		PermitUserRC no
		SetEnv HOME=%[2]s TMPDIR=%[2]s PATH=%[2]s.bin:/usr/bin:/bin
		`, s.dir, home)))
}

// Home is the HOME and TMPDIR of a login to a host.
func (s *SSH) Home(h *Host) string { return s.homes[h] }

// Install puts wireproof on the hosts' PATH, which spares the time of a copy.
func (s *SSH) Install(hosts ...*Host) {
	for _, h := range hosts {
		bin := s.Home(h) + ".bin"
		h.lab.Must(errors.Join(os.Mkdir(bin, 0o755), os.Link(Binary, filepath.Join(bin, "wireproof"))))
	}
}

// Wireproof starts a command of wireproof's at the user's host, with --ssh.
func (s *SSH) Wireproof(words ...string) *Process {
	s.client.lab.Helper()
	return s.client.Wireproof(line(words), "--ssh --ssh-command", Quote(s.Command))
}

// Files lists what logins have left in their homes.
func (s *SSH) Files() (files []string) {
	for h, home := range s.homes {
		files = append(files, strings.Fields(h.Sh("find", home, "-mindepth 1"))...)
	}
	return files
}

// WantNothingLeft gives the hosts 15 s to have no wireproof running, and no file of one.
func (s *SSH) WantNothingLeft() {
	s.client.lab.Helper()
	var left []string
	if !poll(15*time.Second, func() bool {
		left = s.Files()
		for h := range s.homes {
			if len(h.PIDs("wireproof")) > 0 {
				left = append(left, "a process on "+h.Name)
			}
		}
		return len(left) == 0
	}) {
		s.client.lab.Fatalf("left behind: %q", left)
	}
}

// OnTerminal runs a program as root on a terminal, to its end, and types the reply to each prompt that appears.
// The process's Output is what the terminal showed.
func (h *Host) OnTerminal(replies map[string]string, words ...string) *Process {
	l := h.lab
	l.Helper()
	keyboard, terminal := l.openTerminal()
	defer keyboard.Close() //nolint:errcheck // it holds nothing to flush
	p := h.command("exec " + line(words))
	p.Stdin, p.Stdout, p.Stderr, p.SysProcAttr.Setctty = terminal, terminal, terminal, true
	p.start()
	l.Must(errors.Join(terminal.Close(), keyboard.SetReadDeadline(time.Now().Add(l.Timeout))))
	screen, answered := "", 0
	for buffer := make([]byte, 4096); ; {
		n, err := keyboard.Read(buffer)
		if screen += string(buffer[:n]); err != nil {
			break
		}
		for prompt, reply := range replies {
			if strings.Contains(screen[answered:], prompt) {
				answered = len(screen)
				_, _ = keyboard.WriteString(reply + "\n")
			}
		}
	}
	l.Must(os.WriteFile(p.Log, []byte(screen), 0o644))
	return p
}

func (l *Lab) openTerminal() (keyboard, terminal *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	l.Must(err)
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	l.Must(errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)))
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	l.Must(err)
	return os.NewFile(uintptr(fd), "keyboard"), terminal
}
