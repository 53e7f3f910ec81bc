// Package triage reproduces a fault, then changes one thing at a time to find
// what triggers it. It has four parts:
//
//   - The tester (tester.go) runs each test, or repeats it, in an investigate.Series.
//   - The statistics (baseline.go, exposure.go) say how often the fault shows,
//     and so how long a clean run must be to mean something.
//   - The search picks the tests: it finds a baseline (provoke.go, measure.go),
//     looks for a bad route (route.go), tries each row of the table in
//     overlays.go and traffic.go (trial.go), bisects (bisect.go) and shortens
//     the line (line.go).
//   - The findings (conclusion.go) turn the results into the triage event.
package triage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/run"
)

// Run emits every event but the summary, which it returns. An error means that
// not even the first test could run. The end of ctx cuts the triage short.
func Run(ctx context.Context, runner fleet.Runner, end run.End, config Config) (*event.Summary, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &search{tester: newTester(ctx, runner, end, config)}
	defer s.close()

	first := s.run(s.Job.Test, s.firstDumps())
	if first.summary == nil {
		return nil, first.err
	}
	if s.limit == 0 {
		s.limit = max(UsualTime, seconds(20*first.seconds))
	}
	s.series.Emit(s.investigate(first))
	return s.summary(), nil
}

// search decides which test runs next, and records what each one showed.
type search struct {
	*tester
	findings
	// provocation is the trial that first brought the fault out, if it took one.
	provocation *trial
}

func (s *search) investigate(first *runResult) *event.Triage {
	if !first.damaged {
		var tried int
		first, tried = s.provoke()
		if first == nil {
			text := nothingReproduced(s.series.Summary(), tried, s.stopped())
			return &event.Triage{Overlays: []event.Overlay{}, Conclusion: text, Notes: s.notes}
		}
	}
	s.establishBaseline(first)
	total := s.base.total.Summary()
	s.series.Notify("baseline: " + damageFrequency(total.Mismatches, total.BytesVerified))
	s.findRoute()
	s.rates.reproduces, s.connections.reproduces = s.base.rate, s.base.test.Parallel
	s.trials = s.propose()
	s.runTrials(s.trials...)
	s.dropUnofferedVersions()
	s.bisectRate()
	s.markSlowTrials()
	s.bisectBodies()
	s.bisectConnections()
	job := s.shortestJob()
	result := s.conclude(s.Config, job.Command(), s.stopped())
	if slices.Contains(result.Needs, string(FactorRoute)) || slices.Contains(result.Needs, string(FactorPorts)) {
		result.Locate = job.LocateCommand(s.base.total.Summary())
	}
	return result
}

// propose makes a trial of each overlay that applies to the baseline.
func (s *search) propose() []*trial {
	trials := s.trialsOf(slices.Concat(builtIn(), []overlay{s.unprovoked()}, s.customOverlays()), s.base)
	wanted := s.Only
	if len(wanted) == 0 {
		wanted = namesOf(s.customOverlays())
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(trials, func(t *trial) bool { return t.name == name }) {
			s.notes = append(s.notes, "The overlay "+name+" did not run, as it does not apply to this failure.")
		}
	}
	return trials
}

func (s *search) trialsOf(overlays []overlay, b *baseline) (trials []*trial) {
	for _, o := range overlays {
		picked := len(s.Only) == 0 || slices.Contains(s.Only, o.name)
		if picked && (o.applies == nil || o.applies(b)) {
			trials = append(trials, newTrial(o, b))
		}
	}
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return !s.suits(t) })
	// The baseline's own setting is worth a row only beside another.
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool {
		return t.unchanged && t.factor == factorWriteMode &&
			!slices.ContainsFunc(trials, func(other *trial) bool { return other != t && other.factor == t.factor })
	})
}

// suits is false for a trial that changes what its protocol or transport does not have.
// A user's overlay that the transport refuses still runs, so that its row says why.
func (s *search) suits(t *trial) bool {
	return (!t.test.UDP || t.test.Validate() == nil) &&
		(t.group == userGroup || s.Job.Permits == nil || s.Job.Permits(t.test) == nil)
}

// dropUnofferedVersions leaves the HTTP version out if the path has only one.
func (s *search) dropUnofferedVersions() {
	isVersion := func(t *trial) bool { return t.factor == factorHTTPVersion }
	for _, t := range s.trials {
		neverRan := t.outcome == event.Inconclusive && t.total.Summary().BytesVerified == 0
		if isVersion(t) && neverRan && s.stopped() == nil {
			s.notes = append(s.notes, "HTTP versions were not compared, as "+t.flags+" did not run: "+t.reason+".")
			s.trials = slices.DeleteFunc(s.trials, isVersion)
			return
		}
	}
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }

// damageFrequency says how often damage came.
func damageFrequency(mismatches, bytes int64) string {
	return fmt.Sprintf("%s in %s, or about one in every %s",
		phrase.Counted(mismatches, "mismatch"), phrase.Size(bytes), phrase.Size(bytes/max(1, mismatches)))
}

// nothingReproduced is the conclusion of a triage that saw no damage to its data.
func nothingReproduced(total *event.Summary, variations int, stopped error) string {
	text := "nothing reproduced in " + phrase.Size(total.BytesVerified) + " verified, with the given flags and " +
		phrase.Counted(variations, "provoking variation")
	if total.Mismatches > 0 {
		text = "only the control connection had damage, and no overlay changes it; on the data, " + text
	}
	if stopped != nil {
		text += "; " + stopped.Error()
	}
	return text
}
