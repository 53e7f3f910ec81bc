package run

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
)

const (
	// handshakesAtOnce keeps a large -P within the receiver's accept queue.
	handshakesAtOnce = 64
	// dialsPerSecond keeps a long run from using up the source ports: Linux has
	// about 28,000, and holds each for 60 s after it closes.
	dialsPerSecond = 300
	// chosenPorts is how many connections choose their port. Of the later ones, one in eight does.
	chosenPorts = 1024
)

// connector opens a client's data connections.
type connector struct {
	run     *run
	dialer  session.Dialer
	control *control.Dialled
	pace    *rate.Limiter
	// numbered is the latest connection's number. portsTaken counts the ports of --cport beyond the first ones.
	numbered   atomic.Uint32
	portsTaken atomic.Int64
}

func newConnector(r *run, dialer session.Dialer, channel *control.Dialled, numbered uint32) *connector {
	dialer.First, dialer.Reserved = false, nil
	dialer.Options.Peer, dialer.Options.Tuning = channel.Conn.RemoteAddr(), tuning(r.Test)
	// The receiver is known to be there, and a full queue can hold a handshake up for long.
	dialer.Timeout = max(r.Test.StallTimeout, r.Test.ConnectTimeout).Std()
	dialer.OnDamage = func() { r.streams.count(func(counts *control.Counts) { counts.Redials++ }) }
	c := &connector{run: r, dialer: dialer, control: channel, pace: NewDialPace()}
	c.numbered.Store(numbered)
	return c
}

// NewDialPace spaces the connections that a run opens after its first ones.
func NewDialPace() *rate.Limiter { return rate.NewLimiter(dialsPerSecond, 32) }

func (c *connector) nextNumber() uint32 { return c.numbered.Add(1) }

func (c *connector) awaitTurn(ctx context.Context) error { return c.pace.Wait(ctx) }

// openFirst opens a stream for every slot, from the given ports if there are any.
func (c *connector) openFirst(slots []*slot, ports []int) error {
	group, ctx := errgroup.WithContext(c.run.state.stopping)
	group.SetLimit(handshakesAtOnce)
	for i, slot := range slots {
		plan, port := slot.plan(c.nextNumber()), 0
		if ports != nil {
			port = ports[i]
		}
		group.Go(func() (err error) {
			slot.stream, err = c.open(ctx, plan, port)
			return err
		})
	}
	err := group.Wait()
	var plans []control.Plan
	for _, slot := range slots {
		if slot.stream != nil {
			plans = append(plans, slot.stream.Plan)
		}
	}
	c.run.send(&control.Legacy{Streams: plans})
	return err
}

// openLater opens a stream while the run is under way.
func (c *connector) openLater(plan control.Plan) (s *stream, err error) {
	for tries := 0; tries == 0 || tries < 1000 && errors.Is(err, transport.ErrPortTaken); tries++ {
		port := 0
		if plan.ID.Attempt == 0 {
			port = c.run.Test.LaterPort(c.portsTaken.Add(1))
		}
		s, err = c.open(c.run.state.alive, plan, port)
	}
	if err == nil {
		c.run.send(&control.Legacy{Streams: []control.Plan{s.Plan}})
	}
	return s, err
}

func (c *connector) open(ctx context.Context, plan control.Plan, port int) (*stream, error) {
	dialer, join, reply := c.dialer, &control.Join{ID: plan.ID}, new(control.Reply)
	plan.Pinned = port != 0
	dialer.Options.Port, dialer.Options.Pinned = port, plan.Pinned
	dialer.Options.OnBadRecord = c.run.badRecords.On(plan.ID.Connection)
	dialer.Options.OddPort = (int(plan.ID.Connection)+plan.ID.Attempt)%2 == 0
	dialer.Options.AnyPort = plan.ID.Connection > chosenPorts && plan.ID.Connection%16 >= 2
	conn, err := session.Open(ctx, dialer, func(conn transport.Conn) *control.Request {
		join.Try, join.Socket = join.Try+1, transport.Describe(conn)
		return &control.Request{Secret: c.control.Secret, Join: join}
	}, reply)
	switch {
	case errors.Is(err, session.ErrWrongToken), errors.Is(err, session.ErrVersion),
		err == nil && reply.Instance != c.control.Instance:
		err = fmt.Errorf("connections to %s reach different receivers, as they do behind a load balancer",
			c.run.Address)
		err = hint.With(err, "dial one receiver by its own address")
	case err == nil && reply.Refusal != "":
		err = fmt.Errorf("%s refused a connection: %s", c.run.Address, reply.Refusal)
	case err == nil:
		socket := c.run.newSocket(plan.ID, conn, reply.Socket)
		c.run.recording.Add(plan.ID, socket.tap)
		return c.run.streams.add(plan, socket)
	}
	if conn != nil {
		_ = conn.Close()
	}
	return nil, err
}
