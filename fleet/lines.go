package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"wireproof/internal/printable"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
)

// This file writes the lines that are printed as next steps. They must run here, after the nodes have gone.

// sendWords begin the line that tests destinations: the first dials the last, or this machine the only one.
func (o Options) sendWords(destinations ...string) []string {
	words := slices.Concat([]string{"wireproof", "send"}, destinations, o.Args())
	if o.Port != 0 {
		words = append(words, "-p", fmt.Sprint(o.Port))
	}
	return words
}

// pinnedTo returns options that choose a host's address again. Two hosts may share a subnet that a whole mesh did not.
func (o Options) pinnedTo(h *host) Options {
	if !o.KeepsAddresses() {
		return o
	}
	chosen, err := netip.ParseAddrPort(h.address)
	if address := chosen.Addr(); err == nil && len(h.ready.Machine.Addresses) > 1 && address != h.preferred {
		o.Networks = []string{netip.PrefixFrom(address, address.BitLen()).String()}
	}
	return o
}

// SendWords begin the line that tests the path to a member: from another, or with none along its link.
// For running receivers, the line is for the machine that dials.
func (m Member) SendWords(from ...Member) []string {
	if !m.options.Wanted() {
		return []string{"wireproof", "send", m.Address}
	}
	var destinations []string
	if len(from) == 0 && m.relay != "" {
		destinations = []string{m.relay.String()}
	}
	for _, member := range append(from, m) {
		destinations = append(destinations, member.destination.String())
	}
	return m.options.sendWords(destinations...)
}

// AsRoot returns the line that runs commands as root on one of Run's destinations, given its node's name.
// It is empty for any other node.
func (o Options) AsRoot(ctx context.Context, destinations []string, node string, commands []string) string {
	at := slices.IndexFunc(destinations, func(text string) bool { return destination(text).name() == node })
	if len(destinations) > 1 && node == o.Name {
		at = 0
	}
	if !o.overSSH() || at < 0 {
		return ""
	}
	c, to := newClient(o, settings.Default()), destinations[at]
	login, _ := secret.Command(c.line)
	script := strings.Join(commands, "; ")
	if c.config(ctx, destination(to)).user != "root" {
		script = "sudo " + strings.Join(commands, "; sudo ")
	}
	if c.isOpenSSH {
		// sudo may ask for a password.
		return login + " " + printable.Command("-t", "-o", "RemoteCommand=none", to, script)
	}
	return fmt.Sprintf("%s | %s %s", printable.Command("echo", script), login, printable.Command(to, "sh"))
}
