package triage

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// shortestLine takes every flag off the baseline that the fault can do without.
func (t *triage) shortestLine() string {
	test, keep := t.smallestTest()
	spare := slices.DeleteFunc(changedFlags(test, settings.Default()), func(name string) bool { return slices.Contains(keep, name) })
	without := func(names ...string) bool {
		shorter := test
		for _, name := range names {
			shorter = withFlagOf(shorter, settings.Default(), name)
		}
		works := t.reproduces(shorter)
		if works {
			test = shorter
		}
		return works
	}
	switch {
	case t.base.gone || t.stopped() != nil:
		// No line can be tried, but the fault first showed without the pins.
		if test.Length = t.Job.Test.Length; !slices.Contains(keep, "cport") {
			test.ClientPort = t.Job.Test.ClientPort
		}
	case len(spare) > 0 && !without(spare...) && len(spare) > 1:
		for _, name := range spare {
			without(name)
		}
	}
	job := t.Job
	job.Test = t.longEnough(test)
	return job.Command()
}

// smallestTest returns the least that has reproduced the fault, and the flags
// that must stay in it: those it needs, and those that reach or spare the peer.
func (t *triage) smallestTest() (test settings.Test, keep []string) {
	test = t.base.test
	keep = []string{"time", "bytes", "bitrate", "bind", "version4", "version6", "connect-timeout", "stall-timeout"}
	usual := settings.Default()
	test.Interval, test.MaxDumps, test.OnMismatch, test.Retries, test.Reconnect = usual.Interval, usual.MaxDumps, usual.OnMismatch, usual.Retries, false
	if t.needsConnections() {
		test, keep = t.base.withConnections(test, t.connections.reproduces), append(keep, "parallel")
	}
	byPort := t.suspectPorts() != nil || slices.ContainsFunc(t.trials, func(tr *trial) bool {
		return tr.Factor == Ports && tr.shows(event.Clears)
	})
	if byPort && pinned(test) {
		if keep = append(keep, "cport", "parallel"); t.trialNamed(singleConnection).shows(event.Reproduces) {
			test = t.base.withConnections(test, 1)
		}
	} else if t.trialNamed(churn).shows(event.Reproduces) {
		churning := test
		if churning.Shape, churning.Bytes = settings.Churn, t.Job.Test.Bytes; t.reproduces(churning) {
			test, keep = churning, append(keep, "shape")
		}
	}
	if t.trialNamed("reverse").shows(event.Clears) {
		keep = append(keep, "reverse", "bidir")
	}
	return test, keep
}

// reproduces asks for damage twice, as once may be luck with the source ports.
func (t *triage) reproduces(test settings.Test) bool {
	for range 2 {
		if !t.expose(test, t.base.need(), t.patience(t.base), 0).last.damaged() {
			return false
		}
	}
	return true
}

// longEnough gives a rare fault the time to show in 99 runs of 100.
func (t *triage) longEnough(test settings.Test) settings.Test {
	wait := t.base.firsts.mean().atLeast(t.base.all.mean()).times(5)
	if test.Bytes > 0 && float64(test.Bytes) < wait.bytes {
		test.Bytes = settings.Size(wait.bytes/(1<<20)+1) << 20
	}
	if test.Limit() > 0 && test.Limit() < seconds(wait.seconds) {
		test.Time = settings.Duration(roundedUp(seconds(wait.seconds)))
	}
	if test.Limit() == UsualTime && test.Bytes == 0 {
		test.Time = settings.Unset
	}
	return test
}
