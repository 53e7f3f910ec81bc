package tracer

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"
	"syscall"

	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
)

// maxProbes is the most that a receiver sends for one question.
const maxProbes = 1024

// Listeners are a receiver's sockets, whose port its probes must come from. Either may be nil.
type Listeners struct{ TCP, UDP syscall.Conn }

// Serve is the receiver's end of a Tracer, until the channel or ctx ends. An error is a refusal.
func (l Listeners) Serve(ctx context.Context, channel *control.Channel, conn *session.Conn, test settings.Test, accept func(control.None)) error {
	if transport.Proxied(conn.Conn) {
		return errors.New("its connections come from a proxy, so its probes would not follow the data")
	}
	if err := test.Validate(); err != nil {
		return err
	}
	local, dialler := transport.AddrPort(conn.LocalAddr()), transport.AddrPort(conn.RemoteAddr()).Addr()
	sockets := trace.Sockets{
		Timeout: trace.TimeoutFor(conn.RoundTrip), TCPListener: l.TCP, UDPListener: l.UDP,
		Flow: func(port uint16) trace.Flow {
			return trace.Flow{
				Source: local, Destination: netip.AddrPortFrom(dialler, port),
				Device: transport.Device(conn.Conn), TrafficClass: test.TrafficClass(),
			}
		},
	}
	defer context.AfterFunc(ctx, channel.Abort)()
	accept(control.None{})
	control.Asking.Handle(channel, func(q control.Question) (*control.Answer, error) {
		return answerProbes(ctx, sockets, q.Trace)
	})
	// The dialler reports a loss.
	_ = channel.Listen()
	return nil
}

func answerProbes(ctx context.Context, sockets trace.Sockets, probes []trace.Probe) (*control.Answer, error) {
	senseless := func(p trace.Probe) bool {
		return p.Port < 1 || p.Port > math.MaxUint16 || p.TTL < 1 || p.TTL > trace.MaxHops
	}
	if len(probes) > maxProbes || slices.ContainsFunc(probes, senseless) {
		return nil, errors.New("the probes are too many, or out of range")
	}
	answers, err := sockets.Probe(ctx, probes)
	return &control.Answer{Traced: answers}, err
}
