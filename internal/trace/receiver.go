package trace

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"
	"syscall"

	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// The calls of a channel for tracing. The test is that of the flows.
var (
	tracing    = control.Service[settings.Test, control.None]{Name: "trace"}
	sendProbes = control.Method[[]Probe, []Answer]{Name: "trace.probe"}
)

// Receiver is the listening end of a Tracer.
type Receiver struct {
	// TCP and UDP are its sockets, whose port its probes must come from. Either may be nil.
	TCP, UDP syscall.Conn
	// Once is its --once.
	Once bool
}

// Offer has the receiver send probes towards whoever dials it.
func (r Receiver) Offer() control.Offer { return tracing.Offer(r.serve) }

func (r Receiver) serve(ctx context.Context, c *control.Channel, test settings.Test, accept func(control.None)) error {
	if r.Once {
		err := errors.New("it serves one run only (--once), and tracing is another")
		return hint.With(err, "start it without --once")
	}
	if transport.Proxied(c.Conn.Conn) {
		return errors.New("its connections come from a proxy, so its probes would not follow the data")
	}
	if err := test.Validate(); err != nil {
		return err
	}
	local, dialler := transport.AddrPort(c.Conn.LocalAddr()), transport.AddrPort(c.Conn.RemoteAddr()).Addr()
	sockets := Sockets{
		Timeout: TimeoutFor(c.Conn.RoundTrip), TCPListener: r.TCP, UDPListener: r.UDP,
		Flow: func(port uint16) Flow {
			return Flow{
				Source: local, Destination: netip.AddrPortFrom(dialler, port),
				Device: transport.Device(c.Conn.Conn), TrafficClass: test.TrafficClass(),
			}
		},
	}
	defer context.AfterFunc(ctx, c.Abort)()
	accept(control.None{})
	sendProbes.Handle(c, func(probes []Probe) ([]Answer, error) {
		if err := CheckProbes(probes); err != nil {
			return nil, err
		}
		return sockets.Probe(ctx, probes)
	})
	// The dialler reports a loss.
	_ = c.Listen()
	return nil
}

// maxProbes is the most that a host sends for one question.
const maxProbes = 1024

// CheckProbes refuses what a host should not send for another.
func CheckProbes(probes []Probe) error {
	outOfRange := func(p Probe) bool {
		return p.Port < 1 || p.Port > math.MaxUint16 || p.TTL < 1 || p.TTL > MaxHops || p.Label >= 1<<20
	}
	if len(probes) > maxProbes || slices.ContainsFunc(probes, outOfRange) {
		return errors.New("the probes are too many, or out of range")
	}
	return nil
}
