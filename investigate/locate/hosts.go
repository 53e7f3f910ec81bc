package locate

import (
	"cmp"
	"context"
	"net/netip"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

// twoHosts is the Network of one path.
type twoHosts struct{ path Path }

func (twoHosts) Nodes() []event.Node { return []event.Node{{Name: "sender"}, {Name: "receiver"}} }

func (twoHosts) Labels() map[event.Node]map[string]string { return nil }

func (t twoHosts) Path(sender, _ int) Path {
	if sender != 0 {
		return nil
	}
	return t.path
}

// Run searches each direction of a job. It emits the mismatches and a locate event
// for each, and returns the summary. An error means that nothing could be tested.
func Run(ctx context.Context, runner fleet.Runner, end run.End, job run.Job) (*event.Summary, error) {
	if err := check(job.Test); err != nil {
		return nil, err
	}
	l := &locator{end: end, test: job.Test, labels: map[event.Node]map[string]string{}}
	only := &link{locator: l, runner: runner, job: job, ports: newPorts(runner, job.Test.ClientPort)}
	err := only.openTracer(ctx)
	if err != nil {
		return nil, err
	}
	directions, limit := job.Test.Directions(), job.Test.Limit()
	l.series = investigate.New(runner, end, investigate.Plan{
		Command: command(job.Words[2:], job.Test, UsualParallel), Test: job.Test,
		Budget: limit, Seconds: limit.Seconds(), Directions: directions,
	})
	l.links, only.run = []*link{only}, l.series.Run
	// A name may have several addresses, and the data must go where the probes do.
	ends := only.tracer.Ends()
	only.job.Instance, only.job.Transport = ends.Instance, transport.TCP(ends.Receiver.String())
	for _, direction := range directions {
		err = cmp.Or(err, only.searchDirection(ctx, direction, limitsOf(job.Test, int64(len(directions)))))
	}
	return l.finish(err)
}

func (l *link) searchDirection(ctx context.Context, direction event.Direction, limits Limits) error {
	var found *event.Locate
	protocol := "tcp"
	s, err := l.search(limits, func(test settings.Test) Network {
		if test.UDP {
			protocol = "udp"
		}
		return twoHosts{l.newPath(direction, test)}
	}, func(s *search) (err error) {
		found, err = s.searchPath(ctx)
		return err
	})
	if len(found.Flows) == 0 {
		return err
	}
	found.Direction, found.Protocol = direction, protocol
	summary, otherWay := l.series.Summary(), ""
	for _, pair := range summary.Pairs {
		if pair.Direction != direction {
			if pair.Mismatches > 0 && !l.test.Bidir {
				otherWay = damagedTheOtherWay(direction)
			}
			continue
		}
		found.Sender, found.Receiver = pair.Sender, pair.Receiver
		// The damage may have been to a control message, or to a datagram beside TCP.
		if pair.Mismatches > 0 && found.Spread == event.SpreadNone {
			found.Spread = event.SpreadUnknown
		}
	}
	for i := range found.Flows {
		l.address(&found.Flows[i], direction)
	}
	found.Conclusion = conclusionOf(found)
	if len(found.Places) == 0 && found.Spread != event.SpreadNone {
		found.Conclusion = sentences(found.Conclusion, s.leadingAccounts(), s.longerSearch(), addressesToTest(summary))
	}
	found.Conclusion = sentences(found.Conclusion, otherWay)
	l.series.Emit(found)
	return err
}

// address gives a flow its 5-tuple.
func (l *link) address(f *event.TestedFlow, direction event.Direction) {
	ends := l.tracer.Ends()
	f.Source = netip.AddrPortFrom(ends.Local, uint16(f.SourcePort)).String()
	f.Destination = ends.Receiver.String()
	if direction == event.Reverse {
		f.Source, f.Destination = f.Destination, f.Source
	} else if ends.Local.Is6() {
		f.FlowLabel = transport.FlowLabel(uint16(f.SourcePort))
	}
}
