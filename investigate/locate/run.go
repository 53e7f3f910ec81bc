package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

// The defaults of -t and -P.
const (
	UsualTime     = 30 * time.Second
	UsualParallel = 32
)

// locator runs the searches of one command.
type locator struct {
	job    run.Job
	series *investigate.Series
	tracer fleet.Tracer
	ports  *ports
}

// Run searches each direction of a job. It emits the mismatches and a locate event
// for each, and returns the summary. An error means that nothing could be tested.
func Run(ctx context.Context, runner fleet.Runner, end run.End, job run.Job) (*event.Summary, error) {
	if err := check(job.Test); err != nil {
		return nil, err
	}
	tracer, err := runner.Trace(ctx, end, job)
	if err != nil {
		return nil, err
	}
	directions, limit := job.Test.Directions(), job.Test.Limit()
	series := investigate.New(runner, end, investigate.Plan{
		Command: command(job), Test: job.Test, Budget: limit, Seconds: limit.Seconds(), Directions: directions,
	})
	// A name may have several addresses, and the data must go where the probes do.
	job.Instance, job.Transport = tracer.Ends().Instance, transport.TCP(tracer.Ends().Receiver.String())
	l := &locator{job: job, series: series, tracer: tracer, ports: newPorts(runner, job.Test)}
	for _, direction := range directions {
		err = cmp.Or(err, l.search(ctx, direction, limitsOf(job.Test)))
	}
	damaged, sofar := tracer.Close(), series.Summary()
	if err != nil && sofar.Connections == 0 && sofar.Mismatches == 0 {
		return nil, err
	} else if err != nil {
		series.AddReason(err.Error())
	}
	if damaged > 0 && sofar.Mismatches == 0 {
		series.AddReason(run.ControlDamaged(damaged))
	}
	return l.summary(), nil
}

// limitsOf shares -t and -n among the directions. It keeps some time back for the last round to drain.
func limitsOf(test settings.Test) Limits {
	count, limit := int64(len(test.Directions())), test.Limit()
	return Limits{
		Parallel: max(MinFlows, test.Parallel), Time: (limit - min(time.Second, limit/10)) / time.Duration(count),
		Bytes: (int64(test.Bytes) + count - 1) / count,
	}
}

// asDatagrams drops the settings that only TCP has.
func asDatagrams(test settings.Test) settings.Test {
	usual := settings.Default()
	test.UDP, test.Shape, test.Write, test.Nagle = true, usual.Shape, usual.Write, false
	test.WriteSize, test.Length, test.MSS, test.Congestion = 0, 0, 0, ""
	return test
}

// less subtracts what was used. It leaves a little of each limit, since zero would mean no limit.
func (l Limits) less(spent time.Duration, sent int64) Limits {
	l.Time, l.Bytes = max(min(l.Time, 1), l.Time-spent), max(min(l.Bytes, 1), l.Bytes-sent)
	return l
}

// command is the shell line of the search. The job's own is that of a send.
func command(job run.Job) string {
	usual := settings.Default()
	usual.Parallel, usual.Time = UsualParallel, settings.Duration(UsualTime)
	words := slices.Concat([]string{"wireproof", "locate"}, job.Words[2:], job.Test.ArgsSince(usual))
	return printable.Command(words...)
}

func check(test settings.Test) error {
	if test.Shape == settings.Churn || test.Shape == settings.AllShapes {
		err := fmt.Errorf("locate holds each flow to one source port, and --shape %s keeps changing them", test.Shape)
		return hint.With(err, "give another shape, or none")
	}
	return nil
}

func (l *locator) search(ctx context.Context, direction event.Direction, limits Limits) error {
	test, began, sent := l.job.Test, time.Now(), l.series.Summary().BytesSent
	found, err := Search(ctx, l.newPath(direction, test), limits)
	if errors.Is(err, errDiscarded) {
		l.series.Notify("TCP discards this damage, and datagrams show it; searching with -u")
		test, limits = asDatagrams(test), limits.less(time.Since(began), l.series.Summary().BytesSent-sent)
		found, err = Search(ctx, l.newPath(direction, test), limits)
	}
	if len(found.Flows) == 0 {
		return err
	}
	found.Direction, found.Protocol = direction, "tcp"
	if test.UDP {
		found.Protocol = "udp"
	}
	otherWay := false
	for _, pair := range l.series.Summary().Pairs {
		if pair.Direction != direction {
			otherWay = pair.Mismatches > 0 && !test.Bidir
			continue
		}
		found.Sender, found.Receiver = pair.Sender, pair.Receiver
		// The damage may have been to a control message, or to a follow-up's datagram.
		if pair.Mismatches > 0 && found.Spread == event.SpreadNone {
			found.Spread = event.SpreadUnknown
		}
	}
	for i := range found.Flows {
		l.address(&found.Flows[i], direction)
	}
	found.Conclusion = conclusionOf(found)
	if otherWay {
		found.Conclusion += " " + damagedTheOtherWay(direction)
	}
	l.series.Emit(found)
	return err
}

// address gives a flow its 5-tuple.
func (l *locator) address(f *event.TestedFlow, direction event.Direction) {
	ends := l.tracer.Ends()
	f.Source = netip.AddrPortFrom(ends.Local, uint16(f.SourcePort)).String()
	f.Destination = ends.Receiver.String()
	if direction == event.Reverse {
		f.Source, f.Destination = f.Destination, f.Source
	} else if ends.Local.Is6() {
		f.FlowLabel = transport.FlowLabel(uint16(f.SourcePort))
	}
}

func (l *locator) summary() *event.Summary {
	s := l.series.Summary()
	s.Seed = event.Hex64(l.job.Test.Seed)
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but locate dumps and lists only the first ones."}
	}
	return s
}
