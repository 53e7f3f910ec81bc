package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/run/http"
	"wireproof/run/stream"
	"wireproof/run/udp"
)

// Dial runs a job as the dialler. It emits every event but the summary, which it
// returns. An error means that the test could not run. The end of ctx drains the run.
func Dial(ctx context.Context, end End, job Job) (*event.Summary, error) {
	summary, err := dialJob(ctx, end, job)
	if summary != nil && job.Parent == "" {
		summary.Setup = job.setup(summary)
	}
	return summary, err
}

func dialJob(ctx context.Context, end End, job Job) (*event.Summary, error) {
	job.Test = job.Test.Seeded()
	spec := core.Spec{
		ID: NewID(), Parent: job.Parent, Test: job.Test, FileSize: len(job.File), Injected: job.Injected,
		Address: job.Address, Words: job.words(), Command: job.Command(),
		FastPath: job.FastPath, KeepLabels: job.KeepLabels, Itemised: job.OnStream != nil,
	}
	if err := check(spec, event.Forward); err != nil {
		return nil, err
	}
	if job.Permits != nil {
		if err := job.Permits(job.Test); err != nil {
			return nil, err
		}
	}
	if job.TransportFor != nil {
		var err error
		if job.Transport, err = job.TransportFor(job.Test); err != nil {
			return nil, err
		}
	}
	if job.Ports != nil && len(job.Ports) != job.Test.Connections() {
		return nil, fmt.Errorf("%d source ports were given for %d connections", len(job.Ports), job.Test.Connections())
	}
	if site, ok := job.Transport.(*http.Site); ok {
		return site.Run(ctx, end, spec, job.Dialer(end.Token), job.File)
	}
	c, err := dial(ctx, end, job, spec)
	if err != nil {
		return nil, err
	}
	summary, err := c.test(ctx)
	if err != nil || !job.Test.Reconnect {
		return summary, err
	}
	return reconnect(ctx, end, c, summary), nil
}

// client is the dialling end of a run that has a control channel.
type client struct {
	*link
	job     Job
	carrier core.Carrier
}

// dial opens the control channel and proposes the run. The caller must test it.
func dial(ctx context.Context, end End, job Job, spec core.Spec) (*client, error) {
	dialer, records := job.Dialer(end.Token), new(evidence.BadRecords)
	dialer.Options.OnBadRecord = records.On(event.ControlConnection)
	channel, err := control.Dial(ctx, dialer, spec.Test.StallTimeout.Std())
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
	local := core.NewLocal(end, channel.Conn.Conn, event.Dialer)
	spec.Dialer = local.Greeting
	listener, err := running.Propose(ctx, channel, spec)
	damaged, _ := channel.Damaged()
	if evident := (damaged > 0 || records.Any()) && errors.Is(err, transport.ErrUnreachable); err != nil && !evident {
		return nil, err
	}
	r := core.New(end, spec, local, job.File, listener.Socket)
	// After an error the channel is dead, and the run only reports the damage that ended it.
	peer := r.Unknown
	if err == nil {
		peer = r.AddPeer(listener)
	}
	peer.Count(event.Forward, func(c *core.Counts) { c.Redials = channel.Redials })
	c := &client{link: newLink(r, peer, channel.Channel), job: job}
	records.ReportTo(func(f *evidence.Fault) { r.Report(peer, f, core.Sockets{}) })
	c.chooseCarrier(end.Token, stream.Dialling{
		Dialer: dialer, Instance: channel.Instance, Ports: job.ports(), BadRecords: records, OnOpened: job.OnOpened,
	})
	return c, nil
}

// chooseCarrier takes datagrams under -u, and otherwise streams, with a share of datagrams where that can show more.
func (c *client) chooseCarrier(token session.Token, dialling stream.Dialling) {
	streamConfig, datagramConfig := c.carrierConfigs(token)
	datagrams := udp.NewDialer(datagramConfig, dialling.Ports, c.job.Inject)
	c.datagrams, c.carrier = datagrams.Carrier, datagrams
	if c.Test.UDP {
		return
	}
	streams := stream.Dial(streamConfig, dialling)
	c.streams, c.carrier = streams.Carrier, streams
	if c.discards != nil {
		c.carrier = c.discards.Beside(streams, datagrams)
	}
}

// test takes the run from its first data connection to its summary.
func (c *client) test(ctx context.Context) (*event.Summary, error) {
	c.start(ctx)
	failure := c.Drive(c.carrier, func() {
		if c.Tests(event.Reverse) {
			file.Send(c.Stopping, c.channel, c.job.File)
		}
		_ = beginning.Send(c.channel, control.None{})
	})
	c.awaitPeerFinal()
	c.finalise()
	summary := c.conclude()
	if failure != nil && summary.Verdict != event.Corrupt {
		return nil, failure
	}
	if now := c.Snapshot(); c.job.OnStream != nil {
		for _, flow := range slices.Concat(now.Theirs.Flows, now.Ours.Flows) {
			c.job.OnStream(flow)
		}
	}
	return summary, nil
}
