package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"wireproof/internal/lazy"
	"wireproof/internal/link/transport"
)

// This file decides when each host is logged in to. sshd and fail2ban lock out an address after a few
// failed logins, so one host goes first and finds out what the others need.

// gate is shared by the hosts that are reached through one jump host, or through none.
type gate struct {
	jump bool

	// mu is held for the whole of a login that goes alone.
	mu sync.Mutex
	// open says that hosts may log in side by side, and asks that each needs the terminal.
	open, asks bool
	drops      int
	// barred is the failure of the hosts that are left, once the jump host has turned this user away.
	barred error
}

// refusal is what ssh's words say of a failed login.
type refusal struct {
	// denied and unknownKey may be mended at a prompt.
	denied, unknownKey bool
	// dropped says that the connection ended before the host's greeting. A jump host that refuses
	// the user does that, and so does an sshd at which more than 10 are logging in.
	dropped bool
	// unexplained says that ssh gave no cause for it. Under ControlPersist it hides a jump host's words.
	unexplained bool
}

var (
	deniedWords = lazy.Regexp(`Permission denied|Too many authentication failures`)
	dropWords   = lazy.Regexp(`\w+_exchange_identification: (read: )?(Connection (closed|reset) by ` +
		`(remote host|peer))?|Connection (closed|reset) by \S+( port \d+)?`)
	// hostDownWords come from a jump host that let the user in.
	hostDownWords = lazy.Regexp(`open failed|forwarding failed`)
)

func refusalOf(err error) refusal {
	exit, exited := errors.AsType[*transport.ExitError](err)
	if !exited {
		return refusal{}
	}
	dropped := dropWords().MatchString(exit.Stderr) && !hostDownWords().MatchString(exit.Stderr)
	return refusal{
		denied:      deniedWords().MatchString(exit.Stderr),
		unknownKey:  strings.Contains(exit.Stderr, "Host key verification failed"),
		dropped:     dropped,
		unexplained: dropped && strings.TrimSpace(dropWords().ReplaceAllString(exit.Stderr, "")) == "",
	}
}

func (r refusal) wouldAsk() bool { return r.denied || r.unknownKey }

// turnedAway says whether a login may have failed at the jump host.
func (g *gate) turnedAway(r refusal) bool {
	return g.jump && r.dropped && (r.wouldAsk() || r.unexplained)
}

func (c *client) gateOf(ctx context.Context, to destination) *gate {
	jump := c.config(ctx, to).jump
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gates[jump] == nil {
		// A command other than ssh may go through anything.
		c.gates[jump] = &gate{jump: jump != "" || !c.isOpenSSH}
	}
	return c.gates[jump]
}

func (c *client) login(ctx context.Context, h *host) (greeting, error) {
	g := c.gateOf(ctx, h.destination)
	g.mu.Lock()
	if g.open {
		g.mu.Unlock()
		return c.loginBesideOthers(ctx, h)
	}
	defer g.mu.Unlock()
	if g.barred != nil {
		return greeting{}, g.barred
	}
	answer, err := c.loginAlone(ctx, h, g)
	if r := refusalOf(err); g.turnedAway(r) {
		// One unexplained drop may be a host that is down.
		if g.drops++; r.wouldAsk() || g.drops > 1 {
			g.barred = transport.Mark(fmt.Errorf("it was not tried, since the jump host on the way to %s let no "+
				"login through, and more failures could lock this machine out", h), transport.ErrUnreachable)
		}
	}
	return answer, err
}

// loginAlone opens the gate, unless it finds that the way to the host needs the terminal or is shut.
func (c *client) loginAlone(ctx context.Context, h *host, g *gate) (greeting, error) {
	if g.asks {
		return c.loginAtTerminal(ctx, h)
	}
	answer, err := c.tryLogin(ctx, h, false)
	r := refusalOf(err)
	if c.terminal && (r.wouldAsk() || g.turnedAway(r)) {
		answer, err = c.loginAtTerminal(ctx, h)
		g.asks = g.turnedAway(r) || r.denied && err == nil
		return answer, err
	}
	g.open = !g.turnedAway(r)
	if g.open && r.dropped {
		return c.loginBesideOthers(ctx, h)
	}
	return answer, err
}

// loginBesideOthers tries again while sshd is crowded.
func (c *client) loginBesideOthers(ctx context.Context, h *host) (greeting, error) {
	const tries = 5
	for try := 1; ; try++ {
		answer, err := c.tryLogin(ctx, h, false)
		switch r := refusalOf(err); {
		case r.wouldAsk() && c.terminal:
			return c.loginAtTerminal(ctx, h)
		case r.wouldAsk() || !r.dropped || try == tries:
			return answer, err
		}
		time.Sleep(rand.N(100 * time.Millisecond << try))
	}
}

func (c *client) loginAtTerminal(ctx context.Context, h *host) (greeting, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	return c.tryLogin(ctx, h, true)
}

func (c *client) tryLogin(ctx context.Context, h *host, asks bool) (greeting, error) {
	if err := ctx.Err(); err != nil {
		return greeting{}, err
	}
	process, err := transport.Start(c.command(h.destination, asks), "ssh", c.secrets)
	if err != nil {
		return greeting{}, err
	}
	timeout := c.connectTime + c.silence
	if asks {
		timeout = 0
	}
	return h.greet(ctx, process, askHost, markHost, timeout)
}

// isUnreachable says whether a host was silent, or ssh itself failed, which it does with status 255.
func isUnreachable(err error) bool {
	exit, exited := errors.AsType[*transport.ExitError](err)
	return exited && exit.Code == 255 || errors.Is(err, transport.ErrUnreachable)
}
