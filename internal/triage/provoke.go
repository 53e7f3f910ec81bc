package triage

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// provocations are the tests to try when the given one shows nothing.
func (t *triage) provocations() []Overlay {
	given := Failure{Test: t.Job.Test}
	all := slices.DeleteFunc(customs(t.Custom).Propose(given), func(o Overlay) bool { return !t.picks(o.Name) })
	if !given.Test.Bidir {
		all = append(all, direction{}.Propose(given)...)
	}
	for _, shape := range settings.Shapes() {
		all = append(all, given.With(string(shape), Shape, func(t *settings.Test) { t.Shape = shape }))
	}
	for _, design := range payload.Designs {
		all = append(all, given.WithPattern(string(design.Pattern), design.Pattern))
	}
	return slices.DeleteFunc(all, func(o Overlay) bool { return o.Test == given.Test })
}

// provoke returns the first run that shows damage, and how many ran in vain.
// Together they take about half as long as one run.
func (t *triage) provoke() (damaged *result, tried int) {
	// Any less would not see a burst out.
	const leastTime = 400 * time.Millisecond
	all := t.provocations()
	each := min(t.limit, max(leastTime, t.limit/time.Duration(2*len(all))))
	for _, overlay := range all {
		if t.stopped() != nil {
			break
		}
		flags := flagsSince(overlay.Test, t.Job.Test)
		t.feed.say("no damage so far; trying %s", flags)
		test := overlay.Test
		test.Time = settings.Duration(each)
		switch r := t.run(test, (t.Job.Test.MaxDumps+1)/2); {
		case r.damaged():
			t.provoked, r.test = &overlay, overlay.Test
			t.note("The test as given showed no damage. The first came with %s.", flags)
			return r, tried
		case r.err == nil:
			tried++
		case t.stopped() == nil:
			t.note("The test with %s told nothing: %s.", flags, phrase.Cause(r.err))
		}
	}
	return nil, tried
}

func (t *triage) nothingFound(tried int) *event.Triage {
	conclusion := "nothing reproduced in " + phrase.Size(t.total.BytesVerified) + " verified, with the given flags and " +
		phrase.Counted(tried, "provoking variation")
	if err := t.stopped(); err != nil {
		conclusion += "; " + err.Error()
	}
	return &event.Triage{Overlays: []event.Overlay{}, Conclusion: conclusion, Notes: t.notes}
}

// unprovoked takes the provocation back, since one clean run of the given test
// does not prove that the fault needs it.
type unprovoked struct {
	given    settings.Test
	provoked *Overlay
}

func (unprovoked) Name() string { return "provocation" }

func (unprovoked) Overlays() []string { return []string{"unprovoked"} }

func (u unprovoked) Propose(f Failure) []Overlay {
	// The direction plugin takes a change of direction back.
	if u.provoked == nil || u.provoked.Factor == Direction {
		return nil
	}
	overlay := f.With("unprovoked", u.provoked.Factor, func(t *settings.Test) {
		for _, name := range changedFlags(u.provoked.Test, u.given) {
			*t = withFlagOf(*t, u.given, name)
		}
	})
	overlay.Cleared = "the test as given does not show it, but " + flagsSince(u.provoked.Test, u.given) + " does"
	return []Overlay{overlay}
}
