package run

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"wireproof/internal/control"
	"wireproof/internal/datagram"
	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/settings"
	"wireproof/internal/transport"
	"wireproof/internal/wire"
)

// datagrams is one end's datagram flows: all the data under -u, and otherwise
// those of a follow-up. One session is open at a time. Any goroutine may call it.
type datagrams struct {
	run    *run
	token  string
	secret uint64
	// port is nil at the client, and at a listener that has no IP address.
	port *datagram.Port

	mu      sync.Mutex
	session *datagram.Session
	// sending ends with the session. Senders is who may still be using it.
	sending context.Context
	stop    context.CancelFunc
	senders sync.WaitGroup
	// past and results are of the sessions that have ended.
	past    control.Counts
	results []control.StreamResult
	over    bool
}

func (d *datagrams) config(flows control.Flows) datagram.Config {
	test := d.run.Test
	config := datagram.Config{
		Token: d.token, Secret: d.secret, Parallel: flows.Parallel, Directions: flows.Directions, First: flows.First,
		Format: wire.Format{Checksum: test.Checksum}, Source: d.payloads(), Damaged: d.report, Bytes: math.MaxInt64,
		Options:        transport.Options{Bind: test.Bind, Device: test.BindDevice, Tuning: tuning(test)},
		ConnectTimeout: test.ConnectTimeout.Std(), StallTimeout: test.StallTimeout.Std(),
		Routed: d.run.capture.addDatagrams,
	}
	ways := int64(len(test.Directions()))
	if !test.UDP {
		// A follow-up takes most of -b from the streams, and leaves them enough not to stall.
		config.MaxBitrate, config.Sending = int64(test.Bitrate)/ways*3/4, d.run.source.pacer.Charge
		config.MinBitrate = flows.MinBitrate
		config.ConnectTimeout = min(config.ConnectTimeout, followUpConnect)
		return config
	}
	config.Format.Mirror, config.Format.Length = test.Mirrored(), int(test.Length)
	config.Bitrate = int64(test.Bitrate) / ways
	if test.Bytes > 0 {
		config.Bytes = int64(test.Bytes) / ways
	}
	if d.run.role == event.Dialer {
		config.Bytes += int64(test.Bytes) % ways
	}
	return config
}

// payloads is nil at an end that lacks the payload file of -u.
func (d *datagrams) payloads() payload.Source {
	test := d.run.Test
	if test.UDP && test.PayloadFile != "" {
		return d.run.source.payloads()
	}
	return payload.NewGenerator(test.Pattern, test.Seed, datagram.Largest, d.run.source.addresses)
}

// accept opens the listener's end of some flows.
func (d *datagrams) accept(flows control.Flows) error {
	if d.port == nil {
		return errors.New("it does not listen on an IP address")
	}
	if flows.Parallel < 1 || flows.Parallel > settings.MaxFlows || len(flows.Directions) < 1 ||
		len(flows.Directions) > 2 {
		return errors.New("the flows are malformed")
	}
	session, err := d.port.Accept(d.config(flows))
	if err != nil {
		return err
	}
	return d.adopt(session)
}

func (d *datagrams) adopt(session *datagram.Session) error {
	d.mu.Lock()
	refused := d.over || d.session != nil
	if !refused {
		d.session = session
		parent := d.run.state.alive
		if d.run.Test.UDP {
			parent = d.run.state.stopping
		}
		d.sending, d.stop = context.WithCancel(parent)
	}
	d.mu.Unlock()
	if refused {
		session.Close()
		return errOver
	}
	return nil
}

// send returns when this end's datagrams have been sent, and have arrived or been lost.
func (d *datagrams) send() error {
	d.mu.Lock()
	session, ctx := d.session, d.sending
	if session == nil || ctx.Err() != nil {
		d.mu.Unlock()
		return nil
	}
	d.senders.Add(1)
	d.mu.Unlock()
	defer d.senders.Done()
	if !d.run.state.await(d.run.state.begun) {
		return nil
	}
	if !d.run.Test.UDP {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, followUpTime)
		defer cancel()
	}
	payloads := d.payloads()
	if payloads == nil && slices.Contains(d.run.Test.Directions(), d.run.outward()) {
		return errNoFile
	}
	err := session.Send(ctx, payloads)
	if err != nil && d.run.Test.UDP {
		d.run.state.stop()
	}
	return err
}

