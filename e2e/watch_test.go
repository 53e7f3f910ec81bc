package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// watched is a list of nodes, and the log of its watch.
type watched struct {
	*testing.T
	list, log string
}

func newWatched(t *testing.T, addresses ...string) watched {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a watch ends with a signal")
	}
	dir := t.TempDir()
	w := watched{t, filepath.Join(dir, "nodes"), filepath.Join(dir, "log")}
	w.relist(addresses...)
	return w
}

func (w watched) relist(addresses ...string) {
	w.Helper()
	if err := os.WriteFile(w.list+".new", []byte(strings.Join(addresses, "\n")), 0o600); err != nil {
		w.Fatal(err)
	} else if err := os.Rename(w.list+".new", w.list); err != nil {
		w.Fatal(err)
	}
}

// start has each node send 1 MiB up to five times a second, and returns the URL of the metrics.
func (w watched) start(flags ...string) (*process, string) {
	w.Helper()
	p := start(w.T, append([]string{"watch", "--nodes", w.list, "--log", w.log, "--metrics", "127.0.0.1:0",
		"--daily", "500G", "-n", "1M", "-P", "2", "--connect-timeout", "1s"}, flags...)...)
	url := regexp.MustCompile(`(http://\S+/metrics)\s`)
	until(w.T, "the metrics", func() bool { return url.MatchString(p.stderr.String()) })
	return p, url.FindStringSubmatch(p.stderr.String())[1]
}

// series lists the lines of one metric.
func (w watched) series(url, name string) (lines []string) {
	w.Helper()
	for line := range strings.Lines(awaitMetrics(w.T, url)) {
		if strings.HasPrefix(line, name+"{") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func (w watched) awaitVerified(url string, names ...string) {
	w.Helper()
	until(w.T, "verified nodes "+strings.Join(names, ", "), func() bool {
		lines := w.series(url, "wireproof_last_verified_timestamp_seconds")
		return slices.EqualFunc(lines, names, func(line, name string) bool {
			return strings.Contains(line, `{node="`+name+`"}`) && !strings.HasSuffix(line, " 0")
		})
	})
}

func (p *process) interrupt() *process {
	p.t.Helper()
	if err := p.Process.Signal(os.Interrupt); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.exited
}

func TestWatchIsQuietWhileNodesComeAndGo(t *testing.T) {
	t.Parallel()
	receivers, addresses := meshReceivers(t, 4)
	w := newWatched(t, addresses...)
	p, url := w.start()
	w.awaitVerified(url, "n0", "n1", "n2", "n3")

	receivers[1].kill()
	until(t, "the loss", func() bool { return strings.Contains(p.stdout.String(), "Left out until it answers") })
	_, addresses[1] = listen(t, "receive", "--name", "n1")
	w.relist(addresses[:3]...)
	w.awaitVerified(url, "n0", "n1", "n2")
	if suspects := w.series(url, "wireproof_suspect"); suspects != nil {
		t.Errorf("there are suspects: %q", suspects)
	}
	p.interrupt().exits(0).says("Watching 4 nodes: at most 500.0 GiB a day from each, and 2.0 TiB in all", "Watching 3")
	if files, _ := os.ReadDir(p.Dir); len(files) > 0 || strings.Contains(p.String(), "intact") {
		t.Errorf("it wrote evidence, or printed its bursts: %v", p)
	}
}

func TestWatchHoldsOneSuspectUntilTheRepair(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 6)
	bad := slices.Clone(addresses)
	_, bad[2] = listen(t, "inject", addresses[2], "--direction", "forward", "--kind", "bitflip", "--every", "20K",
		"--offset", "40K")
	w := newWatched(t, bad...)
	const want = `wireproof_suspect{kind="receiver",name="n2"} 1`
	awaitSuspects := func(url string, want ...string) {
		t.Helper()
		until(t, "the suspects", func() bool {
			suspects := w.series(url, "wireproof_suspect")
			if len(suspects) > 1 {
				t.Fatalf("one fault is %q", suspects)
			}
			return slices.Equal(suspects, want)
		})
	}
	p, url := w.start("--max-dumps", "2", "-l", "16K")
	awaitSuspects(url, want)
	since := w.series(url, "wireproof_suspect_since_timestamp_seconds")
	p.kill()
	s := await[*event.Summary](start(t, "report", "--json", w.log).exits(1))
	if len(s.Suspects) != 1 || s.Suspects[0].Kind != event.SuspectReceiver || s.Suspects[0].Receiver.Name != "n2" {
		t.Errorf("the report's suspects are %+v", s.Suspects)
	}
	if dumps, _ := filepath.Glob(filepath.Join(p.Dir, "wireproof-dumps", "*.dump")); len(dumps) == 0 || len(dumps) > 4 {
		t.Errorf("the dumps are %q", dumps)
	}

	p, url = w.start("--max-dumps", "2", "-l", "16K")
	if again := w.series(url, "wireproof_suspect_since_timestamp_seconds"); !slices.Equal(again, since) {
		t.Errorf("before the restart there was %q, and now %q", since, again)
	}
	p.interrupt().exits(1).says("Standing since", "receiver n2")

	w.relist(addresses...)
	p, url = w.start("-l", "16K")
	awaitSuspects(url)
	p.interrupt().exits(0).says("Cleared: receiver n2")
}

func TestWatchReadsStandardInputOnce(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 2)
	newWatched(t)
	p := pipe(t, strings.Join(addresses, "\n"), "watch", "--json", "--nodes", "-", "--daily", "200G", "-n", "64K")
	until(t, "three bursts", func() bool { return len(events[*event.Summary](p)) >= 3 })
	p.interrupt().exits(0)
	if notices := events[*event.Notice](p); len(notices) > 0 || await[*event.Watch](p).DailyTotal != 400<<30 {
		t.Errorf("%v", p)
	}
}

func TestWatchRefusals(t *testing.T) {
	t.Parallel()
	w := newWatched(t, "not a log")
	for flags, refusal := range map[string]string{
		"--daily 1M": "give at least 4M", "-n 1G": "raise --daily", "-t 0": "cannot be 0",
		"--shape churn": "source port", "--report page.html": "wireproof report FILE",
		"--log " + w.list: "watch did not write",
	} {
		start(t, strings.Fields("watch 127.0.0.1:1 127.0.0.1:2 "+flags)...).exits(2).says(refusal)
	}
	start(t, "watch", "127.0.0.1:1").exits(2).says("two receivers or more")
	if text, _ := os.ReadFile(w.list); string(text) != "not a log" {
		t.Errorf("the file now has %q", text)
	}
}
