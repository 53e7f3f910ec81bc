// Package recheck tests again what a log found damaged, for as long as it takes to show that the fault is gone.
package recheck

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

// UsualTime bounds a recheck that has no -t or -n, as a fault that was seen once may call for days of full load.
const UsualTime = time.Hour

// Config is what to recheck, and within what limits.
type Config struct {
	*Damage
	// Limits has the -t, -n, -b, -i and --max-dumps of the whole recheck.
	Limits settings.Test
	// Command is the shell line that runs it again.
	Command string
}

// recheck is a loop of rounds, between two looks at the routes.
type recheck struct {
	Config
	driver *investigate.Driver
	tests  []*test
	// oneLink says that all the tests have the same one.
	oneLink bool

	standard Standard
	// before and after are the routes at the start and at the end.
	before, after map[*test]*survey
	// moved says that old ports no longer stand for their routes.
	moved bool
	began time.Time
}

func newRecheck(c Config) *recheck {
	r := &recheck{Config: c}
	for _, s := range c.Subjects {
		t := &test{Subject: s, carried: Carried{ByPort: map[int]int64{}}}
		if s.seconds > 0 {
			t.bytesPerSecond = float64(s.logged.BytesVerified) / s.seconds
		}
		r.tests = append(r.tests, t)
	}
	r.size()
	return r
}

// Plan says what a recheck will take.
func (c Config) Plan() string { return newRecheck(c).plan() }

// RunLink rechecks what one host dialled. It is a fleet.Command.
func (c Config) RunLink(ctx context.Context, runner fleet.Runner, end run.End, job run.Job) (*event.Summary, error) {
	r := newRecheck(c)
	driver, link := investigate.OpenLink(runner, end, job, r.seriesPlan())
	r.driver, r.oneLink = driver, true
	for _, t := range r.tests {
		t.link = link
	}
	return r.run(ctx)
}

// RunCluster rechecks the pairs of a cluster, whose Addresses are the subjects' hosts.
func (c Config) RunCluster(ctx context.Context, end run.End, cluster investigate.Cluster) (*event.Summary, error) {
	r := newRecheck(c)
	driver, err := cluster.Open(ctx, end, r.seriesPlan())
	if err != nil {
		return nil, err
	}
	r.driver = driver
	nodes := r.driver.Nodes()
	for _, t := range r.tests {
		dialer, hasDialer := r.driver.NodeOf(t.DialerHost)
		listener, hasListener := r.driver.NodeOf(t.ListenerHost)
		if !hasDialer || !hasListener || dialer == listener {
			t.failure = errAbsent
			continue
		}
		t.moved = nodes[dialer].Address != t.Dialer.Address || nodes[listener].Address != t.Listener.Address
		t.Dialer, t.Listener, t.link = nodes[dialer], nodes[listener], r.driver.Between(dialer, listener)
	}
	return r.run(ctx)
}

func (r *recheck) seriesPlan() investigate.Plan {
	_, seconds := r.estimate()
	return investigate.Plan{
		Command: r.Command, Test: r.Limits, Budget: r.Limits.Limit(),
		Seconds: least(time.Duration(seconds*float64(time.Second)), r.Limits.Limit()).Seconds(),
	}
}

func (r *recheck) run(ctx context.Context) (*event.Summary, error) {
	r.before = r.survey(ctx)
	for t, s := range r.before {
		t.standIns, t.moved = s.standIns, t.moved || s.moved
	}
	for _, t := range r.tests {
		if old := t.old(); t.failure == nil && !t.moved {
			free, _ := t.free(ctx, old) // a round will meet the same error
			t.moved = len(free) < len(old)
		}
	}
	r.began = time.Now()
	for more := true; more; more = r.send(ctx) {
		r.resize()
	}
	if r.met() && r.driver.Summary().Mismatches == 0 {
		r.after = r.survey(ctx)
	}
	return r.finish(ctx)
}

// survey takes a share of the time that is left, since routers may answer only one probe a second.
func (r *recheck) survey(ctx context.Context) map[*test]*survey {
	ctx, cancel := context.WithTimeout(ctx, max(time.Second, min(10*time.Minute, r.driver.Left()/2)))
	defer cancel()
	return r.surveyAll(ctx)
}

// size gives each test its needs. A pair that avoids its old route now cannot speak for the others.
func (r *recheck) size() {
	sizeTogether := func(tests []*test) Standard {
		var some []*Subject
		for _, t := range tests {
			some = append(some, t.Subject)
		}
		history := r.history(some)
		if r.moved {
			history = history.withoutPorts()
		}
		standard := history.Standard()
		for i, t := range tests {
			t.needs = standard.Pairs[i]
		}
		return standard
	}
	r.standard = sizeTogether(r.tests)
	sizeTogether(slices.DeleteFunc(slices.Clone(r.tests), func(t *test) bool { return r.before[t].avoidsAll() }))
}

// resize starts again from fresh flows once any old one turns out to take another route.
func (r *recheck) resize() {
	if !r.moved && slices.ContainsFunc(r.tests, func(t *test) bool { return t.moved && len(t.old()) > 0 }) {
		r.moved = true
		r.size()
		r.driver.Notify("the old source ports take other routes now, so fresh flows must stand in; " + r.cost())
	}
}

func (r *recheck) timeLeft() time.Duration { return r.standard.Time - time.Since(r.began) }

func (r *recheck) met() bool {
	return r.timeLeft() <= 0 && !slices.ContainsFunc(r.tests, func(t *test) bool { return !t.needs.Met(t.carried) })
}

// send runs one round, in which each node dials once at most, and is dialled once. It is false if none is due.
func (r *recheck) send(ctx context.Context) bool {
	sofar := r.driver.Summary()
	room := cmp.Or(int64(r.Limits.Bytes), math.MaxInt64) - sofar.BytesSent
	legs := r.due()
	if len(legs) == 0 || sofar.Mismatches > 0 || ctx.Err() != nil ||
		sofar.Connections > 0 && (r.driver.Left() < time.Second/10 || room < int64(len(legs))*leastFlowBytes) {
		return false
	}
	l := limits{time: r.driver.Left(), bytes: room / int64(len(legs))}
	if l.rate = r.Limits.Bitrate / settings.Rate(len(legs)); r.Limits.Bytes == 0 {
		l.bytes = 0
	}
	var sending sync.WaitGroup
	for _, t := range legs {
		l := l
		if t.needs.Met(t.carried) {
			l.time = min(l.time, r.timeLeft())
		}
		l.time = max(time.Second/10, l.time).Round(time.Millisecond)
		sending.Go(func() { t.failure = t.round(ctx, l) })
	}
	sending.Wait()
	return true
}

// due lists the tests of the next round, those that have had the fewest first.
func (r *recheck) due() (legs []*test) {
	dials, listens := map[event.Node]bool{}, map[event.Node]bool{}
	byRounds := func(a, b *test) int { return a.rounds - b.rounds }
	for _, t := range slices.SortedStableFunc(slices.Values(r.tests), byRounds) {
		// Where no amount would do, a few rounds may still show that the fault is there.
		wanted := !t.needs.Met(t.carried) && (t.rounds < leastRounds || !math.IsInf(t.needs.Total(t.Test.Parallel), 1))
		if t.failure == nil && (wanted || r.timeLeft() > 0) && !dials[t.Dialer] && !listens[t.Listener] &&
			(!r.oneLink || len(legs) == 0) {
			dials[t.Dialer], listens[t.Listener], legs = true, true, append(legs, t)
		}
	}
	return legs
}
