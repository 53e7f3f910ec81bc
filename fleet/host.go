package fleet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
)

// host is this end of one node that is started for a command.
type host struct {
	destination
	// failure says why the node is not up. It is a transport.ErrUnreachable if the login failed.
	failure error
	shell   *shell
	remote  *Remote
	ready   readiness
	// address is where others dial it, as host:port.
	address string
	// preferred is the address that the user typed, or that Kubernetes gives its pod.
	preferred netip.Addr
	labels    event.Labels
	// relay is the host that carries its link, if it has no login of its own.
	relay destination
}

// fail says why the node is not up.
func (h *host) fail(err error) {
	if isUnreachable(err) {
		h.failure = transport.Mark(fmt.Errorf("cannot reach %s: %w", h, err), transport.ErrUnreachable)
	} else {
		h.failure = fmt.Errorf("cannot start on %s: %w", h, err)
	}
}

// greeting is the first answer of a login: a shell's to askHost, or that of a node which is running already.
type greeting struct {
	mark  string
	words []string
}

// greet makes a login's process the host's shell, writes the input, and waits for the mark.
func (h *host) greet(
	ctx context.Context, process *transport.Process, input, mark string, timeout time.Duration,
) (greeting, error) {
	defer context.AfterFunc(ctx, func() { _ = process.Reset() })()
	h.shell = &shell{process, bufio.NewReaderSize(process, 64<<10)}
	words, err := h.shell.ask([]byte(input), mark, timeout)
	if err != nil {
		_ = process.Reset()
		// Wrappers of ssh fail with any status. The shell gives 126 and 127 for a command that it cannot run.
		if exit, exited := errors.AsType[*transport.ExitError](err); exited && exit.Code != 126 && exit.Code != 127 {
			err = transport.Mark(err, transport.ErrUnreachable)
		}
		return greeting{}, process.Quote(err)
	}
	return greeting{mark, words}, nil
}

// setUp opens the channel to a program that has just started, and waits until that is ready.
func (h *host) setUp(s setup, program string, silence time.Duration) (err error) {
	channel := control.Over(h.shell, h.String(), silence, event.Dialer)
	h.remote = newRemote(channel, fmt.Sprintf("the %s link to %s", program, h))
	h.ready, err = setUpNode.Call(context.Background(), channel.Channel, s)
	if errors.Is(err, control.ErrNoAnswer) {
		return channel.Err()
	}
	channel.Instance = h.ready.Instance
	return err
}

// close waits for the node to exit, unless the link to it is lost.
func (h *host) close() {
	if h.shell == nil {
		if h.remote != nil {
			h.remote.channel.Abort()
		}
		return
	}
	if h.remote != nil {
		if _, lost := errors.AsType[*control.Loss](h.remote.Loss()); lost {
			_ = h.shell.Reset()
		}
		h.remote.channel.Abort()
	}
	_ = h.shell.Close()
	h.shell.Finish()
}
