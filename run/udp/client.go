package udp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
)

// Forever is a time without a limit.
const Forever = time.Duration(math.MaxInt64)

// Client is the dialler's End, which takes both ends through three steps: Open, Send and Finish.
type Client struct {
	*End
	Channel *control.Channel
	// Address is the listener's as the user gave it, and Remote as the channel reached it.
	Address string
	Remote  netip.AddrPort
	// Numbered is the number of the run's latest connection. Flows are numbered after it.
	Numbered *atomic.Uint32
}

// Open opens both ends of some flows, from the given ports if there are any.
func (c *Client) Open(ctx context.Context, flows control.Flows, ports []int) error {
	if !c.Remote.IsValid() {
		return errors.New("datagrams need a receiver with an IP address")
	} else if Available != nil {
		return Available
	}
	count := uint32(flows.Parallel * len(flows.Directions))
	flows.First = c.Numbered.Add(count) - count + 1
	told := c.Channel.Ask(control.Question{OpenFlows: &flows}, Forever)
	if told.Error != "" {
		return fmt.Errorf("%s cannot take datagrams: %s", c.Address, told.Error)
	}
	config, deadline := c.config(flows), time.Now().Add(min(c.TimeLeft(), told.TimeLeft))
	config.Ports = ports
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errOutOfTime)
	defer cancel()
	session, err := Dial(ctx, c.Remote, config)
	if err != nil {
		c.Finish()
		return outOfTime(ctx, err)
	}
	return c.adopt(session, deadline)
}

// Send returns when both ends have sent their datagrams.
func (c *Client) Send() error {
	answer := make(chan *control.Answer, 1)
	go func() { answer <- c.Channel.Ask(control.Question{SendFlows: true}, Forever) }()
	err := c.send()
	told := <-answer
	if err != nil || told.Error == "" {
		return err
	} else if told.Blocked {
		return transport.Mark(errors.New(told.Error), ErrBlocked)
	}
	return errors.New(told.Error)
}

// Finish closes the flows at both ends, and returns what each counted.
func (c *Client) Finish() (dialer, listener event.Datagrams) {
	listener = c.Channel.Ask(control.Question{EndFlows: true}, Forever).Datagrams
	return c.endSession(), listener
}
