package investigate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/run"
)

// Link is a host that dials and its receiver, whichever way data flows.
type Link struct {
	driver *Driver
	runner fleet.Runner
	job    run.Job
	// run makes one run of the series.
	run   func(context.Context, run.Job, func(*event.Mismatch)) (Outcome, error)
	ports *ports
	// tracer is nil until the first probe.
	tracer fleet.Tracer
}

// Pin holds the link to the one address and process that answer now, since
// a name may have several addresses and the data must go where the probes do.
func (l *Link) Pin(ctx context.Context) (trace.Ends, error) {
	if err := l.openTracer(ctx); err != nil {
		return trace.Ends{}, err
	}
	ends := l.tracer.Ends()
	l.job.Instance, l.job.Transport = ends.Instance, transport.TCP(ends.Receiver.String())
	return ends, nil
}

// NewPort returns a source port that it has not returned before.
func (l *Link) NewPort(ctx context.Context) (int, error) { return l.ports.next(ctx) }

// Free says whether a source port is free on the host that dials.
func (l *Link) Free(ctx context.Context, port int) (bool, error) {
	free, err := l.runner.FreePorts(context.WithoutCancel(ctx), port, 1)
	return slices.Contains(free, port), err
}

// Job is a test over the link.
func (l *Link) Job(test settings.Test) run.Job {
	job := l.job
	job.Test = test
	return job
}

// Run makes one run of the series, whose mismatches go to seen, and lists its connections.
// A run that the end of ctx kept from beginning is empty, and no error.
func (l *Link) Run(ctx context.Context, job run.Job, seen func(*event.Mismatch)) (Outcome, []run.FlowResult, error) {
	var results []run.FlowResult
	job.OnStream = func(result run.FlowResult) { results = append(results, result) }
	got, err := l.run(ctx, job, seen)
	if err != nil && l.driver.Begun() && ctx.Err() != nil {
		return Outcome{Summary: &event.Summary{}, Empty: true}, nil, nil
	} else if err != nil {
		return got, nil, err
	}
	// A handshake that failed may have met the fault, so the series cannot end as intact.
	for _, err := range got.Failed {
		l.driver.AddReason(err.Error())
	}
	l.driver.addLabels(got.Hosts)
	return got, results, nil
}

func (l *Link) openTracer(ctx context.Context) error {
	if l.tracer != nil {
		return nil
	}
	tracer, err := l.runner.Trace(ctx, l.driver.end, l.job)
	if err == nil {
		l.tracer = tracer
	}
	return err
}

// path is the Path over a link. Each round is a run.
type path struct {
	*Link
	direction event.Direction
	test      settings.Test
	probe     trace.Prober
	// untraceable says why the receiver's probes would take other routes than the data, if they would.
	untraceable error
	// bytesPerSecond is what the latest round carried.
	bytesPerSecond float64
}

// Path is one direction of the link, whose rounds send the test's traffic.
func (l *Link) Path(direction event.Direction, test settings.Test) Path {
	p := &path{Link: l, direction: direction, test: test}
	p.probe = func(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
		if err := l.openTracer(ctx); err != nil {
			return nil, err
		}
		return l.tracer.Probe(ctx, direction, probes)
	}
	if test.UDP {
		p.probe = trace.Datagrams(p.probe)
	}
	return p
}

func (p *path) Probe(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	if p.untraceable != nil {
		return nil, p.untraceable
	}
	return p.probe(ctx, probes)
}

func (p *path) Send(ctx context.Context, round Round) ([]Carried, int64, error) {
	job := p.jobFor(round)
	hits, places := map[uint32][]time.Time{}, map[uint32][]event.DamagePlace{}
	got, results, err := p.Run(ctx, job, func(m *event.Mismatch) {
		// A datagram beside TCP may have taken another route than any of the flows.
		if m.Datagram != p.test.UDP && !round.Back {
			p.driver.DatagramsDamaged.Store(true)
			return
		}
		if hits[m.Connection] = append(hits[m.Connection], m.Time); m.Place != "" {
			places[m.Connection] = append(places[m.Connection], m.Place)
		}
		if m.Flow != nil && !m.OnControl() && m.Direction == event.Reverse && !round.Back {
			p.untraceable = cmp.Or(p.untraceable, trace.Traceable(*m.Flow, job.Pinned()))
		}
	})
	if err != nil || got.Took == 0 {
		return nil, 0, err
	}
	p.bytesPerSecond = float64(got.BytesSent) / got.Took.Seconds()
	var carried []Carried
	for _, r := range results {
		if r.Datagram == p.test.UDP && slices.Contains(round.Ports, r.SourcePort) {
			slices.SortFunc(hits[r.Connection], time.Time.Compare)
			from := got.Time.Add(-got.Took)
			carried = append(carried, Carried{
				Port: r.SourcePort, Label: r.FlowLabel, BytesVerified: r.BytesVerified, Mismatches: r.Mismatches,
				From: from, To: from.Add(cmp.Or(r.Lasted, got.Took)), MSS: r.MSS,
				Hits: hits[r.Connection], Captured: places[r.Connection],
			})
		}
	}
	if len(carried) == 0 && ctx.Err() == nil {
		return nil, got.BytesSent, errors.New(cmp.Or(append(got.Reasons, "no connection carried data")...))
	}
	return carried, got.BytesSent, nil
}

func (p *path) jobFor(round Round) run.Job {
	job := p.Job(p.test)
	job.Ports = round.Ports
	test := &job.Test
	test.Parallel, test.ClientPort = len(round.Ports), 0
	test.Bytes, test.Time = settings.Size(round.Bytes)*settings.Size(len(round.Ports)), settings.Duration(round.Limit)
	test.Bitrate = max(min(1, test.Bitrate), test.Bitrate/settings.Rate(1+round.Others))
	test.Bidir, test.Reverse = false, (p.direction == event.Reverse) != round.Back
	test.OnMismatch, test.Reconnect = settings.Continue, false
	job.KeepLabels = test.Reverse
	// A gentle start takes half a second, which is most of a short round.
	job.FastPath = !round.Back && float64(test.Bytes) < p.bytesPerSecond*round.Limit.Seconds()
	return job
}
