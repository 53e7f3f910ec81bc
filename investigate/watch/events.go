package watch

import (
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// Status returns the faults that stand, and every node. Any goroutine may call it.
func (w *Watch) Status() (*event.Watch, *event.Roster) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.standing(), w.rosterOf(w.roster.all())
}

func (w *Watch) standing() *event.Watch {
	e := &event.Watch{
		Standing: []event.Standing{}, Suspects: w.faults.suspects(), Accounts: w.openAccounts(),
		Cleared: w.cleared, Daily: w.Daily, DailyTotal: w.dailyTotal(),
	}
	for _, f := range w.faults {
		e.Standing = append(e.Standing, f.Standing)
	}
	for l := range w.evidence.legs {
		e.Mismatches += l.Mismatches
	}
	return event.Stamp(e)
}

func (w *Watch) dailyTotal() int64 {
	return int64(min(1<<62, float64(w.Daily)*float64(len(w.roster.listed))))
}

// openAccounts are the likeliest causes of the damage that is not placed.
func (w *Watch) openAccounts() (accounts []event.Suspect) {
	const leading = 3
	at := slices.IndexFunc(w.faults, func(f *fault) bool { return !f.isPlaced() })
	if at < 0 {
		return nil
	}
	byProbability := func(a, b blame.Account) int { return int(1e4 * (b.Probability - a.Probability)) }
	for _, a := range slices.SortedStableFunc(slices.Values(w.accounts), byProbability) {
		explains := func(d damage) bool { return a.Holds(d.sampleOf(d.flow)) > 0 }
		isLeading := len(accounts) < leading && a.Probability >= worthALook
		if isLeading && slices.ContainsFunc(w.faults[at].damage, explains) {
			accounts = append(accounts, a.Suspect)
		}
	}
	return accounts
}

// worthALook is the probability from which an account is listed.
const worthALook = 0.05

func (w *Watch) rosterOf(nodes []event.WatchedNode) *event.Roster {
	return event.Stamp(&event.Roster{Rounds: w.rounds, NextRound: w.nextRound.UTC(), Nodes: nodes})
}

func (w *Watch) publishRoster() { w.End.Events.Emit(w.rosterOf(w.roster.news())) }

// summaryOf gives a damaged burst the suspects of the whole watch, which has seen more than it did.
func (w *Watch) summaryOf(b *burst) *event.Summary {
	s := b.summary()
	if s.Mismatches > 0 {
		s.Suspects, s.Accounts = nil, nil
		for _, suspect := range w.faults.suspects() {
			isOwn := func(l *leg) bool { return l.Sender == *suspect.Sender && l.Receiver == *suspect.Receiver }
			if suspect.Kind != event.SuspectPair || slices.ContainsFunc(b.legs, isOwn) {
				s.Suspects = append(s.Suspects, suspect)
			}
		}
	}
	return s
}

// intervals tell a recheck when a leg carried data, so that it takes no time between bursts for a pause.
func (e exposure) intervals(run string) (intervals []event.Event) {
	for _, span := range e.spans {
		pair := e.Pair
		pair.BytesVerified /= int64(len(e.spans))
		intervals = append(intervals, event.Stamp(&event.Interval{
			Header: event.Header{Run: run, Time: span.To.UTC()}, Role: event.Coordinator,
			BytesVerified: pair.BytesVerified, Mismatches: pair.Mismatches, Pairs: []event.Pair{pair},
			Seconds: span.To.Sub(span.From).Seconds(),
		}))
	}
	return intervals
}

// snapshot is the events from which a watch would come back as it is.
func (w *Watch) snapshot() []event.Event {
	events := []event.Event{w.rosterOf(w.roster.all())}
	exposures := w.exposuresOf(w.evidence.damage())
	for _, b := range w.evidence {
		for ; len(exposures) > 0 && slices.Contains(b.legs, exposures[0].leg); exposures = exposures[1:] {
			events = append(events, exposures[0].intervals(b.rest.Run)...)
		}
		if len(b.legs) > 0 {
			events = append(events, w.summaryOf(b))
		}
		for _, m := range b.mismatches {
			events = append(events, m)
		}
	}
	return append(events, w.standing())
}
