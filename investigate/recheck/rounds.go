package recheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

const (
	// leastRounds bring fresh ports, and longestRound lets the pairs take turns.
	leastRounds, longestRound = 8, time.Minute
	leastFlowBytes            = 64 << 10
	// noticeDiscards is how long a run takes to see the damage that TCP discards.
	noticeDiscards = 5 * time.Second
	// idleRounds in a row may count for nothing, as when a proxy passes over a backend that it still uses.
	idleRounds = 32
)

// test is the recheck of one subject.
type test struct {
	*Subject
	link  *investigate.Link
	needs Needs
	// standIns are new ports that take the routes of old ones.
	standIns []int

	carried        Carried
	rounds, idle   int
	bytesPerSecond float64
	// moved says that its addresses have changed, and with them the routes of its old ports.
	moved bool
	// failure says why it can be tested no more.
	failure error
}

// limits are one round's share of the budget. Zero is no limit.
type limits struct {
	time  time.Duration
	bytes int64
	rate  settings.Rate
}

// neededRounds is how many it takes to use enough fresh flows.
func (t *test) neededRounds() float64 {
	return max(leastRounds, math.Ceil(t.needs.Flows()/float64(t.parallel()-len(t.old()))))
}

// parallel is the old test's -P, with room for a fresh flow beside an old one.
func (t *test) parallel() int {
	if !pinnable(t.Test) {
		return t.Test.Parallel
	}
	return atOnce(t.Test.Parallel)
}

