package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/investigate"
	dumps "wireproof/receiver/evidence"
	"wireproof/report"
	"wireproof/report/logs"
	"wireproof/run"
)

const (
	rackSize, spines = 4, 4
	// always is a number of mismatches in a MiB that spares no flow.
	always = 2
)

// cluster is a simulated network, and the watch on it. A test changes it only while the watch sleeps.
type cluster struct {
	*testing.T
	hosts []string
	nodes map[string]*machine
	// rate gives the mismatches in each MiB of a flow.
	rate    func(route) float64
	listErr error
	daily   int64
	logPath string
	seed    uint64

	watch *Watch
	stop  func() (stands bool)
	// waits orders the test's changes before the watch reads them, which a sleep does not.
	waits atomic.Int64

	mu      sync.Mutex
	bursts  int
	changes []event.Change
	notices []string
	// dumped counts the dumps of each receiver.
	dumped map[string]int
	// onSend, if set, sees each transfer.
	onSend func(from, to *machine, round investigate.Round)
}

type machine struct {
	event.Node
	number   int
	instance string
	down     bool
}

// route is the way of one flow. Within a rack its spine is -1.
type route struct{ sender, receiver, spine int }

func routeOf(from, to *machine, port int) route {
	r := route{from.number, to.number, -1}
	if from.number/rackSize != to.number/rackSize {
		r.spine = int(rand.NewPCG(xxhash.Sum64String(from.Address+to.Address), uint64(port)).Uint64() % spines)
	}
	return r
}

func only(rate float64, bad func(route) bool) func(route) float64 {
	return func(r route) float64 {
		if bad(r) {
			return rate
		}
		return 0
	}
}

func into(node int) func(route) bool { return func(r route) bool { return r.receiver == node } }

var sound = only(0, into(0))

func simulate(t *testing.T, nodes int, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{
			T: t, nodes: map[string]*machine{}, rate: sound, daily: UsualDaily, seed: 1, dumped: map[string]int{},
			logPath: filepath.Join(t.TempDir(), "log"), stop: func() bool { return false },
		}
		c.must(os.WriteFile(c.logPath, nil, 0o600))
		for i := range nodes {
			c.add(i, fmt.Sprintf("10.0.%d.%d:20165", i/250, 1+i%250))
		}
		defer func() { c.stop() }()
		test(c)
	})
}

func (c *cluster) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) add(number int, host string) {
	node := event.Node{Name: fmt.Sprint("n", number), Address: host}
	c.hosts, c.nodes[host] = append(c.hosts, host), &machine{Node: node, number: number, instance: host}
}

func (c *cluster) machine(number int) *machine {
	return c.nodes[c.hosts[slices.IndexFunc(c.hosts, func(h string) bool { return c.nodes[h].number == number })]]
}

func (c *cluster) remove(number int) {
	host := c.machine(number).Address
	c.hosts = slices.DeleteFunc(slices.Clone(c.hosts), func(h string) bool { return h == host })
	delete(c.nodes, host)
}

func usualTest() settings.Test {
	test := settings.Default()
	test.Parallel, test.Time = UsualParallel, settings.Duration(UsualTime)
	return test
}

func (c *cluster) open() (*Watch, error) {
	log, err := NewLog(c.logPath, report.WriteJSON)
	c.must(err)
	c.seed++
	config := Config{Hosts: c.hosts, Open: c.reach, Test: usualTest(), Daily: c.daily, Log: log, Seed: c.seed}
	config.List = func(context.Context) ([]string, error) {
		c.catchUp()
		return c.hosts, c.listErr
	}
	config.End.Events = event.SinkFunc(func(e event.Event) {
		log.Emit(e)
		c.mu.Lock()
		defer c.mu.Unlock()
		switch e := e.(type) {
		case *event.Watch:
			c.changes = append(c.changes, e.Changes...)
		case *event.Notice:
			c.notices = append(c.notices, e.Message)
		}
	})
	config.End.Dumps = dumps.StoreFunc(func(f *dumps.Fault) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		f.Mismatch.Dump = new("dump")
		c.dumped[f.Mismatch.Receiver.Name]++
		return true
	})
	return New(config)
}

// start stops any watch, and begins another on the same log.
func (c *cluster) start() {
	c.Helper()
	c.stop()
	w, err := c.open()
	c.must(err)
	ctx, cancel := context.WithCancel(c.Context())
	ended := make(chan bool)
	c.watch = w
	go func() {
		stands, err := w.Run(ctx)
		if err = errors.Join(err, w.Log.Close()); err != nil {
			c.Error(err)
		}
		ended <- stands
	}()
	c.stop = sync.OnceValue(func() bool {
		cancel()
		return <-ended
	})
	synctest.Wait()
}

// catchUp comes before the watch's side reads what the test may have changed.
func (c *cluster) catchUp() { c.waits.Load() }

func (c *cluster) wait(d time.Duration) {
	c.waits.Add(1)
	time.Sleep(d)
	synctest.Wait()
}

