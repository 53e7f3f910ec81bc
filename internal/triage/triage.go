// Package triage reproduces a fault, then changes one thing at a time to find
// what triggers it.
//
// provoke.go and settle.go find a baseline and measure how often it fails.
// Plugins (plugin.go) propose overlays, and trial.go judges each against that
// measure (exposure.go). bisect.go narrows thresholds down, conclusion.go puts
// it all in words, and line.go finds the command to pass on. Every run goes
// through runs.go, and stops at its first damage.
package triage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/run"
	"wireproof/internal/settings"
)

// Config describes a triage.
type Config struct {
	// Job is the test as the user gave it. Its Words begin every send line.
	Job run.Job
	// Command is the shell line that repeats the triage.
	Command string
	Budget  time.Duration
	Custom  []Custom
	// Files holds the payload files that Custom names, by path.
	Files map[string][]byte
	// Only picks among the overlays; empty is all.
	Only []string
	// Dial runs one test. It is run.Dial, or a simulation.
	Dial func(context.Context, run.End, run.Job) (*event.Summary, error)
}

// UsualTime bounds a run that neither -t nor -n does, as in send.
const UsualTime = 10 * time.Second

// triage is the state of one investigation.
type triage struct {
	Config
	// ctx ends with a signal, with the budget, or when the peer is gone.
	ctx    context.Context
	giveUp context.CancelCauseFunc
	feed   *feed
	total  event.Summary
	// unreached counts the latest runs in a row that found no receiver.
	unreached int
	// limit bounds every run but the first.
	limit time.Duration

	base *baseline
	// provoked is the overlay that first brought the fault out, if it took one.
	provoked    *Overlay
	trials      []*trial
	steps       []event.Overlay
	rates       bracket[settings.Rate]
	connections bracket[int]
	notes       []string
}

// Run emits every event but the summary, which it returns. An error means that
// not even the first test could run. The end of ctx cuts the triage short.
func Run(ctx context.Context, end run.End, config Config) (*event.Summary, error) {
	if err := config.checkNames(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, config.Budget, errBudget)
	defer cancel()
	t := &triage{Config: config, feed: newFeed(end, config), limit: config.Job.Test.Limit()}
	t.ctx, t.giveUp = context.WithCancelCause(ctx)
	defer t.giveUp(nil)

	first := t.run(config.Job.Test, (config.Job.Test.MaxDumps+1)/2)
	if first.summary == nil {
		return nil, first.err
	}
	if t.limit == 0 {
		t.limit = max(UsualTime, seconds(20*first.seconds))
	}
	result := t.investigate(first)
	t.feed.emit(result)
	return t.summary(), nil
}

func (t *triage) investigate(first *result) *event.Triage {
	if !first.damaged() {
		var tried int
		if first, tried = t.provoke(); first == nil {
			return t.nothingFound(tried)
		}
	}
	t.base = t.settle(first)
	t.feed.say("baseline: %s", t.base.frequency())
	t.rates.reproduces, t.connections.reproduces = t.base.rate, t.base.test.Parallel
	for _, overlay := range t.overlays() {
		t.trials = append(t.trials, t.try(overlay))
	}
	for i, tr := range t.trials {
		if tr.row.Reason == reasonGone && !t.base.gone { // the fault has come back
			t.trials[i] = t.try(tr.Overlay)
		}
	}
	t.bisectRate()
	t.blameRate()
	t.bisectConnections()
	return t.conclude()
}

// overlays gathers what the plugins propose for the baseline's failure.
func (t *triage) overlays() []Overlay {
	failure := t.base.failure(t.lowRate())
	var all []Overlay
	for _, plugin := range t.plugins() {
		for _, overlay := range plugin.Propose(failure) {
			if overlay.plugin = plugin.Name(); t.picks(overlay.Name) {
				all = append(all, overlay)
			}
		}
	}
	wanted := t.Only
	if len(wanted) == 0 {
		wanted = customs(t.Custom).Overlays()
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(all, func(o Overlay) bool { return o.Name == name }) {
			t.note("The overlay %s did not run, as it does not apply to this failure.", name)
		}
	}
	return all
}

func (t *triage) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }
