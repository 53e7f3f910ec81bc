package report

import (
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// step is a command to run next, and what it is for.
type step struct{ purpose, command string }

const locatePurpose = "To find the route and the hop that do the damage:"

func runnable(steps []step) []step {
	return slices.DeleteFunc(steps, func(s step) bool { return s.command == "" })
}

func stepsView(steps ...step) (blocks []doc.Block) {
	for _, s := range runnable(steps) {
		blocks = append(blocks, doc.Paragraph{Text: s.purpose}, doc.Command(s.command))
	}
	return blocks
}

func conclusionView(text string) doc.Block {
	return doc.Paragraph{Text: "Conclusion: " + text, Tone: doc.Strong}
}

// conclusion says what a result shows, and no more, and what to run next.
func (v result) conclusion() ([]doc.Block, []step) {
	steps := runnable(v.steps())
	if v.Verdict == event.Intact {
		// A clean result is a few lines, so its first step runs on in the same paragraph.
		text := v.bound()
		if len(steps) > 0 {
			text, steps[0].purpose = text+" "+steps[0].purpose, ""
		}
		return []doc.Block{conclusionView(text)}, steps
	}
	blocks := []doc.Block{doc.Gap{}}
	switch suspects := v.suspectsView(); {
	case v.Verdict != event.Corrupt:
		blocks = append(blocks, conclusionView("this test does not show whether the path is sound."))
	case suspects != nil:
		blocks = append(append(blocks, suspects...), doc.Paragraph{Text: v.injected()})
	case v.Injected != "":
		blocks = append(blocks, conclusionView(v.injected()))
	default:
		blocks = append(blocks, conclusionView(v.damagedPath()), doc.Paragraph{Text: v.routeHint().String()})
	}
	return blocks, steps
}

// bound gives the 95% upper bound on the rate of damage that reaches the application. If damage comes at
// random, n clean bytes have a chance of 5% at a mean distance of n/ln(20). Beside checksum errors a bound
// would read as an all-clear for a path that may be damaging segments, so there is none.
func (v result) bound() string {
	bytes, subject := v.BytesVerified, ""
	if len(v.Pairs) > 1 {
		bytes, subject = leastTested(v.Pairs).BytesVerified, "on each path, "
	}
	if errs := v.checksumErrors(); errs.OnHosts != "" || errs.Open != nil {
		bytes, subject = 0, ""
	}
	return subject + prose("bound", int64(float64(bytes)/math.Log(20)))
}

// damagedPath is the conclusion where there are too few pairs to name a suspect.
func (v result) damagedPath() string {
	corrupt := pairsWith(v.Pairs, event.Corrupt)
	if len(corrupt) == 0 {
		return "data changed, but the log does not say between which nodes."
	}
	sender, receiver := v.names.withHost(corrupt[0].Sender), v.names.withHost(corrupt[0].Receiver)
	where := "from " + sender + " to " + receiver
	switch {
	case len(corrupt) > 1 && len(v.nodes) == 2:
		where = "both ways between " + sender + " and " + receiver
	case len(corrupt) > 1:
		where = "on " + phrase.Counted(len(corrupt), "pair")
	}
	return "data is damaged " + where + ", in a host or on the way" + phrase.Known(" through %s", v.Via) + "."
}

func (v result) injected() string {
	if v.Injected == "" || v.Verdict != event.Corrupt {
		return ""
	}
	if v.partlyInjected {
		return "wireproof injected some of this damage (" + v.Injected + "), but not all. " +
			"Report on the other runs' events alone."
	}
	return "wireproof injected this damage (" + v.Injected + "), so it is no evidence against the network."
}

// steps lists what to run next, the most useful first. The listening side has none, as its host is the
// wrong one for them.
func (v result) steps() []step {
	if v.Role == event.Listener {
		return nil
	}
	steps := v.followUpSteps()
	var setup event.Setup
	if v.Setup != nil {
		setup = *v.Setup
	}
	switch v.Verdict {
	case event.Intact:
		for _, untested := range v.Untested {
			steps = append(steps, step{"To test " + untested.Text + ":", untested.Command})
		}
		steps = append(steps, step{"To look for a rarer fault:", setup.Longer})
	case event.Corrupt:
		hint := v.routeHint()
		if v.Injected == "" && (!v.Loopback || hint != nil) {
			steps = append(steps, step{locatePurpose, setup.Locate})
		}
		steps = append(steps, hint.step())
	}
	return steps
}

func (v result) repeatStep() step { return step{"To run the same test again:", v.Command} }
