package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/internal/run"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// host is this end of one node's link.
type host struct {
	destination
	// failure says why the node is not up. The rest is set only without one.
	failure error
	process *transport.Process
	channel *channel
	ready   ready
	// address is where others dial it, as host:port.
	address string

	// messages ends with the link, and loss then says why, unless it was handed over.
	messages chan message
	loss     error
	dialled  atomic.Bool
}

// setUp gives a program that has just started its requests.
func (h *host) setUp(s setup) error {
	// A write that fails shows in the read.
	_ = h.channel.send(message{Setup: &s})
	answer, err := h.channel.receive()
	switch {
	case err != nil:
		return err
	case answer.Failure != nil:
		return answer.Failure.err()
	case answer.Ready == nil:
		return errors.New("its answer makes no sense")
	}
	h.ready, h.messages = *answer.Ready, make(chan message)
	go h.channel.beat()
	go h.listen()
	return nil
}

func (f failure) err() error { return hint.With(errors.New(f.Cause), f.Hint) }

func (h *host) listen() {
	defer close(h.messages)
	for {
		m, err := h.channel.receive()
		if errors.Is(err, io.EOF) {
			err = errors.New("its wireproof ended")
		}
		if err != nil {
			h.loss = fmt.Errorf("lost the ssh link to %s: %w", h, err)
			_ = h.process.Reset()
		}
		if err != nil || m.Handover {
			return
		}
		h.messages <- m
	}
}

// Dial implements transport.Dialer, for the one channel to the node's agent.
func (h *host) Dial(context.Context, transport.Options) (transport.Conn, error) {
	if h.failure != nil {
		return nil, h.failure
	} else if h.dialled.Swap(true) {
		return nil, fmt.Errorf("the ssh link to %s changed the first bytes that it carried", h)
	}
	_ = h.channel.send(message{Handover: true})
	for range h.messages {
		continue
	}
	if h.loss != nil {
		return nil, h.loss
	}
	return h.channel.handOver(), nil
}

// perform has the node run a task, whose events and dumps come to end.
func (h *host) perform(ctx context.Context, end run.End, task Task) (*event.Summary, error) {
	// A link that fails ends the messages.
	_ = h.channel.send(message{Task: &task})
	defer context.AfterFunc(ctx, func() { _ = h.channel.send(message{Stop: true}) })()
	var seen partial
	for m := range h.messages {
		switch {
		case m.Summary != nil:
			return m.Summary, nil
		case m.Failure != nil:
			return nil, fmt.Errorf("from %s: %w", h, m.Failure.err())
		case m.Fault != nil:
			fault := m.Fault.Unpack(nil)
			kept := end.Dumps.Keep(fault)
			seen.addFault(&fault.Mismatch, kept)
			_ = h.channel.send(message{Stored: &stored{Kept: kept, Event: fault.Mismatch}})
		case m.Event != nil:
			// A line that is no event of this build's is left out.
			events, _, _ := eventlog.Line(m.Event)
			for _, e := range events {
				seen.add(e)
				end.Events.Emit(e)
			}
		}
	}
	if seen.start == nil {
		return nil, h.loss
	}
	return seen.summary(end.Events, say.LinkLost(h.loss)), nil
}

// close returns when the node has exited, or has had its time to.
func (h *host) close() {
	if h.process == nil {
		return
	}
	_ = h.process.Close()
	if h.messages != nil {
		for range h.messages {
			continue
		}
	}
	h.process.Finish()
}
