package control

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
)

// Request ends a handshake, and says what the connection is for. It and Reply
// are not sent again if damaged, so they fit in the smallest of packets.
type Request struct {
	// Secret keys the frames of a channel, and names it to the connections that join it.
	Secret uint64
	// Timeout is how long a channel's peer may be silent.
	Timeout time.Duration `json:",omitempty"`
	// Join makes this a connection for the users of a channel. Without it, it is a channel.
	Join *Join `json:",omitempty"`
}

// Join offers a connection beside a channel.
type Join struct {
	ID frame.StreamID
	// Try counts up, so that a connection replaces one that was given up.
	Try    int `json:",omitempty"`
	Socket event.Socket
}

// Reply answers a Request.
type Reply struct {
	// Instance is the same in every reply of one process, which exposes a load balancer.
	Instance string
	Refusal  string `json:",omitempty"`
	// Socket is the listener's view of a connection that joins.
	Socket event.Socket `json:",omitzero"`
}

// Dialled is a channel at the end that opened it.
type Dialled struct {
	*Channel
	// Instance is the process that answered.
	Instance string
	// Redials counts the handshakes that were damaged before this one.
	Redials int64
	address string
}

// Dial opens a channel, which gives up on a peer that is silent for timeout.
func Dial(ctx context.Context, dialer session.Dialer, timeout time.Duration) (*Dialled, error) {
	d := &Dialled{address: dialer.Transport.String()}
	// A channel that crosses an MTU black hole can tell of it.
	dialer.Options.SmallSegments = true
	dialer.OnDamage = func() { d.Redials++ }
	request, reply := &Request{Secret: rand.Uint64(), Timeout: timeout}, new(Reply)
	conn, err := session.Open(ctx, dialer, func(transport.Conn) *Request { return request }, reply)
	if err != nil {
		return nil, err
	}
	if reply.Refusal != "" {
		_ = conn.Close()
		return nil, (&Failure{Cause: reply.Refusal}).Refusal(d.address)
	}
	d.Instance, d.Channel = reply.Instance, NewChannel(conn, request, event.Dialer)
	return d, nil
}

// Over opens one end of a channel with no handshake, on a connection that ssh has authenticated.
func Over(conn transport.Conn, address string, timeout time.Duration, role event.Role) *Dialled {
	return &Dialled{Channel: NewChannel(&session.Conn{Conn: conn}, &Request{Timeout: timeout}, role), address: address}
}

// Leave closes the channel, or aborts it after the wait and two round trips. It
// returns how many of the channel's handshakes and frames were damaged.
func (d *Dialled) Leave(wait time.Duration) (damaged int64) {
	defer time.AfterFunc(wait+2*d.Conn.RoundTrip, d.Abort).Stop()
	d.Close()
	here, there := d.Damaged()
	return d.Redials + here + there
}

// Refusal is the dialler's error when the listener at an address has said no.
func (f *Failure) Refusal(address string) error {
	return hint.With(fmt.Errorf("%s refused the test: %s", address, f.Cause), f.Hint)
}

// Service is something that a channel is opened for. The dialler proposes it
// and the listener accepts or refuses, before either end listens.
type Service[P, A any] struct{ Name string }

// Propose waits for the listener to accept. After an error the channel has ended.
func (s Service[P, A]) Propose(ctx context.Context, d *Dialled, proposal P) (accepted A, err error) {
	defer context.AfterFunc(ctx, d.Abort)()
	var answer envelope
	if err = d.send(ctx, urgent, envelope{Name: s.Name}, proposal); err == nil {
		answer, err = d.receive(urgent)
	}
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped during the handshake with %s: %w", d.address, ctx.Err())
	case err != nil:
		err = transport.Mark(fmt.Errorf("lost %s before the test began: %w", d.address, err), transport.ErrUnreachable)
	case answer.Failure != nil:
		d.Close()
		err = answer.Failure.Refusal(d.address)
	default:
		if accepted, err = open[A](answer); err == nil {
			return accepted, nil
		}
		err = fmt.Errorf("%s: %w", d.address, err)
	}
	d.Abort()
	return accepted, err
}

// Offer is a Service, with the listener's part in it.
type Offer struct {
	name  string
	serve func(context.Context, *Channel, envelope) error
}

// Offer takes a function that either returns a refusal, or calls accept and then
// uses the channel for as long as it likes.
func (s Service[P, A]) Offer(serve func(ctx context.Context, c *Channel, proposal P, accept func(A)) error) Offer {
	return Offer{s.Name, func(ctx context.Context, c *Channel, e envelope) error {
		proposal, err := open[P](e)
		if err != nil {
			return err
		}
		return serve(ctx, c, proposal, func(accepted A) { c.answer(urgent, 0, accepted, nil) })
	}}
}

// Serve waits for a proposal, and has its offer serve it. It returns a refusal,
// which the dialler has been told of, or a *Loss if no proposal came.
func (c *Channel) Serve(ctx context.Context, offers ...Offer) error {
	keep := context.AfterFunc(ctx, c.Abort)
	proposal, err := c.receive(urgent)
	if !keep() || err != nil {
		return &Loss{Cause: c.Err()}
	}
	err = errUnknown
	for _, offer := range offers {
		if offer.name == proposal.Name {
			err = offer.serve(ctx, c, proposal)
		}
	}
	if err != nil {
		c.answer(urgent, 0, nil, err)
		c.Close()
	}
	return err
}
