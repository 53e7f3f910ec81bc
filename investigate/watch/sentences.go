package watch

import (
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// opening is the plan, and what the log had.
func (w *Watch) opening() []event.Change {
	pace := "at full speed (see -b)"
	if w.Test.Bitrate > 0 {
		pace = "at " + phrase.Bitrate(float64(w.Test.Bitrate))
	}
	plan := fmt.Sprintf("%s Each sends %s to a changing peer %s times a day, at random times and %s.",
		w.size(), phrase.Size(w.budget.payload), phrase.Grouped(w.budget.rounds), pace)
	if w.Log == nil {
		plan += " Without --log FILE, a restart forgets the suspects, and what was sent that day."
	} else if wait := time.Until(w.nextRound).Round(time.Second); wait > 0 {
		plan += fmt.Sprintf(" The log has a round that is not over, so the next begins in %v.", wait)
	}
	changes := []event.Change{{Kind: event.ChangePlan, Text: plan}}
	for _, f := range w.faults {
		text := fmt.Sprintf("Standing since %s: %s.", f.Since.Format(time.DateTime+" MST"), nameOf(f))
		changes = append(changes, event.Change{Kind: event.ChangePlaced, Text: text})
	}
	return changes
}

func (w *Watch) size() string {
	return fmt.Sprintf("Watching %s: at most %s a day from each, and %s in all.",
		phrase.Counted(len(w.roster.listed), "node"), phrase.Size(w.Daily), phrase.Size(w.dailyTotal()))
}

// firstResult tells of the round that began at a time.
func (w *Watch) firstResult(began time.Time) string {
	tested := 0
	for _, m := range w.roster.byHost {
		if !m.Verified.Before(began) {
			tested++
		}
	}
	text := fmt.Sprintf("The first round tested %s of %s", phrase.Grouped(tested),
		phrase.Counted(len(w.roster.byHost), "node"))
	if len(w.faults) == 0 && tested > 0 {
		text += ", and found no damage"
	}
	return text + ". From here on, only changes are printed."
}

// nameOf words a fault as a noun phrase.
func nameOf(f *fault) string {
	if f.isPlaced() {
		return phrase.Suspect(f.Suspect)
	}
	return "damage that is not placed"
}

func found(f *fault) event.Change { return event.Change{Kind: event.ChangeFound, Text: findingOf(f)} }

func placed(f *fault) event.Change { return event.Change{Kind: event.ChangePlaced, Text: findingOf(f)} }

func findingOf(f *fault) string {
	if f.isPlaced() {
		return "Data is damaged " + phrase.Where(f.Suspect) + "." + phrase.Known(" %s", phrase.NotCleared(f.Suspect))
	}
	const named = 3
	var pairs []string
	for _, pair := range pairsOf(f.damage) {
		pairs = append(pairs, "from "+pair.Sender.WithoutPort().String()+" to "+pair.Receiver.WithoutPort().String())
	}
	return "Data was damaged " + phrase.Listed(pairs, named) + ". Where is not known yet; the next rounds aim at it."
}

func cleared(f *fault, p progress) event.Change {
	text := fmt.Sprintf("Cleared: %s. Its pairs have since verified %s: %s were expected, and none came.",
		nameOf(f), phrase.Size(p.bytes), phrase.Counted(int64(p.expected), "mismatch"))
	if f.Suspect.Shared != nil {
		text += " It was repaired, or their routes now avoid it."
	}
	return event.Change{Kind: event.ChangeCleared, Text: text}
}

func withdrawn(f *fault) event.Change {
	return event.Change{Kind: event.ChangeWithdrawn, Text: "Withdrawn, and not shown to be fixed: " + nameOf(f) +
		". Each pair that it damaged has had a node missing for a day."}
}
