package locate

import (
	"cmp"
	"context"
	"net/netip"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/investigate"
	"wireproof/run"
)

// twoHosts is the Network of one path.
type twoHosts struct{ path investigate.Path }

func (twoHosts) Nodes() []event.Node { return []event.Node{{Name: "sender"}, {Name: "receiver"}} }

func (twoHosts) Labels() map[event.Node]map[string]string { return nil }

func (t twoHosts) Path(sender, _ int) investigate.Path {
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
	directions, limit := job.Test.Directions(), job.Test.Limit()
	driver, link := investigate.OpenLink(runner, end, job, investigate.Plan{
		Command: command(job.Words[2:], job.Test, UsualParallel), Test: job.Test,
		Budget: limit, Seconds: limit.Seconds(), Directions: directions,
	})
	ends, err := link.Pin(ctx)
	if err != nil {
		return nil, err
	}
	only := linkLocator{locator{driver, job.Test}, link, ends}
	for _, direction := range directions {
		err = cmp.Or(err, only.searchDirection(ctx, direction, limitsOf(job.Test, int64(len(directions)))))
	}
	return driver.Finish(err)
}

// linkLocator searches between two hosts.
type linkLocator struct {
	locator
	link *investigate.Link
	ends trace.Ends
}

func (l linkLocator) searchDirection(ctx context.Context, direction event.Direction, limits Limits) error {
	var found *event.Locate
	protocol := "tcp"
	s, err := l.search(limits, func(test settings.Test) investigate.Network {
		if test.UDP {
			protocol = "udp"
		}
		return twoHosts{l.link.Path(direction, test)}
	}, func(s *search) (err error) {
		found, err = s.searchPath(ctx)
		return err
	})
	if len(found.Flows) == 0 {
		return err
	}
	found.Direction, found.Protocol = direction, protocol
	summary, otherWay := l.Summary(), ""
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
	l.Emit(found)
	return err
}

// address gives a flow its 5-tuple.
func (l linkLocator) address(f *event.TestedFlow, direction event.Direction) {
	ends := l.ends
	f.Source = netip.AddrPortFrom(ends.Local, uint16(f.SourcePort)).String()
	f.Destination = ends.Receiver.String()
	if direction == event.Reverse {
		f.Source, f.Destination = f.Destination, f.Source
	} else if ends.Local.Is6() {
		f.FlowLabel = transport.FlowLabel(uint16(f.SourcePort))
	}
}
