package locate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

// The defaults of -t and of -P, which in a cluster is MinFlows.
const (
	UsualTime     = 30 * time.Second
	UsualParallel = 32
)

// locator is what the searches of one command share.
type locator struct {
	end    run.End
	test   settings.Test
	series *investigate.Series
	// datagramsDamaged says that some of those which go beside TCP's retransmissions were.
	datagramsDamaged atomic.Bool

	mu     sync.Mutex
	links  []*link
	labels map[event.Node]map[string]string
}

func check(test settings.Test) error {
	if test.Shape == settings.Churn || test.Shape == settings.AllShapes {
		err := fmt.Errorf("locate holds each flow to one source port, and --shape %s keeps changing them", test.Shape)
		return hint.With(err, "give another shape, or none")
	}
	return nil
}

// command is the shell line of a search, given the words that choose its hosts.
func command(words []string, test settings.Test, parallel int) string {
	usual := settings.Default()
	usual.Parallel, usual.Time = parallel, settings.Duration(UsualTime)
	return printable.Command(append(append([]string{"wireproof", "locate"}, words...), test.ArgsSince(usual)...)...)
}

// limitsOf shares -t and -n among some searches. It keeps some time back for the last round to drain.
func limitsOf(test settings.Test, searches int64) Limits {
	limit := test.Limit()
	return Limits{
		Parallel: max(MinFlows, test.Parallel), Time: (limit - min(time.Second, limit/10)) / time.Duration(searches),
		Bytes: (int64(test.Bytes) + searches - 1) / searches, Seed: rand.Uint64(),
	}
}

// search runs one. If only datagrams are damaged, TCP discards the damage unseen, and it begins again with those.
func (l *locator) search(limits Limits, network func(settings.Test) Network, run func(*search) error) (*search, error) {
	l.datagramsDamaged.Store(false)
	s := newSearch(network(l.test), limits)
	s.abandon = func() bool { return l.datagramsDamaged.Load() && len(s.flows.bad()) == 0 }
	if err := run(s); err != nil || !s.abandon() || s.left() <= 0 || s.sent >= s.allowed {
		return s, err
	}
	l.series.Notify("TCP discards this damage, and datagrams show it; searching with -u")
	test, usual := l.test, settings.Default()
	test.UDP, test.Shape, test.Write, test.Nagle = true, usual.Shape, usual.Write, false
	test.WriteSize, test.Length, test.MSS, test.Congestion = 0, 0, 0, ""
	again := newSearch(network(test), limits)
	again.began, again.sent = s.began, s.sent
	return again, run(again)
}

func (l *locator) addLabels(hosts []event.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, host := range hosts {
		l.labels[host.Node] = host.Labels
	}
}

// Labels is part of Network.
func (l *locator) Labels() map[event.Node]map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.labels)
}

// finish closes the tracers and the links to any nodes, and sums up.
// A failure is an error only if nothing could be tested.
func (l *locator) finish(failure error, nodes ...fleet.Member) (*event.Summary, error) {
	var damaged atomic.Int64
	var closing sync.WaitGroup
	for _, link := range l.links {
		if link.tracer != nil {
			closing.Go(func() { damaged.Add(link.tracer.Close()) })
		}
	}
	closing.Wait()
	for _, node := range nodes {
		closing.Go(func() { damaged.Add(node.Remote.Close()) })
	}
	closing.Wait()
	sofar := l.series.Summary()
	if failure != nil && sofar.Connections == 0 && sofar.Mismatches == 0 {
		return nil, failure
	} else if failure != nil {
		l.series.AddReason(failure.Error())
	}
	if damaged.Load() > 0 && sofar.Mismatches == 0 {
		l.series.AddReason(run.ControlDamaged(damaged.Load()))
	}
	s := l.series.Summary()
	s.Seed = event.Hex64(l.test.Seed)
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but locate dumps and lists only the first ones."}
	}
	return s, nil
}
