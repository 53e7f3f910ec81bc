package run

import (
	"context"
	"errors"
	"fmt"
	"math"

	"wireproof/internal/control"
	"wireproof/internal/datagram"
	"wireproof/internal/hint"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// This file is the client's three steps with datagrams: open, send and end.

// forever is for a question that only the end of the channel cuts short.
const forever = math.MaxInt64

// openFlows opens both ends of some flows, from the given ports if there are any.
func (c *client) openFlows(ctx context.Context, flows control.Flows, ports []int) error {
	remote := transport.AddrPort(c.connector.control.Conn.RemoteAddr())
	if !remote.IsValid() {
		return errors.New("datagrams need a receiver with an IP address")
	} else if datagram.Available != nil {
		return datagram.Available
	}
	count := uint32(flows.Parallel * len(flows.Directions))
	flows.First = c.connector.numbered.Add(count) - count + 1
	if told := c.channel.Ask(control.Question{OpenFlows: &flows}, forever); told.Error != "" {
		return fmt.Errorf("%s cannot take datagrams: %s", c.Address, told.Error)
	}
	config := c.datagrams.config(flows)
	config.Ports, config.Inject = ports, c.job.Inject
	session, err := datagram.Dial(ctx, remote, config)
	if err != nil {
		c.endFlows()
		return err
	}
	return c.datagrams.adopt(session)
}

// sendFlows returns when both ends have sent their datagrams.
func (c *client) sendFlows() error {
	answer := make(chan *control.Answer, 1)
	go func() { answer <- c.channel.Ask(control.Question{SendFlows: true}, forever) }()
	err := c.datagrams.send()
	told := <-answer
	if err != nil || told.Error == "" {
		return err
	} else if told.Blocked {
		return transport.Mark(errors.New(told.Error), datagram.ErrBlocked)
	}
	return errors.New(told.Error)
}

// endFlows closes both ends, and returns what each counted.
func (c *client) endFlows() (dialer, listener control.DatagramCounts) {
	listener = c.channel.Ask(control.Question{EndFlows: true}, forever).Datagrams
	return c.datagrams.end(), listener
}

// openDatagrams takes the place of the data connections under -u.
func (c *client) openDatagrams() error {
	flows := control.Flows{Parallel: c.Test.Parallel, Directions: c.Test.Directions()}
	err := c.openFlows(c.state.stopping, flows, c.job.ports())
	if _, tooLong := errors.AsType[*datagram.TooLongError](err); tooLong {
		return hint.With(err, "leave -l out to fill the MTU")
	}
	if errors.Is(err, datagram.ErrBlocked) {
		c.adviseOnFirewall()
		return transport.Mark(err, transport.ErrUnreachable)
	}
	return err
}

// carryDatagrams runs the flows of -u to their end.
func (c *client) carryDatagrams() {
	err := c.sendFlows()
	if errors.Is(err, datagram.ErrBlocked) {
		c.adviseOnFirewall()
	}
	if err != nil {
		c.state.lose(err.Error())
	}
}

func (c *client) adviseOnFirewall() { c.state.note(say.OpenUDP(c.udpPort(), c.hosts.peer.Host.Node)) }

func (c *client) udpPort() int {
	return int(transport.AddrPort(c.connector.control.Conn.RemoteAddr()).Port())
}
