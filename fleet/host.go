package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/run"
)

// host is this end of one node's link.
type host struct {
	destination
	// failure says why the node is not up. It is a transport.ErrUnreachable if ssh could not log in.
	failure error
	shell   *shell
	channel *control.Dialled
	ready   control.Ready
	// address is where others dial it, as host:port.
	address string
}

// setUp opens the channel to a program that has just started, and waits until that is ready.
func (h *host) setUp(s control.Setup, silence time.Duration) error {
	h.channel = control.Over(h.shell, h.String(), silence, event.Dialer)
	if err := send(h.channel.Channel, control.Launch{Setup: &s}); err != nil {
		return err
	}
	answer, err := receive(h.channel.Channel)
	switch {
	case err != nil:
		return err
	case answer.Failure != nil:
		return errorOf(answer.Failure)
	case answer.Ready == nil:
		return errSenseless
	}
	h.ready, h.channel.Instance = *answer.Ready, answer.Ready.Instance
	return nil
}

// perform has the node run a task, and passes its events and dumps to end.
func (h *host) perform(
	ctx context.Context, end run.End, task control.CommandLine, seen *partial,
) (*event.Summary, error) {
	channel := h.channel.Channel
	if err := send(channel, control.Launch{Task: &task}); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = send(channel, control.Launch{Stop: true}) })()
	for {
		m, err := receive(channel)
		switch {
		case err != nil:
			return seen.summary(end.Events, linkLost(h.String(), err)), nil
		case m.Summary != nil:
			return m.Summary, nil
		case m.Failure != nil:
			return nil, fmt.Errorf("from %s: %w", h, errorOf(m.Failure))
		case m.Fault != nil:
			fault := m.Fault.Unpack(nil)
			kept := end.Dumps.Keep(fault)
			seen.addFault(&fault.Mismatch, kept)
			_ = send(channel, control.Launch{Stored: &control.Stored{Kept: kept, Event: fault.Mismatch}})
		case m.Event != nil:
			// An event that this build does not know is left out.
			events, _, _ := eventlog.Line(m.Event)
			for _, e := range events {
				seen.add(e)
				end.Events.Emit(e)
			}
		}
	}
}

// close waits for the node to exit, unless the link to it is lost.
func (h *host) close() {
	if h.shell == nil {
		return
	}
	if h.channel != nil {
		if _, lost := errors.AsType[*control.Loss](h.channel.Err()); lost {
			_ = h.shell.Reset()
		}
		h.channel.Abort()
	}
	_ = h.shell.Close()
	h.shell.Finish()
}

var errSenseless = errors.New("its answer makes no sense")

// send fails only for a message that cannot be encoded. A lost link shows in receive.
func send(channel *control.Channel, m control.Launch) error {
	return channel.Send(&control.Legacy{Launch: &m})
}

func receive(channel *control.Channel) (*control.Launch, error) {
	m, err := channel.Receive()
	if err != nil {
		return nil, err
	} else if m.Launch == nil {
		return nil, errSenseless
	}
	return m.Launch, nil
}

func errorOf(f *control.Failure) error { return hint.With(errors.New(f.Cause), f.Hint) }

// linkLost is the reason when the node that ran a command was lost.
func linkLost(host string, cause error) string {
	return fmt.Sprintf("lost the ssh link to %s: %v; the counts are those that had come by then", host, cause)
}
