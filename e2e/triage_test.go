package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// smallTriage moves few bytes, and has time to spare on a loaded machine.
// The lab's TestTriageNamesTheTrigger runs the same triggers with the default flags.
const smallTriage = "-P 6 -l 16K -b 50M -t 30 --max-dumps 2 "

// triagePath starts a receiver behind inject, and returns inject's address.
func triagePath(t *testing.T, trigger string) string {
	t.Helper()
	_, address := injectedPath(t, strings.Fields("--kind bitflip --every 128K "+trigger)...)
	return address
}

func startTriage(t *testing.T, address, flags string) *process {
	t.Helper()
	return start(t, append([]string{"triage", address}, strings.Fields(flags)...)...)
}

// awaitMatch waits until p has printed an event that matches.
func awaitMatch[E event.Event](p *process, matches func(E) bool) {
	p.t.Helper()
	for began := time.Now(); !slices.ContainsFunc(events[E](p), matches); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > timeout {
			p.t.Fatal(p)
		}
	}
}

func overlaysThat(result *event.Triage, outcome event.Outcome) string {
	var names []string
	for _, overlay := range result.Overlays {
		if overlay.Outcome == outcome {
			names = append(names, overlay.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestTriageFindsEachTrigger(t *testing.T) {
	t.Parallel()
	const few = "--only single-connection,reverse,random-payload,other-ports"
	for _, c := range []struct{ name, trigger, flags, clears, says string }{
		{"rate", "--min-rate 4M --every 16K", "-P 2 -l 4K -b 40M -t 10 --only single-connection,low-rate,reverse",
			"low-rate", "needs a rate above"},
		{"always", "", "", "", "does not depend on the number of connections, rate"},
		{"connections", "--min-busy 4", few, "single-connection", "needs 4 or more connections"},
		{"payload", "--zero-heavy", few, "random-payload", "depends on payload"},
		{"forward", "--direction forward", few, "reverse", "only in the forward direction"},
		{"reverse", "--direction reverse", "-n 4M " + few, "reverse", "only in the reverse direction"},
		{"every fourth port", "--source-ports 0-/4", "-P 16 --only single-connection,spared-port", "spared-port",
			"only on some source ports"},
		{"two ports", "--source-ports 19403-19404", "--cport 19400 " + few, "other-ports",
			"source ports, such as 1940"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if runtime.GOOS != "linux" && strings.Contains(c.trigger, "ports") {
				t.Skip("only Linux lets a run take the source ports of the one before")
			}
			p := startTriage(t, triagePath(t, c.trigger), smallTriage+"--json "+c.flags).exits(1)
			result := await[*event.Triage](p)
			if overlaysThat(result, event.Clears) != c.clears || !strings.Contains(result.Conclusion, c.says) ||
				(len(result.Avoid) == 0) != (c.clears == "" || c.clears == "reverse") {
				t.Fatalf("want %q to clear and %q, got %+v", c.clears, c.says, result)
			}
			start(t, strings.Fields(result.Reproduce)[1:]...).exits(1)
		})
	}
}

// A proxy dials on from ports of its own, as NAT does, so no --cport pins the route.
func TestTriageOfARouteThatPortsDoNotChoose(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "inject", triagePath(t, "--every 32K --source-ports 0-/3"), "--kind", "none")
	p := startTriage(t, address, smallTriage+"-P 16 --json --only single-connection,other-ports").exits(1)
	result := await[*event.Triage](p)
	if !slices.Equal(result.Needs, []string{"route"}) || strings.Contains(result.Reproduce, "--cport") ||
		strings.Contains(result.Conclusion, "source ports") {
		t.Fatalf("%+v", result)
	}
	for range 3 {
		start(t, strings.Fields(result.Reproduce)[1:]...).exits(1)
	}
}

func TestTriageOfACleanPath(t *testing.T) {
	t.Parallel()
	p := startTriage(t, triagePath(t, "--kind none"), "-P 2 -n 256K --json").exits(0)
	if result := await[*event.Triage](p); len(result.Overlays) > 0 || result.Reproduce != "" ||
		await[*event.Summary](p).BytesVerified <= 256<<10 {
		t.Error(p)
	}
	p.says("nothing reproduced in", "--shape churn", "--pattern zeros")
}

func TestTriageOfAFaultThatStops(t *testing.T) {
	t.Parallel()
	// Each run has one fault, and the baseline and the survey take 20 runs.
	address := triagePath(t, "--every 1T --count 21")
	p := startTriage(t, address, smallTriage+"-t 5m -n 1M --json --only single-connection,reverse,other-ports")
	// It would wait for the fault until the budget ends.
	awaitMatch(p, func(n *event.Notice) bool { return strings.Contains(n.Message, "the fault has stopped showing") })
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Skip(err)
	}
	p.exits(1)
	result := await[*event.Triage](p)
	if overlaysThat(result, event.Clears) != "" ||
		!strings.HasSuffix(overlaysThat(result, event.Inconclusive), "reverse other-ports") {
		t.Errorf("%+v", result)
	}
	p.says("the baseline no longer reproduced")
}

func TestTriageIsOneRunInEveryOutput(t *testing.T) {
	t.Parallel()
	p := startTriage(t, triagePath(t, "--direction forward"), smallTriage+
		"--dump - --log log.jsonl --report report.html --overlay back:reverse,when=bitflip --only back,writev").exits(1)
	p.says("back user clears", "writev write-modes reproduces")
	if strings.Count(p.stderr.String(), "Conclusion:") != 1 || strings.Contains(p.stderr.String(), "avoid it") {
		t.Errorf("want one conclusion, which does not offer -R as a way out: %v", p)
	}
	pipe(t, p.stdout.String(), "diff").exits(1).says("bit")

	log := filepath.Join(p.Dir, "log.jsonl")
	start(t, "report", log).exits(1).says("back user clears")
	if page, err := os.ReadFile(filepath.Join(p.Dir, "report.html")); err != nil ||
		!strings.Contains(string(page), "goes away with -R") {
		t.Errorf("no conclusion in the page: %v", err)
	}
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	logged := &process{Cmd: p.Cmd, t: t}
	_, _ = logged.stdout.Write(text)
	starts, summaries := events[*event.Start](logged), events[*event.Summary](logged)
	if len(starts) != 1 || len(summaries) != 1 || summaries[0].Role != event.Coordinator || summaries[0].Dumps != 2 ||
		slices.ContainsFunc(events[*event.Mismatch](logged),
			func(m *event.Mismatch) bool { return m.Parent != starts[0].Run }) {
		t.Error(logged)
	}
}

func TestTriageCutShort(t *testing.T) {
	t.Parallel()
	begin := func(t *testing.T) (receiver, triage *process) {
		receiver = start(t, "receive", "--json", "--listen", ownHost()+":0")
		address := await[*event.Listening](receiver).Address
		triage = startTriage(t, address, "-P 1 -b 1M -t 1m -i 0.02 --connect-timeout 1 --json")
		awaitMatch(triage, func(i *event.Interval) bool { return i.BytesVerified > 0 })
		return receiver, triage
	}
	t.Run("by a lost peer", func(t *testing.T) {
		receiver, triage := begin(t)
		_ = receiver.Process.Kill()
		triage.exits(3).says("nothing reproduced", "the receiver was lost")
	})
	t.Run("by a signal", func(t *testing.T) {
		_, triage := begin(t)
		if err := triage.Process.Signal(os.Interrupt); err != nil {
			t.Skip(err)
		}
		triage.exits(0).says("nothing reproduced", "interrupted")
	})
}

func TestTriageRefusesBadInput(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive", "--max-time", "1")
	for flags, want := range map[string]string{
		"--only slow":                     "choose from single-connection",
		"--overlay reverse:mirror":        "called reverse already",
		"--overlay x:speed=1":             "not the long name",
		"--overlay x:payload-file=absent": "absent",
		"--budget 0":                      "more than 0",
		"-t 2":                            "--max-time is 1s",
	} {
		startTriage(t, address, flags).exits(2).says(want)
	}
}