// old lists the ports of the old routes that go next: those that have carried the least.
func (t *test) old() []int {
	ports := slices.Clone(t.standIns)
	for _, f := range t.flows {
		if t.repeatable(f) {
			ports = append(ports, f.Port)
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	slices.SortStableFunc(ports, func(a, b int) int { return cmp.Compare(t.carried.ByPort[a], t.carried.ByPort[b]) })
	return ports[:min(len(ports), oldAtOnce(t.Test.Parallel))]
}

// free leaves out the ports that another program has now.
func (t *test) free(ctx context.Context, ports []int) (free []int, _ error) {
	for _, port := range ports {
		if isFree, err := t.link.Free(ctx, port); err != nil {
			return nil, err
		} else if isFree && !slices.Contains(free, port) {
			free = append(free, port)
		}
	}
	return free, nil
}

// divisible says that short rounds are the same test. They would change a mix of
// shapes, and it takes a run some time to notice the damage that TCP discards.
func (t *test) divisible() bool {
	return t.Test.Shape == settings.Saturate && t.Test.Via != settings.ViaHTTP && !t.seeksDiscards()
}

func (t *test) seeksDiscards() bool { return t.logged.Discarded > 0 && !t.Test.UDP }

// job is the old test again, or a round's worth of it.
func (t *test) job(l limits) run.Job {
	job := t.link.Job(t.Test)
	test := &job.Test
	test.Parallel, test.ClientPort, test.OnMismatch, test.Reconnect = t.parallel(), 0, settings.Abort, false
	if t.rounds > 0 || len(t.hits) == 0 {
		test.Seed = 0
	} else {
		test.Seed = uint64(t.hits[0].seed) // a fault may depend on the bytes
	}
	if total := t.needs.Total(t.Test.Parallel); t.divisible() && !math.IsInf(total, 1) {
		bytes := max(1.02*total/t.neededRounds(), float64(leastFlowBytes*test.Parallel))
		if t.needs.Met(t.carried) {
			bytes = max(bytes, t.bytesPerSecond*min(l.time, longestRound/leastRounds).Seconds())
		}
		test.Time, test.Bytes = 0, settings.Size(min(1<<50, bytes*float64(len(test.Directions()))))
	}
	if t.seeksDiscards() {
		test.Time, test.Bytes = max(test.Time, settings.Duration(noticeDiscards)), 0
	}
	test.Time = settings.Duration(least(test.Limit(), l.time, longestRound))
	test.Bytes, test.Bitrate = least(test.Bytes, settings.Size(l.bytes)), least(test.Bitrate, l.rate)
	job.FastPath = test.Bytes > 0 && float64(test.Bytes) < t.bytesPerSecond*test.Limit().Seconds()
	return job
}

// least is the tightest of some limits, of which zero is none.
func least[N ~int64](limits ...N) (tightest N) {
	for _, limit := range limits {
		tightest = min(cmp.Or(tightest, limit), cmp.Or(limit, tightest))
	}
	return tightest
}

// ports has the old ones first in the subject's direction, and fresh ones for every other connection.
func (t *test) ports(ctx context.Context, old []int) (ports []int, err error) {
	for i, direction := range t.Test.Directions() {
		if direction == t.Direction {
			free, err := t.free(ctx, old)
			if err != nil {
				return nil, err
			}
			ports = append(ports, free...)
		}
		for len(ports) < (i+1)*t.parallel() {
			port, err := t.link.NewPort(ctx)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(old, port) {
				ports = append(ports, port)
			}
		}
	}
	return ports, nil
}

// round runs the test once, and counts what it carried.
func (t *test) round(ctx context.Context, l limits) (err error) {
	job, old := t.job(l), t.old()
	if pinnable(t.Test) {
		if job.Ports, err = t.ports(ctx, old); err != nil {
			return err
		}
	}
	got, flows, err := t.link.Run(ctx, job, func(*event.Mismatch) {})
	if err != nil || got.Empty || ctx.Err() != nil && got.BytesVerified == 0 {
		return err
	}
	t.rounds++
	at := slices.IndexFunc(got.Pairs, t.isOwn)
	if at < 0 || got.Pairs[at].BytesVerified == 0 {
		return t.missed(got.Summary)
	}
	for _, u := range got.Untested {
		if u.Kind == event.UntestedDiscarded && t.seeksDiscards() {
			if t.idle++; t.idle < leastRounds {
				return nil
			}
			return errors.New("it could not test " + u.Text)
		}
	}
	pair := got.Pairs[at]
	t.idle, t.bytesPerSecond = 0, float64(pair.BytesVerified)/got.Took.Seconds()
	t.moved = t.moved || pair.Sender.Address != t.ends().Sender.Address ||
		pair.Receiver.Address != t.ends().Receiver.Address
	t.carried.Bytes, t.carried.Flows = t.carried.Bytes+pair.BytesVerified, t.carried.Flows+pair.Flows
	for _, f := range flows {
		if f.Direction == t.Direction && f.Datagram == t.Test.UDP && slices.Contains(old, f.SourcePort) {
			if t.carried.ByPort[f.SourcePort] > 0 {
				t.carried.Flows--
			}
			t.carried.ByPort[f.SourcePort] += f.BytesVerified
		}
	}
	return nil
}

// isOwn says whether a pair is the subject. A host may have got a new name or a new address since, but not both.
func (t *test) isOwn(p event.Pair) bool {
	if p.Direction == "" {
		return p.Ends() == t.ends()
	}
	dialer, listener := event.Orient(p.Direction, p.Sender, p.Receiver)
	return p.Direction == t.Direction && sameHost(dialer, t.Dialer) && sameHost(listener, t.Listener)
}

func sameHost(a, b event.Node) bool { return a.Name == b.Name || a.Address == b.Address }

// missed says why a round that carried nothing for the subject should be its last, if it should.
func (t *test) missed(got *event.Summary) error {
	for _, p := range got.Pairs {
		if dialer, _ := event.Orient(p.Direction, p.Sender, p.Receiver); p.Direction != "" && p.BytesVerified > 0 &&
			!sameHost(dialer, t.Dialer) {
			return fmt.Errorf("the log's test was dialled from %v, and this is %v: recheck it there", t.Dialer, dialer)
		}
	}
	if t.idle++; got.BytesVerified == 0 && got.Mismatches == 0 && t.idle >= 2 {
		return errors.New(cmp.Or(append(got.Reasons, "no connection carried data")...))
	} else if t.idle >= idleRounds || got.BytesVerified > 0 && got.Via == "" {
		return fmt.Errorf("that address no longer reaches %v", t.Listener)
	}
	return nil
}
