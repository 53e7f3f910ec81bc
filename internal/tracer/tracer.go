// Package tracer traces the flows of a run, from whichever end sent them. Package trace has the probes.
package tracer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
)

// Target is a receiver, and the test whose flows are to be traced.
type Target struct {
	Address string
	Dialer  session.Dialer
	// Instance, if set, is the process that must answer.
	Instance string
	Test     settings.Test
	// Pinned says that the test chose its source ports.
	Pinned bool
}

// Tracer probes the flows between this host and a receiver that has proved the
// token. Each end sends probes only to the other's address.
type Tracer struct {
	// Local and Receiver are the two ends of the flows, as this host knows them.
	Local    netip.Addr
	Receiver netip.AddrPort
	target   Target
	channel  *control.Dialled
}

// Open dials the receiver. The caller must close the tracer.
func Open(ctx context.Context, target Target) (*Tracer, error) {
	channel, err := control.Dial(ctx, target.Dialer, target.Test.StallTimeout.Std())
	if err != nil {
		return nil, err
	}
	if target.Instance != "" && channel.Instance != target.Instance {
		channel.Abort()
		return nil, fmt.Errorf("%s is not the receiver that was tested", target.Address)
	}
	if _, err := control.Tracing.Propose(ctx, channel, target.Test); err != nil {
		return nil, err
	}
	t := &Tracer{
		Local:    transport.AddrPort(channel.Conn.LocalAddr()).Addr(),
		Receiver: transport.AddrPort(channel.Conn.RemoteAddr()),
		target:   target, channel: channel,
	}
	// A loss shows in the answers.
	go func() { _ = channel.ListenLegacy(func(*control.Legacy) {}) }()
	return t, nil
}

// Instance is the receiver's process.
func (t *Tracer) Instance() string { return t.channel.Instance }

// Close returns how many of the channel's handshakes and frames were damaged.
func (t *Tracer) Close() (damaged int64) { return t.channel.Leave(200 * time.Millisecond) }

// Prober probes from the end that sends a direction's data.
func (t *Tracer) Prober(direction event.Direction) trace.Prober {
	if direction == event.Reverse {
		return t.askReceiver
	}
	return forwardProber(t.target.Test, t.Local, t.Receiver, t.channel.Conn.RoundTrip)
}

// forwardProber probes a test's flows from this host to its receiver.
func forwardProber(test settings.Test, local netip.Addr, to netip.AddrPort, roundTrip time.Duration) trace.Prober {
	return trace.Sockets{Timeout: trace.TimeoutFor(roundTrip), Flow: func(port uint16) trace.Flow {
		return trace.Flow{
			Source: netip.AddrPortFrom(local, port), Destination: to, Labelled: true,
			Device: test.BindDevice, TrafficClass: test.TrafficClass(),
		}
	}}.Probe
}

func (t *Tracer) askReceiver(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	answered := make(chan *control.Answer, 1)
	go func() {
		timeout := t.target.Test.StallTimeout.Std() + trace.MaxHops*trace.TimeoutFor(t.channel.Conn.RoundTrip)
		answered <- t.channel.Ask(control.Question{Trace: probes}, timeout)
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answered:
		if answer.Error != "" {
			return nil, fmt.Errorf("at the receiver: %s", answer.Error)
		} else if len(answer.Traced) != len(probes) {
			return nil, errors.New("the receiver did not answer each probe")
		}
		return answer.Traced, nil
	}
}
