package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
	"wireproof/run/udp"
)

// client is the dialling end of a run.
type client struct {
	*run
	job       Job
	connector *connector
	flows     *udp.Client
}

// dial opens the control channel and proposes the run. Its data connections are
// numbered after the given one.
func dial(ctx context.Context, end End, job Job, open control.Open, connections uint32) (*client, error) {
	dialer, records := job.Dialer(end.Token), new(evidence.BadRecords)
	dialer.Options.OnBadRecord = records.On(0)
	channel, err := control.Dial(ctx, dialer, open.Test.StallTimeout.Std())
	if err != nil {
		return nil, err
	}
	if job.Instance != "" && channel.Instance != job.Instance {
		// Otherwise the result would stand for the wrong pair.
		channel.Abort()
		return nil, fmt.Errorf("from %s, %s is not the receiver that the coordinator reached there",
			end.Name, job.Address)
	}
	if job.OnReached != nil {
		job.OnReached()
	}
	hosts := newHosts(end, channel.Conn.Conn, event.Dialer)
	open.Dialer = hosts.self
	hosts.peer, err = control.Running.Propose(ctx, channel, open)
	damaged, _ := channel.Damaged()
	evident := (damaged > 0 || records.Any()) && errors.Is(err, transport.ErrUnreachable)
	if err != nil && !evident {
		return nil, err
	} else if err != nil {
		// The channel is dead, and the run that follows only reports the damage that ended it.
		hosts.peer.Host.Node = event.Node{Address: job.Address}
	}
	c := &client{job: job, run: newRun(setup{
		End: end, open: open, role: event.Dialer, hosts: hosts, file: job.File, inject: job.Inject,
		conn: channel.Conn, channel: channel.Channel, secret: channel.Secret, maxTime: job.MaxTime,
	})}
	c.streams.count(func(counts *control.Counts) { counts.Redials = channel.Redials })
	c.badRecords = records
	records.ReportTo(c.reportBadRecord)
	c.connector = newConnector(c.run, dialer, channel, connections)
	c.flows = &udp.Client{
		End: c.datagrams, Channel: c.channel, Numbered: &c.connector.numbered,
		Address: c.Address, Remote: transport.AddrPort(channel.Conn.RemoteAddr()),
	}
	c.resend = c.carryRetry
	return c, nil
}

// test takes the run from its first data connection to its summary.
func (c *client) test(ctx context.Context) (*event.Summary, error) {
	c.start(ctx)
	slots, failure := c.open()
	if failure != nil && !errors.Is(failure, transport.ErrUnreachable) && c.state.stopping.Err() == nil {
		c.state.update(func(s *control.Status) { s.Failure = failure.Error() })
		c.send(&control.Legacy{Status: new(c.status())})
		c.channel.Close()
	} else {
		if failure != nil && !errors.Is(failure, context.Canceled) {
			c.state.lose(failure.Error())
		}
		c.beginBothEnds()
	}
	for _, slot := range slots {
		if slot.stream != nil && c.job.OnOpened != nil {
			c.job.OnOpened(slot.stream.flow())
		}
	}
	c.drive(ctx, slots)
	c.state.await(c.state.peerFinal)
	c.finalise()
	summary, err := c.conclude()
	if err != nil {
		// err is the same failure as text, without its hint.
		return nil, failure
	}
	if now := c.state.snapshot(); c.job.OnStream != nil {
		for _, result := range slices.Concat(now.theirs.Streams, now.ours.Streams) {
			c.job.OnStream(result)
		}
	}
	return summary, nil
}

// open opens the data connections, or the flows that take their place.
func (c *client) open() ([]*slot, error) {
	if c.Test.UDP {
		return nil, c.openDatagrams()
	}
	slots := newSlots(c.Test)
	return slots, c.connector.openFirst(slots, c.job.ports())
}

func (c *client) beginBothEnds() {
	if c.receives() {
		control.PayloadFile.Send(c.state.stopping, c.channel, c.job.File)
	}
	if c.Test.Connections() > maxWindowed {
		// The answer comes once the listener has taken up every stream. Senders that began
		// before would hold up that long message, and fill the kernel's memory meanwhile.
		c.channel.Ask(control.Question{}, c.Test.StallTimeout.Std())
	}
	c.send(&control.Legacy{Begin: true})
	c.begin()
}

// drive runs every slot to its end.
func (c *client) drive(ctx context.Context, slots []*slot) {
	if limit := c.Test.Limit(); limit > 0 {
		defer time.AfterFunc(limit, c.state.stop).Stop()
	}
	var running, following sync.WaitGroup
	streams, streamsEnded := context.WithCancel(context.Background())
	following.Go(func() { c.followUp(ctx, streams) })
	if c.Test.UDP {
		running.Go(c.carryDatagrams)
	}
	for _, slot := range slots {
		running.Go(func() { c.fill(slot) })
	}
	running.Wait()
	elapsed := c.state.snapshot().elapsed()
	streamsEnded()
	following.Wait()
	c.state.update(func(s *control.Status) { s.Elapsed, s.Finished = elapsed, true })
	c.state.stop()
}

// fill carries a slot's streams, one after another.
func (c *client) fill(slot *slot) {
	for slot.stream != nil {
		c.carry(slot.stream)
		if !slot.wantsAnother() || c.connector.awaitTurn(c.state.stopping) != nil {
			return
		}
		var err error
		slot.stream, err = c.connector.openLater(slot.plan(c.connector.nextNumber()))
		if err != nil {
			c.state.lose(err.Error())
		}
	}
}

// carryRetry opens a retry stream and runs it. It is run.resend at the client.
func (c *client) carryRetry(plan control.Plan) error {
	if err := c.connector.awaitTurn(c.state.alive); err != nil {
		return err
	}
	s, err := c.connector.openLater(plan)
	if err == nil {
		c.carry(s)
	}
	return err
}
