package control

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
)

// Dialled is a channel at the end that opened it.
type Dialled struct {
	*Channel
	Conn   *session.Conn
	Secret uint64
	// Instance is the process that answered.
	Instance string
	// Redials counts the handshakes that were damaged before this one.
	Redials int64
	address string
}

// Dial opens a channel, which gives up on a peer that is silent for timeout.
func Dial(ctx context.Context, dialer session.Dialer, timeout time.Duration) (*Dialled, error) {
	d := &Dialled{Secret: rand.Uint64(), address: dialer.Transport.String()}
	dialer.OnDamage = func() { d.Redials++ }
	request, reply := &Request{Secret: d.Secret, Timeout: timeout}, new(Reply)
	conn, err := session.Open(ctx, dialer, func(transport.Conn) *Request { return request }, reply)
	if err != nil {
		return nil, err
	}
	if reply.Refusal != "" {
		_ = conn.Close()
		return nil, Accept{Refusal: reply.Refusal}.Err(d.address)
	}
	d.Conn, d.Instance, d.Channel = conn, reply.Instance, NewChannel(conn, request, event.Dialer)
	return d, nil
}

// Over opens one end of a channel with no handshake, on a connection that ssh has authenticated.
func Over(conn transport.Conn, address string, timeout time.Duration, role event.Role) *Dialled {
	c := &session.Conn{Conn: conn}
	return &Dialled{Channel: NewChannel(c, &Request{Timeout: timeout}, role), Conn: c, address: address}
}

// Start is the event with which either end begins the run.
func (o *Open) Start(role event.Role, listener event.Node) *event.Start {
	return &event.Start{
		Role: role, Dialer: o.Dialer.Host.Node, Listener: listener, Command: o.Command,
		Connections: o.Test.Connections(), Directions: o.Test.Directions(),
		Seconds: o.Test.Limit().Seconds(), Bytes: int64(o.Test.Bytes),
	}
}

// Propose sends an Open or an Enrol, and waits for the listener to accept. After
// an error the channel has ended.
func (d *Dialled) Propose(ctx context.Context, proposal *Message) (Greeting, error) {
	defer context.AfterFunc(ctx, d.Abort)()
	err := d.Send(proposal)
	var answer *Message
	if err == nil {
		answer, err = d.Receive()
	}
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped during the handshake with %s: %w", d.address, ctx.Err())
	case err != nil:
		err = transport.Mark(fmt.Errorf("lost %s before the test began: %w", d.address, err), transport.ErrUnreachable)
	case answer.Accept == nil:
		err = fmt.Errorf("%s: %w", d.address, errSenseless)
	case answer.Accept.Refusal != "":
		d.Close()
		err = answer.Accept.Err(d.address)
	default:
		return answer.Accept.Listener, nil
	}
	d.Abort()
	return Greeting{}, err
}

// Leave closes the channel, or aborts it after the wait and two round trips. It
// returns how many of the channel's handshakes and frames were damaged.
func (d *Dialled) Leave(wait time.Duration) (damaged int64) {
	defer time.AfterFunc(wait+2*d.Conn.RoundTrip, d.Abort).Stop()
	d.Close()
	here, there := d.Damaged()
	return d.Redials + here + there
}

// Refusal is the answer no.
func Refusal(cause error) *Accept { return &Accept{Refusal: cause.Error(), Hint: hint.Of(cause)} }

// Err is a refusal as the dialler's error.
func (a Accept) Err(address string) error {
	return hint.With(fmt.Errorf("%s refused the test: %s", address, a.Refusal), a.Hint)
}

// Refuse answers a proposal with no, and closes the channel.
func (c *Channel) Refuse(cause error) {
	_ = c.Send(&Message{Accept: Refusal(cause)})
	c.Close()
}

// SendFile sends the payload file, and returns when the other end has it, is
// gone, or ctx has ended.
func (c *Channel) SendFile(ctx context.Context, file []byte) (err error) {
	for piece := range slices.Chunk(file, 256<<10) {
		if ctx.Err() == nil && c.Err() == nil {
			err = errors.Join(err, c.Send(&Message{File: piece}))
		}
	}
	if len(file) > 0 {
		c.Flush()
	}
	return err
}

// AppendFile adds a piece to a payload file that will have the given size.
func AppendFile(file, piece []byte, size int) []byte {
	if len(file)+len(piece) > size {
		return file
	}
	return append(slices.Grow(file, size-len(file)), piece...)
}
