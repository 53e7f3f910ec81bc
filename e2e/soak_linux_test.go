package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/frame/payload"
	"wireproof/internal/settings"
)

// The defaults are a taste; scripts/soak gives the full sizes.
var (
	soakSeed   = flag.Uint64("soak.seed", 1, "decides every fault and moment")
	soakFaults = flag.Int("soak.faults", 45, "runs with one injected fault")
	soakLosses = flag.Int("soak.losses", 6, "runs with a peer killed, frozen or reset")
	soakBytes  = flag.String("soak.bytes", "70M", "clean payload, over all shapes and write modes")
	soakAll    = flag.Bool("soak.combinations", false, "try every pattern, shape, write mode and direction together")
)

type dialler func(t *testing.T, address, flags string) *process

// soak is one receiver that serves every run, and the verdicts that it gave.
type soak struct {
	address, metrics string
	// send starts a trial's dialler, over the transport under test.
	send dialler

	mu       sync.Mutex
	verdicts map[string]event.Verdict // by the dialler's name
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := startSoak(t)
	sendTo(t, s.address, "-n 64M --bidir").exits(0)
	before := s.resources(t)
	t.Run("faults", s.injectFaults)
	t.Run("clean", s.runClean)
	t.Run("losses", s.losePeers)
	if *soakAll {
		t.Run("combinations", tryEveryCombination)
	}
	after := s.resources(t)
	// The heap shrinks at the next collection, which an idle process has within two minutes.
	for deadline := time.Now().Add(5 * time.Minute); !after.within(before) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		after = s.resources(t)
	}
	t.Logf("the receiver began with %+v and ended with %+v", before, after)
	if !after.within(before) {
		t.Error("the receiver leaks")
	}
}

func startSoak(t *testing.T) *soak {
	t.Helper()
	s := &soak{send: sendTo, verdicts: map[string]event.Verdict{}}
	p := commandFor(t, 24*time.Hour, "receive", "--json", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0",
		"--max-dump-bytes", "64M")
	output, input := io.Pipe()
	p.Stdout = input
	p.start()
	t.Cleanup(func() { _ = input.Close() })
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 16<<20)
	for s.address == "" && lines.Scan() {
		decoded, _, _ := eventlog.Line(lines.Bytes())
		switch e := ownEvent(decoded).(type) {
		case *event.Notice:
			s.metrics = regexp.MustCompile(`http://\S+`).FindString(e.Message)
		case *event.Listening:
			s.address = e.Address
		}
	}
	go func() {
		for lines.Scan() {
			decoded, _, _ := eventlog.Line(lines.Bytes())
			if summary, ok := ownEvent(decoded).(*event.Summary); ok {
				s.mu.Lock()
				s.verdicts[summary.Hosts[0].Node.Name] = summary.Verdict
				s.mu.Unlock()
			}
		}
	}()
	return s
}

// verdictsOnceIdle waits until the receiver has ended every run.
func (s *soak) verdictsOnceIdle(t *testing.T) map[string]event.Verdict {
	t.Helper()
	until(t, "the receiver's runs to end", func() bool { return s.metric(t, "wireproof_active_runs") == 0 })
	// Summaries come in order, so this run's follows all the others'.
	last := fmt.Sprint("last-", time.Now().UnixNano())
	sendTo(t, s.address, "-n 1K --name "+last).exits(0)
	var verdicts map[string]event.Verdict
	until(t, "the last summary", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		verdicts = s.verdicts
		if verdicts[last] != "" {
			s.verdicts = map[string]event.Verdict{}
		}
		return verdicts[last] != ""
	})
	return verdicts
}

func (s *soak) metric(t *testing.T, name string) float64 {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.metrics, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	page, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

type resources struct {
	Goroutines, Descriptors, HeapMiB, ResidentMiB int
}

func (s *soak) resources(t *testing.T) resources {
	t.Helper()
	s.verdictsOnceIdle(t)
	return resources{
		Goroutines:  int(s.metric(t, "go_goroutines")),
		Descriptors: int(s.metric(t, "process_open_fds")),
		HeapMiB:     int(s.metric(t, "go_memstats_heap_alloc_bytes")) >> 20,
		ResidentMiB: int(s.metric(t, "process_resident_memory_bytes")) >> 20,
	}
}

func (r resources) within(start resources) bool {
	return r.Goroutines <= start.Goroutines && r.Descriptors <= start.Descriptors && r.HeapMiB <= start.HeapMiB+8
}

// each runs count seeded subtests, several at a time, as most of them wait.
func each(t *testing.T, count, atOnce int, trial func(t *testing.T, number int, random *rand.Rand)) {
	t.Helper()
	var running sync.WaitGroup
	room := make(chan struct{}, atOnce)
	for number := range count {
		room <- struct{}{}
		running.Go(func() {
			defer func() { <-room }()
			t.Run(strconv.Itoa(number),
				func(t *testing.T) { trial(t, number, rand.New(rand.NewPCG(*soakSeed, uint64(number)))) })
		})
	}
	running.Wait()
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (s *soak) runClean(t *testing.T) {
	var total settings.Size
	if err := total.Set(*soakBytes); err != nil {
		t.Fatal(err)
	}
	// The slow shapes get a smaller share, or they would take all the time.
	shares := map[settings.Shape]int64{
		settings.Saturate: 500, settings.Sizes: 250, settings.Burst: 150, settings.SlowReader: 60,
		settings.AllShapes: 15, settings.Churn: 20, settings.Trickle: 5,
	}
	shapes, modes := append(settings.Shapes(), settings.AllShapes), settings.WriteModes()
	var verified atomic.Int64
	each(t, len(shapes)*len(modes), 4, func(t *testing.T, number int, random *rand.Rand) {
		shape, mode := shapes[number%len(shapes)], modes[number/len(shapes)]
		flags := fmt.Sprintf("send %s --json -i 0 -n %d --shape %s --write %s --checksum %s %s", s.address,
			int64(total)/1000*shares[shape]/int64(len(modes))+1000, shape, mode, pick(random, "xxh64", "xxh3"),
			pick(random, "", "-R", "--bidir"))
		p := commandFor(t, time.Hour, strings.Fields(flags)...).start().exits(0)
		verified.Add(await[*event.Summary](p).BytesVerified)
	})
	t.Logf("%d bytes verified, and every run intact", verified.Load())
}

func tryEveryCombination(t *testing.T) {
	var all []string
	for _, pattern := range payload.Patterns() {
		for _, shape := range append(settings.Shapes(), settings.AllShapes) {
			for _, mode := range settings.WriteModes() {
				for _, extra := range []string{"", "-R", "--bidir", "--mirror", "--mirror -R", "--mirror --bidir"} {
					all = append(all, fmt.Sprintf("--pattern %s --shape %s --write %s %s", pattern, shape, mode, extra))
				}
			}
		}
	}
	each(t, len(all), 4, func(t *testing.T, number int, _ *rand.Rand) { checkCleanAndDamaged(t, all[number]) })
	t.Logf("%d combinations ran clean, and caught a flipped bit", len(all))
}
