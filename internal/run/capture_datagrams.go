package run

import (
	"net/netip"

	"wireproof/internal/capture"
	"wireproof/internal/control"
	"wireproof/internal/packet"
	"wireproof/internal/payload"
	"wireproof/internal/wire"
)

// datagramFlow is a flow of datagrams, which is recorded if this end can capture.
type datagramFlow struct {
	stream   capture.FlowSpec
	captured *capture.Flow
}

// addDatagrams takes a flow before any frame can be on it, and again if NAT moves it.
func (c *recording) addDatagrams(connection uint32, local, remote netip.AddrPort, format wire.Format) {
	r := c.run
	if !r.Test.Capture {
		return
	}
	flow := datagramFlow{stream: r.framesOf(control.StreamID{Connection: connection})}
	flow.stream.Local, flow.stream.Remote = local.String(), remote.String()
	flow.stream.Protocol, flow.stream.Format = packet.UDP, format
	if payloads := r.datagrams.payloads(); payloads != nil {
		flow.stream.Rebuild = func(into []byte, at wire.Mark) bool {
			payloads.Fill(into, payload.PlaceOf(connection, at))
			return true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recorder != nil {
		flow.captured = c.watch(flow.stream)
	}
	c.datagrams[connection] = flow
}

func (c *recording) datagramFlow(connection uint32) (datagramFlow, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	flow, ok := c.datagrams[connection]
	return flow, ok
}
