package watch

import (
	"maps"
	"slices"
	"strings"
	"time"

	"wireproof/internal/event"
)

// Command begins the command in each of a watch's start events and summaries.
const Command = "wireproof watch"

// replay brings a watch back from its log. It is an eventlog.Handler.
type replay struct {
	*Watch
	// summaries has the bursts by their runs, and mismatches those of each run, which a kill may have left without one.
	summaries  map[string]*burst
	mismatches map[string][]*event.Mismatch
	starts     map[string]*event.Start
	// begun says that a watch's first event has come, and foreign that something else has.
	begun, foreign bool
}

func newReplay(w *Watch) *replay {
	return &replay{
		Watch: w, summaries: map[string]*burst{}, mismatches: map[string][]*event.Mismatch{},
		starts: map[string]*event.Start{},
	}
}

// Emit implements event.Sink.
func (r *replay) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Roster:
		// A clock that was wrong must not stop the watch for good.
		r.begun, r.rounds, r.nextRound = true, max(0, e.Rounds), e.NextRound
		if time.Until(r.nextRound) > day {
			r.nextRound = time.Now().Add(day)
		}
		for _, node := range e.Nodes {
			if node.Node != (event.Node{}) {
				r.roster.put(node)
			}
		}
		r.evidence.rename(r.roster.moves())
	case *event.Watch:
		r.faults, r.cleared = nil, e.Cleared
		for _, standing := range e.Standing {
			r.faults = append(r.faults, &fault{Standing: standing})
		}
	case *event.Start:
		r.starts[e.Run], r.foreign = e, r.foreign || !strings.HasPrefix(e.Command, Command)
	case *event.Summary:
		r.summaries[e.Run], r.foreign = burstOf(e, nil), r.foreign || !strings.HasPrefix(e.Command, Command)
		r.evidence = append(r.evidence, r.summaries[e.Run])
	case *event.Mismatch:
		r.mismatches[e.Parent], r.foreign = append(r.mismatches[e.Parent], e), r.foreign || e.Parent == ""
	case *event.Interval:
		r.foreign = r.foreign || e.Role != event.Coordinator
	case *event.Notice:
	default:
		r.foreign = true
	}
	r.foreign = r.foreign || !r.begun
}

// Text allows only for the start of an event, and for the zeros that a crash of the host can leave.
func (r *replay) Text(line []byte) {
	const opening = `{"event":"`
	text := strings.Trim(string(line), "\x00\r\n")
	common := min(len(text), len(opening))
	r.foreign = r.foreign || !r.begun || text[:common] != opening[:common]
}

// Damaged allows for a write that a kill cut short.
func (r *replay) Damaged(int) { r.foreign = r.foreign || !r.begun }

// finish gives each burst its mismatches.
func (r *replay) finish() {
	for _, id := range slices.Sorted(maps.Keys(r.mismatches)) {
		b := r.summaries[id]
		if b == nil {
			b = burstOf(cutOff(id, r.mismatches[id]), nil)
			r.evidence = append(r.evidence, b)
		}
		if start := r.starts[id]; start != nil {
			b.rest.Command = start.Command
		}
		b.mismatches = r.mismatches[id]
	}
	// The roster has the nodes of a burst only from its end.
	for _, d := range r.evidence.damage() {
		for _, node := range []event.Node{d.Sender, d.Receiver} {
			if r.roster.byNode[node] == nil {
				r.roster.put(event.WatchedNode{Node: node, Missing: time.Now().UTC()})
			}
		}
	}
}

// cutOff sums up a burst of which the log has only some mismatches.
func cutOff(id string, mismatches []*event.Mismatch) *event.Summary {
	at := mismatches[0].Time
	s := &event.Summary{Role: event.Coordinator, Command: Command}
	s.Run, s.Time = id, at
	// Another host's clock gave the time.
	if at.After(time.Now()) {
		at = time.Now()
	}
	for _, m := range mismatches {
		i := slices.IndexFunc(s.Pairs, func(p event.Pair) bool { return p.Ends() == endsOf(m) })
		if i < 0 {
			i, s.Pairs = len(s.Pairs), append(s.Pairs, event.Pair{
				Sender: m.Sender, Receiver: m.Receiver, Verdict: event.Corrupt, Flows: 1, DamagedFlows: 1,
				From: at.UnixMilli() - 1, To: at.UnixMilli(),
			})
		}
		s.Pairs[i].Mismatches += m.Count()
		s.Mismatches += m.Count()
	}
	return event.Stamp(s)
}
