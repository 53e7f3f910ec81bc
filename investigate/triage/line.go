package triage

import (
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
)

// shortestJob takes every flag off the baseline that the fault can do without.
func (s *search) shortestJob() run.Job {
	test, keep := s.smallestTest()
	spare := slices.DeleteFunc(test.Changed(test.Usual()), func(name string) bool {
		return slices.Contains(keep, name)
	})
	bare := without(test, spare...)
	switch {
	case s.stopped() != nil:
		// No more runs are possible, but the fault first showed without -l and --cport.
		test.Length = s.Job.Test.Length
		if !slices.Contains(keep, "cport") {
			test.ClientPort = s.Job.Test.ClientPort
		}
	case len(spare) == 0 || s.reproduces(bare):
		test = bare
	case len(spare) > 1:
		for _, name := range spare {
			if shorter := without(test, name); s.reproduces(shorter) {
				test = shorter
			}
		}
	}
	job := s.Job
	job.Test = s.base.longEnough(test)
	return job
}

// without gives a test what its transport has without some flags.
func without(test settings.Test, names ...string) settings.Test {
	if slices.Contains(names, "reverse") {
		test.Reverse, names = false, slices.Concat(names, []string{"bidir"})
	}
	return test.With(test.Usual(), names...)
}

// smallestTest returns the smallest test that has reproduced the fault, and the flags that must stay
// in it: those that the fault needs, and those that connect to the peer or limit the load.
func (s *search) smallestTest() (test settings.Test, keep []string) {
	b := s.base
	test = b.test.With(settings.Default(), "interval", "max-dumps")
	keep = []string{"time", "bytes", "bitrate", "bind", "version4", "version6", "connect-timeout", "stall-timeout"}
	if s.needsConnections() {
		test, keep = b.withConnections(test, s.connections.reproduces), append(keep, "parallel")
	}
	switch {
	case s.routeSpread() == someConnections:
		// The ports stay as given, in case they matter too.
		test.ClientPort = s.Job.Test.ClientPort
		test.Parallel = max(b.test.Parallel, blame.ConnectionsToMeet(b.route.damaged, b.route.connections))
		keep = append(keep, "parallel")
	case pinned(test) && (s.suspectsPorts() || s.clearedBy(FactorPorts)):
		keep = append(keep, "cport", "parallel")
		if test.Via != settings.ViaTCP {
			// The usual shape and directions would move the ports.
			keep = append(keep, "shape", "reverse", "bidir")
		}
		if s.trialNamed(singleConnection).shows(event.Reproduces) && b.route.spread != unknownSpread {
			test = b.withConnections(test, 1)
		}
	case s.trialNamed(churn).shows(event.Reproduces):
		churning := test
		churning.Shape, churning.Bytes = settings.Churn, s.Job.Test.Bytes
		if s.reproduces(churning) {
			test, keep = churning, append(keep, "shape")
		}
	}
	if s.trialNamed(reverse).shows(event.Clears) || onlyComesBack(test) {
		keep = append(keep, "reverse", "bidir")
	}
	for _, t := range s.trials {
		if t.shows(event.Clears) && (t.name == saturate || t.group == requestsGroup) {
			keep = append(keep, t.test.Changed(b.test)...)
		}
	}
	if s.bodies.clears > 0 {
		test.MaxBody = max(s.bodies.reproduces, min(test.MaxBody, settings.UsualMaxBody))
		keep = append(keep, "max-body")
	}
	return test, keep
}

// reproduces asks for damage twice, as once may be luck with the source ports.
func (s *search) reproduces(test settings.Test) bool {
	allowed := s.base.runTime() + s.base.longestWait
	for range 2 {
		need := s.base.need().atLeast(exposure{seconds: allowed.Seconds()})
		if !s.expose(test, need, exposure{}, allowed, 0).last.damaged {
			return false
		}
	}
	return true
}

// longEnough gives a rare fault the time to show in 99 runs of 100, and one
// that pauses the time to come back.
func (b *baseline) longEnough(test settings.Test) settings.Test {
	wait := b.gap().times(5)
	if test.Bytes > 0 && float64(test.Bytes) < wait.bytes {
		test.Bytes = settings.Size(wait.bytes/(1<<20)+1) << 20
	}
	if length := max(seconds(wait.seconds), 2*b.longestWait); test.Limit() > 0 && test.Limit() < length {
		test.Time = settings.Duration(roundedUp(length))
	}
	if test.Limit() == UsualTime && test.Bytes == 0 {
		test.Time = settings.Unset
	}
	return test
}
