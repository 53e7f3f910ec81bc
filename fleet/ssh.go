package fleet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
)

// destination is a host as ssh takes it: an alias, [USER@]HOST or ssh://[USER@]HOST[:PORT].
type destination string

func (d destination) String() string { return string(d) }

// plainDestination has nothing that a shell acts on, since ssh's own ProxyCommand may hand it to one.
var plainDestination = regexp.MustCompile(`^[\pL\pN_\[:][\pL\pN_.@:%+=/\[\]-]*$`)

// CheckDestination says why text is not one that ssh can be given.
func CheckDestination(text string) error {
	_, _, lacksPort := net.SplitHostPort(withoutUser(text))
	switch {
	case !plainDestination.MatchString(text) || len(text) > 253:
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

// client runs the system's ssh, or --ssh-command.
type client struct {
	line string
	// connectTime bounds ssh's own dial, and silence each later wait.
	connectTime, silence time.Duration
	// terminal says that ssh may ask the user questions. asking lets one at a time.
	terminal bool
	asking   sync.Mutex
}

// isOpenSSH says whether the command takes OpenSSH's options.
func (c *client) isOpenSSH() bool {
	program := filepath.Base(strings.Trim(strings.Fields(c.line)[0], `'"`))
	return strings.TrimSuffix(program, ".exe") == "ssh"
}

func (c *client) command(to destination, asks bool) *exec.Cmd {
	var args []string
	if c.isOpenSSH() {
		// The user's own options come first, and ssh keeps the first value of each.
		args = []string{
			"-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none",
			"-o", fmt.Sprint("ConnectTimeout=", math.Ceil(c.connectTime.Seconds())),
		}
		if c.terminal && !asks {
			args = append(args, "-o", "BatchMode=yes")
		}
	}
	command := withArguments(c.line, append(args, string(to), "sh"))
	if asks {
		return command
	}
	return transport.Detached(command)
}

var (
	// crowded matches a connection that sshd dropped because more than 10 were logging in, as on a jump host.
	crowded = regexp.MustCompile(`exchange_identification|Connection (closed|reset) by`)
	// wouldAsk matches a failure that a password, or accepting the host's key, may mend.
	wouldAsk = regexp.MustCompile(`Host key verification failed|Permission denied`)
)

// login returns the host's answer to askHost. All hosts are tried at once without
// the terminal, and those that need it then take turns.
func (c *client) login(ctx context.Context, h *host) (answer []string, err error) {
	const tries = 5
	for try := range tries {
		answer, err = c.tryLogin(ctx, h, false)
		exit, failed := errors.AsType[*transport.ExitError](err)
		switch {
		case !failed || ctx.Err() != nil:
			return answer, err
		case c.terminal && wouldAsk.MatchString(exit.Stderr):
			c.asking.Lock()
			defer c.asking.Unlock()
			return c.tryLogin(ctx, h, true)
		case !crowded.MatchString(exit.Stderr) || try == tries-1:
			return nil, err
		}
		time.Sleep(rand.N(200 * time.Millisecond << try))
	}
	return answer, err
}

func (c *client) tryLogin(ctx context.Context, h *host, asks bool) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	process, err := transport.Start(c.command(h.destination, asks), "ssh")
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = process.Reset() })()
	h.shell = &shell{process, bufio.NewReaderSize(process, 64<<10)}
	timeout := c.connectTime + c.silence
	if asks {
		timeout = 0
	}
	answer, err := h.shell.ask([]byte(askHost), markHost, timeout)
	if err != nil {
		_ = process.Reset()
		// Wrappers of ssh fail with any status. The shell gives 126 and 127 for a command that it cannot run.
		if exit, exited := errors.AsType[*transport.ExitError](err); exited && exit.Code != 126 && exit.Code != 127 {
			err = transport.Mark(err, transport.ErrUnreachable)
		}
		return nil, process.Quote(err)
	}
	return answer, nil
}

// isUnreachable says whether a host was silent, or ssh itself failed, which it does with status 255.
func isUnreachable(err error) bool {
	exit, exited := errors.AsType[*transport.ExitError](err)
	return exited && exit.Code == 255 || errors.Is(err, transport.ErrUnreachable)
}

// outside returns the addresses by which ssh knows a host. Behind NAT, they are not the host's own.
func (c *client) outside(ctx context.Context, to destination) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	name := to.name()
	if c.isOpenSSH() {
		config, _ := withArguments(c.line, []string{"-G", string(to)}).Output()
		if found := regexp.MustCompile(`(?m)^hostname (\S+)`).FindSubmatch(config); found != nil {
			name = string(found[1])
		}
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !address.IsGlobalUnicast() })
}