// standing lists the series of the faults, in order.
func (c *cluster) standing() string {
	status, _ := c.watch.Status()
	var all []string
	for _, s := range status.Standing {
		all = append(all, string(s.Suspect.Kind)+" "+phrase.SuspectID(s.Suspect))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

// await waits for some faults to stand, and fails if there are ever more than most.
func (c *cluster) await(limit time.Duration, most int, want string) {
	c.Helper()
	began := time.Now()
	for ; c.standing() != want; c.wait(10 * time.Minute) {
		if status, _ := c.watch.Status(); time.Since(began) > limit || len(status.Standing) > most {
			c.Fatalf("after %v there is %q, want %q: %q", time.Since(began), c.standing(), want, c.changes)
		}
	}
	c.Logf("%q after %v", want, time.Since(began))
}

func (c *cluster) told(kind event.ChangeKind) (count int) {
	for _, change := range c.changes {
		if change.Kind == kind {
			count++
		}
	}
	return count
}

// wantReport checks that the log gives a report the suspects of the watch.
func (c *cluster) wantReport() {
	c.Helper()
	r, err := logs.Read(c.Context(), logs.InputsAt([]string{c.logPath}), nil, event.SinkFunc(func(event.Event) {}))
	c.must(err)
	status, _ := c.watch.Status()
	if !slices.EqualFunc(r.Suspects, status.Suspects, sameSuspect) || r.Mismatches != status.Mismatches ||
		(r.Verdict == event.Corrupt) != (len(status.Standing) > 0) || len(r.Evidence) == 0 && r.Mismatches > 0 {
		c.Fatalf("the report has %d mismatches and %+v, and the watch %+v", r.Mismatches, r.Suspects, status)
	}
}

// group is a Group, and its Network.
type group struct {
	*cluster
	end     run.End
	present []*machine
	summary event.Summary
}

func (c *cluster) reach(_ context.Context, end run.End, hosts []string) (Group, error) {
	c.catchUp()
	if c.bursts++; len(hosts) > handful {
		c.Errorf("a burst reaches %d nodes", len(hosts))
	}
	g := &group{cluster: c, end: end, summary: event.Summary{Role: event.Coordinator, Command: Command}}
	g.summary.Run = fmt.Sprint("burst", c.bursts)
	for _, host := range hosts {
		if m := c.nodes[host]; m != nil && !m.down && !slices.Contains(g.present, m) {
			g.present = append(g.present, m)
		}
	}
	return g, nil
}

func (g *group) Find(host string) (event.Node, string, error) {
	g.catchUp()
	if m := g.nodes[host]; m != nil && !m.down {
		return m.Node, m.instance, nil
	}
	return event.Node{}, "", errors.New("cannot reach " + host)
}

func (g *group) Network() investigate.Network {
	if len(g.present) < 2 {
		return nil
	}
	return g
}

func (g *group) Finish() *event.Summary {
	slices.SortFunc(g.summary.Pairs, func(a, b event.Pair) int {
		return strings.Compare(a.Sender.Address+a.Receiver.Address, b.Sender.Address+b.Receiver.Address)
	})
	return event.Stamp(&g.summary)
}

func (g *group) Nodes() (nodes []event.Node) {
	for _, m := range g.present {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

func (*group) Labels() map[event.Node]map[string]string { return nil }

func (g *group) Path(sender, receiver int) investigate.Path {
	random := rand.New(rand.NewPCG(uint64(g.bursts), uint64(sender*handful+receiver)))
	return &path{group: g, from: g.present[sender], to: g.present[receiver], Rand: random, port: random.IntN(3000)}
}

type path struct {
	*group
	*rand.Rand
	from, to *machine
	port     int
}

func (p *path) NewPort(context.Context) (int, error) {
	p.port++
	return 61000 + p.port, nil
}

func (p *path) Send(_ context.Context, round investigate.Round) (flows []investigate.Carried, sent int64, _ error) {
	time.Sleep(time.Duration(round.Bytes) * time.Duration(len(round.Ports)))
	p.catchUp()
	pair := event.Pair{Sender: p.from.Node, Receiver: p.to.Node, Verdict: event.Intact}
	for i, port := range round.Ports {
		flow := investigate.Carried{Port: port, BytesVerified: round.Bytes}
		expected := p.rate(routeOf(p.from, p.to, port)) * float64(round.Bytes) / (1 << 20)
		for at := p.ExpFloat64(); at < expected; at += p.ExpFloat64() {
			flow.Mismatches++
		}
		if flow.Mismatches > 0 {
			pair.Verdict = event.Corrupt
			p.report(uint32(1+i), flow.Mismatches)
		}
		pair.BytesVerified, pair.Mismatches = pair.BytesVerified+round.Bytes, pair.Mismatches+flow.Mismatches
		flows = append(flows, flow)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.summary.Pairs, p.summary.Mismatches = append(p.summary.Pairs, pair), p.summary.Mismatches+pair.Mismatches
	if p.summary.WireBytes += pair.BytesVerified; p.onSend != nil {
		p.onSend(p.from, p.to, round)
	}
	return flows, pair.BytesVerified, nil
}

func (p *path) report(connection uint32, frames int64) {
	var f dumps.Fault
	f.Mismatch = event.Mismatch{
		Header: event.Header{Run: p.summary.Run + p.from.Name + p.to.Name, Parent: p.summary.Run},
		Sender: p.from.Node, Receiver: p.to.Node, Direction: event.Forward, Connection: connection, Frames: frames,
	}
	p.end.Dumps.Keep(&f)
	p.end.Events.Emit(event.Stamp(&f.Mismatch))
}

// Probe crosses a switch, or two and a spine. Spine 0 is 10.2.0.0.
func (p *path) Probe(_ context.Context, probes []trace.Probe) (answers []trace.Answer, _ error) {
	address := func(tier byte, n int) netip.Addr { return netip.AddrFrom4([4]byte{10, tier, byte(n >> 8), byte(n)}) }
	for _, probe := range probes {
		r := routeOf(p.from, p.to, probe.Port)
		hops := []netip.Addr{address(1, r.sender/rackSize)}
		if r.spine >= 0 {
			hops = append(hops, address(2, r.spine), address(1, r.receiver/rackSize))
		}
		answer := trace.Answer{From: netip.MustParseAddrPort(p.to.Address).Addr(), Arrived: true}
		if probe.TTL <= len(hops) {
			answer = trace.Answer{From: hops[probe.TTL-1]}
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