// end closes the session, if one is open, and returns what it counted.
func (d *datagrams) end() control.DatagramCounts {
	d.mu.Lock()
	session := d.session
	if session != nil {
		d.stop()
	}
	d.mu.Unlock()
	if session == nil {
		return control.DatagramCounts{}
	}
	d.senders.Wait()
	session.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	var own control.Counts
	if d.session != session {
		return own.Datagrams
	}
	d.addSession(&own)
	d.addSession(&d.past)
	d.session = nil
	if d.run.Itemised && d.run.Test.UDP {
		inward := d.run.outward().Opposite()
		for _, flow := range session.Flows() {
			d.results = append(d.results, control.StreamResult{
				Connection:    flow.Connection,
				Direction:     inward,
				SourcePort:    sourcePort(inward, flow.Sender, flow.Receiver),
				BytesVerified: flow.BytesVerified,
				Mismatches:    flow.Damaged,
			})
		}
	}
	return own.Datagrams
}

// close ends the session, takes no more, and returns the result of each flow of an itemised run.
func (d *datagrams) close() []control.StreamResult {
	d.mu.Lock()
	d.over = true
	d.mu.Unlock()
	d.end()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.results
}

// addTo adds all that the flows have counted.
func (d *datagrams) addTo(counts *control.Counts) {
	d.mu.Lock()
	defer d.mu.Unlock()
	sum := d.past
	if d.session != nil {
		d.addSession(&sum)
	}
	counts.Sent, counts.Wire, counts.Datagrams = counts.Sent+sum.Sent, counts.Wire+sum.Wire, sum.Datagrams
	for pattern, verified := range sum.Verified {
		counts.Verified[pattern] += verified
	}
}

// addSession leaves a follow-up's payload out, as that is not what the user asked to send.
func (d *datagrams) addSession(to *control.Counts) {
	counts, all := d.session.Counts(), &to.Datagrams
	all.Sent, all.Received, all.Damaged = all.Sent+counts.Sent, all.Received+counts.Received, all.Damaged+counts.Damaged
	all.Reordered, all.Duplicates = all.Reordered+counts.Reordered, all.Duplicates+counts.Duplicates
	to.Wire += counts.WireBytes
	if d.run.Test.UDP {
		to.Sent, to.Verified = counts.BytesSent, counts.Verified
	}
}

// report takes a damaged datagram.
func (d *datagrams) report(damage datagram.Damage) {
	r, m := d.run, &damage.Mismatch
	m.Pattern, m.Stamped = patternName(damage.Pattern), damage.Pattern != payload.NotGenerated
	r.streams.count(func(counts *control.Counts) { counts.Damaged[damage.Pattern]++ })

	if r.Test.OnMismatch == settings.Abort {
		r.state.stop()
	}
	on := flow{opened: damage.Opened, ours: damage.Receiver, theirs: damage.Sender}
	on.id.Connection = damage.Connection
	r.submit(&damage.Fault, on)
}

// answer takes the listener's part in the client's three steps.
func (d *datagrams) answer(q *control.Question, a *control.Answer) {
	var err error
	switch {
	case q.OpenFlows != nil:
		err = d.accept(*q.OpenFlows)
	case q.SendFlows:
		err = d.send()
	case q.EndFlows:
		a.Datagrams = d.end()
	}
	if err != nil {
		a.Error, a.Blocked = err.Error(), errors.Is(err, datagram.ErrBlocked)
	}
}

// datagramTotals is nil for a run that used none.
func (r *run) datagramTotals(now snapshot) *event.Datagrams {
	ours, theirs := r.counts().Datagrams, now.theirs.Counts.Datagrams
	if !r.Test.UDP && ours.Sent+theirs.Sent+ours.Received+theirs.Received == 0 {
		return nil
	}
	all := &event.Datagrams{
		// A peer that was lost may have sent more than it lived to tell.
		Sent:     max(ours.Sent, theirs.Received) + max(theirs.Sent, ours.Received),
		Received: ours.Received + theirs.Received, Damaged: ours.Damaged + theirs.Damaged,
		Reordered: ours.Reordered + theirs.Reordered, Duplicates: ours.Duplicates + theirs.Duplicates,
	}
	outcome := r.faults.Outcome()
	all.Lost = all.Sent - all.Received
	all.Discarded = outcome.DiscardedDatagrams(event.Forward) + outcome.DiscardedDatagrams(event.Reverse)
	return all
}
