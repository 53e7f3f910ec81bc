package fleet

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/lazy"
	"wireproof/internal/link/transport"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
)

// destination is a host as ssh takes it: an alias, [USER@]HOST or ssh://[USER@]HOST[:PORT].
type destination string

func (d destination) String() string { return string(d) }

// plainDestination has nothing that a shell acts on, since ssh's own ProxyCommand may hand it to one.
var plainDestination = lazy.Regexp(`^[\pL\pN_\[:][\pL\pN_.@:%+=/\[\]-]*$`)

// CheckDestination says why text is not one that ssh can be given.
func CheckDestination(text string) error {
	_, _, lacksPort := net.SplitHostPort(withoutUser(text))
	switch {
	case !plainDestination().MatchString(text) || len(text) > 253:
		return fmt.Errorf("%.80q is not an ssh destination, such as HOST or USER@HOST", text)
	case lacksPort == nil && !strings.Contains(text, "://"):
		return hint.With(fmt.Errorf("with --ssh, the port in %s could be ssh's or the test's", text),
			"write ssh://"+text+" for ssh's, and give the test's with -p")
	}
	return nil
}

func withoutUser(text string) string { return text[strings.LastIndex(text, "@")+1:] }

// name is the destination's host, which names the node in reports.
func (d destination) name() string {
	if address, err := url.Parse(string(d)); err == nil && address.Scheme == "ssh" {
		return address.Hostname()
	}
	return withoutUser(string(d))
}

// typed is the address that the destination spells out, if it is no name.
func (d destination) typed() netip.Addr {
	address, _ := netip.ParseAddr(strings.Trim(d.name(), "[]"))
	return address.Unmap()
}

// client runs the system's ssh, or --ssh-command.
type client struct {
	line    string
	secrets secret.Values
	// isOpenSSH says that the command takes OpenSSH's options.
	isOpenSSH bool
	timeouts
	// terminal says that ssh may ask the user questions. asking lets one at a time.
	terminal bool
	asking   sync.Mutex

	mu sync.Mutex
	// gates has one for each jump host.
	gates map[string]*gate
}

func newClient(o Options, test settings.Test) *client {
	c := &client{
		line: o.line(), terminal: o.Terminal, gates: map[string]*gate{}, timeouts: timeoutsOf(test),
	}
	_, c.secrets = secret.Command(c.line)
	// After another word, ssh may be the program, as in 'nice ssh', or a subcommand, as in 'tsh ssh'.
	at := slices.IndexFunc(strings.Fields(c.line), func(word string) bool {
		return strings.TrimSuffix(filepath.Base(strings.Trim(word, `'"`)), ".exe") == "ssh"
	})
	c.isOpenSSH = at == 0 || at > 0 && strings.Contains(c.query(context.Background(), "-V"), "OpenSSH_")
	return c
}

func (*client) prepare(context.Context, []*host) error { return nil }

func (*client) close(event.Sink) {}

// query returns what the command prints for arguments that make it log in to no host.
func (c *client) query(ctx context.Context, args ...string) string {
	var printed strings.Builder
	command := transport.Detached(withArguments(c.line, args))
	command.Stdout, command.Stderr, command.WaitDelay = &printed, &printed, time.Second
	if command.Start() != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, c.connectTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	_ = command.Wait()
	return printed.String()
}

// command logs in to a host. Only one that asks has the terminal.
func (c *client) command(to destination, asks bool) *exec.Cmd {
	var args []string
	if c.isOpenSSH {
		// The user's own options come first, and ssh keeps the first value of each.
		args = []string{
			"-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none",
			"-o", fmt.Sprint("ConnectTimeout=", math.Ceil(c.connectTime.Seconds())),
		}
	}
	if c.isOpenSSH && !asks {
		// ControlPersist would hide why a jump host failed. A master that is running is still used.
		args = append(args, "-o", "ControlMaster=no", "-o", "ControlPersist=no")
		if c.terminal {
			args = append(args, "-o", "BatchMode=yes")
		}
	}
	command := withArguments(c.line, append(args, string(to), "sh"))
	if asks {
		return command
	}
	return transport.Detached(command)
}

// hostConfig is what ssh's configuration says of a destination.
type hostConfig struct {
	hostName, user string
	// jump is the first jump host, or the ProxyCommand.
	jump string
}

func (c *client) config(ctx context.Context, to destination) hostConfig {
	config := hostConfig{hostName: to.name()}
	if !c.isOpenSSH {
		return config
	}
	for line := range strings.Lines(c.query(ctx, "-G", string(to))) {
		switch option, value, _ := strings.Cut(strings.TrimSpace(line), " "); option {
		case "hostname":
			config.hostName = value
		case "user":
			config.user = value
		case "proxyjump", "proxycommand":
			config.jump, _, _ = strings.Cut(value, ",")
		}
	}
	return config
}

// outside returns the addresses by which ssh knows a host. Behind NAT, they are not the host's own.
func (c *client) outside(ctx context.Context, to destination) []netip.Addr {
	name := c.config(ctx, to).hostName
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !address.IsGlobalUnicast() })
}
