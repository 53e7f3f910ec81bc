package trace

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

// Ends are the two ends of a tracer's flows, as the dialling host knows them.
type Ends struct {
	Local    netip.Addr
	Receiver netip.AddrPort
	// Instance is the receiver's process.
	Instance string
}

// Tracer probes the flows between this host and a receiver that has proved the
// token. Each end sends probes only to the other's address.
type Tracer struct {
	test    settings.Test
	channel *control.Dialled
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
	if _, err := tracing.Propose(ctx, channel, target.Test); err != nil {
		return nil, err
	}
	// A loss shows in the answers.
	go func() { _ = channel.Listen() }()
	return &Tracer{test: target.Test, channel: channel}, nil
}

// Ends says whom the tracer probes, and from where.
func (t *Tracer) Ends() Ends {
	return Ends{
		Local:    transport.AddrPort(t.channel.Conn.LocalAddr()).Addr(),
		Receiver: transport.AddrPort(t.channel.Conn.RemoteAddr()),
		Instance: t.channel.Instance,
	}
}

// Close returns how many of the channel's handshakes and frames were damaged.
func (t *Tracer) Close() (damaged int64) { return t.channel.Leave(200 * time.Millisecond) }

// Probe sends probes from the end that sends a direction's data.
func (t *Tracer) Probe(ctx context.Context, direction event.Direction, probes []Probe) ([]Answer, error) {
	if direction == event.Reverse {
		return t.askReceiver(ctx, probes)
	}
	ends := t.Ends()
	return forwardProber(t.test, ends.Local, ends.Receiver, t.channel.Conn.RoundTrip)(ctx, probes)
}

// forwardProber probes a test's flows from this host to its receiver.
func forwardProber(test settings.Test, local netip.Addr, to netip.AddrPort, roundTrip time.Duration) Prober {
	return Sockets{Timeout: TimeoutFor(roundTrip), Flow: func(port uint16) Flow {
		return Flow{
			Source: netip.AddrPortFrom(local, port), Destination: to, Labelled: true,
			Device: test.BindDevice, TrafficClass: test.TrafficClass(),
		}
	}}.Probe
}

func (t *Tracer) askReceiver(ctx context.Context, probes []Probe) ([]Answer, error) {
	timeout := t.test.StallTimeout.Std() + MaxHops*TimeoutFor(t.channel.Conn.RoundTrip)
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers, err := sendProbes.Call(waiting, t.channel.Channel, probes)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("at the receiver: %w", err)
	case len(answers) != len(probes):
		return nil, errors.New("the receiver did not answer each probe")
	}
	return answers, nil
}
