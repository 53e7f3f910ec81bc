package locate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/run"
)

// path is the Path to a real receiver. Each round is a run.
type path struct {
	*locator
	direction event.Direction
	test      settings.Test
	probe     trace.Prober
	// mismatches and checksumErrors add up the rounds.
	mismatches, checksumErrors int64
	// untraceable says why the receiver's probes would take other routes than the data, if they would.
	untraceable error
	// bytesPerSecond is what the latest round carried.
	bytesPerSecond float64
}

// errDiscarded ends a search over TCP, once datagrams have shown damage that TCP only throws away.
var errDiscarded = errors.New("TCP discards the damage")

func (l *locator) newPath(direction event.Direction, test settings.Test) *path {
	p := &path{locator: l, direction: direction, test: test}
	p.probe = func(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
		return l.tracer.Probe(ctx, direction, probes)
	}
	if test.UDP {
		p.probe = trace.Datagrams(p.probe)
	}
	return p
}

func (p *path) NewPort(ctx context.Context) (int, error) { return p.ports.next(ctx) }

func (p *path) Probe(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	if p.untraceable != nil {
		return nil, p.untraceable
	}
	return p.probe(ctx, probes)
}

func (p *path) Send(ctx context.Context, round Round) ([]Carried, error) {
	job := p.jobFor(round)
	var results []run.FlowResult
	job.OnStream = func(result run.FlowResult) { results = append(results, result) }
	hits, byDatagrams := map[uint32][]time.Time{}, false
	got, err := p.series.Run(ctx, job, func(m *event.Mismatch) {
		hits[m.Connection] = append(hits[m.Connection], m.Time)
		byDatagrams = byDatagrams || m.Datagram && !p.test.UDP && !round.Back
		if m.Flow != nil && !m.OnControl() && m.Direction == event.Reverse && !round.Back {
			p.untraceable = cmp.Or(p.untraceable, trace.Traceable(*m.Flow, job.Pinned()))
		}
	})
	if err != nil && p.series.Begun() && ctx.Err() != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// A handshake that failed may have met the fault, so the search cannot end as intact.
	for _, err := range got.Failed {
		p.series.AddReason(err.Error())
	}
	p.bytesPerSecond = float64(got.BytesSent) / got.Took.Seconds()
	streams := make([]Carried, 0, len(results))
	for _, r := range results {
		if slices.Contains(round.Ports, r.SourcePort) {
			slices.SortFunc(hits[r.Connection], time.Time.Compare)
			// Like the hits, these times are by the clocks of the hosts under test.
			streams = append(streams, Carried{
				Port: r.SourcePort, BytesVerified: r.BytesVerified, Mismatches: r.Mismatches,
				From: got.Time.Add(-got.Took), To: got.Time, Hits: hits[r.Connection], MSS: r.MSS,
			})
		}
	}
	if byDatagrams {
		return streams, errDiscarded
	}
	p.count(got.Summary)
	if len(streams) == 0 && ctx.Err() == nil {
		return nil, errors.New(cmp.Or(append(got.Reasons, "no connection carried data")...))
	}
	return streams, nil
}

func (p *path) count(round *event.Summary) {
	p.mismatches += round.Mismatches - round.Discarded
	// A round is often over before a follow-up's capture could start, so the later ones capture throughout.
	if !p.test.UDP && slices.ContainsFunc(round.Pairs, needsCapture) {
		p.test.Capture = true
	}
	for _, host := range round.Hosts {
		if host.TCPChecksumErrors != nil {
			p.checksumErrors += *host.TCPChecksumErrors
		}
	}
}

// needsCapture says that checksum errors rose which may be the test's, and that no damage got past TCP.
func needsCapture(pair event.Pair) bool {
	return pair.FollowUp != nil && pair.FollowUp.Outcome != event.NotOurs && pair.Mismatches == pair.Discarded
}

func (p *path) jobFor(round Round) run.Job {
	job := p.job
	job.Ports, job.Test = round.Ports, p.test
	test := &job.Test
	// Following up checksum errors takes seconds, and gains nothing while TCP lets enough of the damage through.
	enough := !test.UDP && !p.job.Test.Capture && 10*p.mismatches > p.checksumErrors
	test.IgnoreDiscarded = test.IgnoreDiscarded || enough
	test.Parallel, test.ClientPort = len(round.Ports), 0
	test.Bytes, test.Time = settings.Size(round.Bytes)*settings.Size(len(round.Ports)), settings.Duration(round.Limit)
	test.Bidir, test.Reverse = false, (p.direction == event.Reverse) != round.Back
	test.OnMismatch, test.Reconnect = settings.Continue, false
	// A gentle start takes half a second, which is most of a short round.
	job.FastPath = !round.Back && float64(test.Bytes) < p.bytesPerSecond*round.Limit.Seconds()
	return job
}
