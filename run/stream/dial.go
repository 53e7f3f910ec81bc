package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// chosenPorts is how many connections choose their port. Of the later ones, one in eight does.
const chosenPorts = 1024

// commandsAtOnce is how many commands may be logging in. From ten on, sshd turns some away.
const commandsAtOnce = 9

// Dialling is how to reach the listener.
type Dialling struct {
	// Dialer is the one that opened the channel.
	Dialer session.Dialer
	// Instance is the process that answered there.
	Instance string
	// Ports, if set, has the source port of each of the first connections.
	Ports []int
	// BadRecords takes the damage that TLS finds.
	BadRecords *evidence.BadRecords
	// OnOpened, if set, is called for each of the first connections.
	OnOpened func(event.Flow)
}

// Dialer is the dialler's carrier. It implements core.Carrier.
type Dialer struct {
	*Carrier
	Dialling
	slots []*slot
	pace  *rate.Limiter
	// portsTaken counts the ports of --cport beyond the first ones.
	portsTaken atomic.Int64
}

// Dial returns the dialler's carrier.
func Dial(config Config, dialling Dialling) *Dialer {
	d := &Dialer{Carrier: newCarrier(config), Dialling: dialling, pace: core.NewDialPace()}
	test, dialer := d.Run.Test, &d.Dialer
	dialer.First, dialer.Reserved = false, nil
	dialer.Options.Peer, dialer.Options.Tuning = d.Channel.Conn.RemoteAddr(), core.Tuning(test)
	// The receiver is known to be there, and a full queue can hold a handshake up for long.
	dialer.Timeout = max(test.StallTimeout, test.ConnectTimeout).Std()
	dialer.OnDamage = func() { d.Peer.Count(event.Forward, func(c *core.Counts) { c.Redials++ }) }
	d.slots, d.resend = newSlots(test), d.carryAgain
	resending.Handle(d.Channel, func(plan Plan) (control.None, error) { return control.None{}, d.carryAgain(plan) })
	return d
}

// Open opens a stream for every slot.
func (d *Dialer) Open() error {
	group, ctx := errgroup.WithContext(d.Run.Stopping)
	group.SetLimit(core.DialsAtOnce)
	if d.Run.Test.Via == settings.ViaCommand {
		group.SetLimit(commandsAtOnce)
	}
	for i, slot := range d.slots {
		plan, port := slot.plan(d.Run.Number(1)), 0
		if d.Ports != nil {
			port = d.Ports[i]
		}
		group.Go(func() (err error) {
			slot.stream, err = d.open(ctx, plan, port)
			return err
		})
	}
	err := group.Wait()
	var plans []Plan
	for _, slot := range d.slots {
		if s := slot.stream; s != nil {
			plans = append(plans, s.Plan)
			d.announce(s)
		}
	}
	// Senders that began before the answer would hold up a long list, and fill the kernel's memory meanwhile.
	ctx, cancel := d.Run.Within(d.Run.Test.StallTimeout.Std())
	defer cancel()
	_, _ = openingFirst.Call(ctx, d.Channel, plans) // a loss shows on the channel
	return err
}

func (d *Dialer) announce(s *stream) {
	if d.OnOpened != nil {
		both := s.sockets(s.sending)
		d.OnOpened(event.Flow{
			Direction: s.Direction, Connection: s.ID.Connection, Sender: both.Sender, Receiver: both.Receiver,
			SourcePort: event.SourcePort(s.Direction, both.Sender, both.Receiver),
		})
	}
}

// Carry runs every slot to its end.
func (d *Dialer) Carry() {
	var running sync.WaitGroup
	for _, slot := range d.slots {
		running.Go(func() { d.fill(slot) })
	}
	running.Wait()
}

// fill carries a slot's streams, one after another.
func (d *Dialer) fill(slot *slot) {
	for slot.stream != nil {
		d.carry(slot.stream)
		if !d.Run.Test.Shape.Churns() {
			return
		}
		settled := d.awaitSettlement(slot.stream)
		if settled.CutShort {
			// A slot with no other shape would get nowhere.
			slot.shape = settings.Saturate
		}
		slot.count(settled.Carried)
		slot.count(d.Run.Cede(d.Peer, slot.direction, slot.left))
		if slot.left <= 0 || d.pace.Wait(d.Run.Stopping) != nil {
			return
		}
		var err error
		if slot.stream, err = d.openLater(slot.plan(d.Run.Number(1))); err != nil {
			d.Run.Lose(err.Error())
		}
	}
}

// carryAgain is resend at the dialler.
func (d *Dialer) carryAgain(plan Plan) error {
	if err := d.pace.Wait(d.Run.Connected); err != nil {
		return err
	}
	s, err := d.openLater(plan)
	if err == nil {
		d.carry(s)
	}
	return err
}

// openLater opens a stream while the run is under way.
func (d *Dialer) openLater(plan Plan) (s *stream, err error) {
	for tries := 0; tries == 0 || tries < 1000 && errors.Is(err, transport.ErrPortTaken); tries++ {
		port := 0
		if plan.isFirst() {
			port = d.Run.Test.LaterPort(d.portsTaken.Add(1))
		}
		s, err = d.open(d.Run.Connected, plan, port)
	}
	if err == nil {
		_ = openedLater.Send(d.Channel, s.Plan) // a plan can always be encoded
	}
	return s, err
}

func (d *Dialer) open(ctx context.Context, plan Plan, port int) (*stream, error) {
	dialer, join, reply := d.Dialer, &control.Join{ID: plan.ID}, new(control.Reply)
	plan.Pinned = port != 0
	dialer.Options.Port, dialer.Options.Pinned = port, plan.Pinned
	dialer.Options.OnBadRecord = d.BadRecords.On(plan.ID.Connection)
	dialer.Options.OddPort = (int(plan.ID.Connection)+plan.ID.Attempt)%2 == 0
	dialer.Options.AnyPort = plan.ID.Connection > chosenPorts && plan.ID.Connection%16 >= 2
	peerLabel := func() uint32 { return 0 }
	conn, err := session.Open(ctx, dialer, func(conn transport.Conn) *control.Request {
		if d.Run.KeepLabels {
			peerLabel = transport.WatchFlowLabel(conn)
		}
		join.Try, join.Socket = join.Try+1, transport.Describe(conn)
		return &control.Request{Secret: d.Channel.Secret, Join: join}
	}, reply)
	switch {
	case errors.Is(err, session.ErrWrongToken), errors.Is(err, session.ErrVersion),
		err == nil && reply.Instance != d.Instance:
		err = fmt.Errorf("connections to %s reach different receivers, as they do behind a load balancer",
			d.Run.Address)
		err = hint.With(err, "dial one receiver by its own address, or give a Kubernetes Service "+
			"sessionAffinity: ClientIP")
	case err == nil && reply.Refusal != "":
		err = fmt.Errorf("%s refused a connection: %s", d.Run.Address, reply.Refusal)
	case err == nil:
		socket := d.newSocket(plan.ID, conn, reply.Socket)
		socket.peerLabel = peerLabel()
		d.Recording.Add(plan.ID, socket.tap)
		return d.add(plan, socket)
	}
	if conn != nil {
		_ = conn.Close()
	}
	return nil, err
}
