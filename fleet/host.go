package fleet

import (
	"context"
	"errors"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
)

// host is this end of one node that ssh starts.
type host struct {
	destination
	// failure says why the node is not up. It is a transport.ErrUnreachable if ssh could not log in.
	failure error
	shell   *shell
	remote  *Remote
	ready   readiness
	// address is where others dial it, as host:port.
	address string
}

// setUp opens the channel to a program that has just started, and waits until that is ready.
func (h *host) setUp(s setup, silence time.Duration) (err error) {
	channel := control.Over(h.shell, h.String(), silence, event.Dialer)
	h.remote = newRemote(channel, "the ssh link to "+h.String())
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
