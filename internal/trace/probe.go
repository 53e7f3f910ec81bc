// Package trace finds the hops of a flow without root. Its probes have the
// flow's own 5-tuple, so routers that share out traffic send them the same way.
// A Tracer sends them from whichever end of a run sent the data.
package trace

import (
	"context"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// MaxHops is the longest route that is followed.
const MaxHops = 32

// Probe is one packet of a flow that expires after TTL hops.
type Probe struct {
	// Port names the flow: it is the dialling side's.
	Port int  `json:"port"`
	TTL  int  `json:"ttl"`
	UDP  bool `json:"udp,omitempty"`
	// Label is the IPv6 flow label that the host drew for a listener's TCP flow, if it kept one.
	Label uint32 `json:"label,omitempty"`
	// Filled asks for a full-sized packet, whose payload the router may quote.
	Filled bool `json:"filled,omitempty"`
}

// Answer is what became of a probe. The zero value is no answer.
type Answer struct {
	From netip.Addr `json:"from,omitzero"`
	// Arrived says that From is the flow's destination.
	Arrived bool  `json:"arrived,omitempty"`
	Quote   Quote `json:"quote,omitempty"`
}

// Quote says how a router quoted a probe's payload.
type Quote string

// The states of a quote.
const (
	Unquoted Quote = ""
	Intact   Quote = "intact"
	Damaged  Quote = "damaged"
)

// Prober sends probes, and returns an answer for each.
type Prober func(context.Context, []Probe) ([]Answer, error)

// Flow is what routers hash.
type Flow struct {
	Source, Destination netip.AddrPort
	// Labelled says that over IPv6 the flow has its source port's label, as the
	// dialling side's do. The listening side's has none over TCP, and
	// over UDP the one that Linux gives a socket that is not connected.
	Labelled bool
	// Device and TrafficClass are the data's, as either may choose its route.
	Device       string
	TrafficClass int
}

// Sockets probes from this host. No connection of a probed flow may be open.
type Sockets struct {
	// Flow returns the flow that a port names.
	Flow func(port uint16) Flow
	// Timeout is how long a probe waits for its answer.
	Timeout time.Duration
	// TCPListener and UDPListener, if set, hold the flows' source port.
	TCPListener, UDPListener syscall.Conn
}

// TimeoutFor allows for routers, which answer more slowly than they forward.
func TimeoutFor(roundTrip time.Duration) time.Duration { return 150*time.Millisecond + 2*roundTrip }

// Probe is a Prober. The probes of one flow take turns, since each needs its 5-tuple.
func (s Sockets) Probe(ctx context.Context, probes []Probe) ([]Answer, error) {
	turns := map[int][]int{}
	for i, probe := range probes {
		turns[probe.Port] = append(turns[probe.Port], i)
	}
	answers := make([]Answer, len(probes))
	group, ctx := errgroup.WithContext(ctx)
	for port, indexes := range turns {
		group.Go(func() (err error) {
			for _, i := range indexes {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				answers[i], err = s.send(s.Flow(uint16(port)), probes[i])
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return answers, group.Wait()
}
