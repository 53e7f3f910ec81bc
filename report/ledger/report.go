package ledger

import (
	"fmt"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/run/result"
)

// Report is all that the events add up to. As JSON it is a summary event with
// more fields.
type Report struct {
	event.Summary
	Runs int `json:"runs"`
	// Evidence holds the first mismatches of each pair.
	Evidence []*event.Mismatch `json:"evidence"`
	Triages  []*event.Triage   `json:"triages,omitempty"`
	Locates  []*event.Locate   `json:"locates,omitempty"`
	// Recheck is the latest, if the log has any.
	Recheck *event.Recheck `json:"recheck,omitempty"`
	Retests []Retest       `json:"retests,omitempty"`

	// Plan is that of the mesh, if the report is of one mesh.
	Plan *event.Plan `json:"-"`
	// Throughput counts bytes verified, and Damage mismatches, over time.
	Throughput []Sample `json:"-"`
	Damage     []Sample `json:"-"`

	// byPair holds indexes into Evidence.
	byPair map[event.Ends][]int
}

// Retest is the command that tests a pair which another program's log names.
type Retest struct {
	Sender   event.Node `json:"sender"`
	Receiver event.Node `json:"receiver"`
	// Command runs on the sender, or with Reverse on the receiver.
	Command string `json:"command"`
	Reverse bool   `json:"reverse,omitempty"`
}

// EvidenceFor returns the mismatches kept for one of the report's pairs.
func (r *Report) EvidenceFor(pair *event.Pair) (kept []*event.Mismatch) {
	for _, place := range r.byPair[pair.Ends()] {
		kept = append(kept, r.Evidence[place])
	}
	return kept
}

// WithEvidence returns a copy of r in which change has replaced each mismatch.
func (r *Report) WithEvidence(change func(*event.Mismatch) *event.Mismatch) *Report {
	changed := *r
	changed.Evidence = make([]*event.Mismatch, len(r.Evidence))
	for i, m := range r.Evidence {
		changed.Evidence[i] = change(m)
	}
	return &changed
}

// Replay gives sink the events that the report kept, the summary last.
func (r *Report) Replay(sink event.Sink) {
	for _, m := range r.Evidence {
		sink.Emit(m)
	}
	for _, triage := range r.Triages {
		sink.Emit(triage)
	}
	for _, locate := range r.Locates {
		sink.Emit(locate)
	}
	if r.Recheck != nil {
		sink.Emit(r.Recheck)
	}
	sink.Emit(&r.Summary)
}

// answer is a coordinator's own. A search knew more than its summary holds, and an older mesh's log has no flows.
type answer struct {
	run                string
	suspects, accounts []event.Suspect
	mismatches         int64
	// watched says that it is a watch's, whose log has many runs.
	watched bool
}

// answers says that the report has no other damage, and that either the run is all of it,
// or it saw a hop or a label that cannot be worked out again.
func (m answer) answers(r *Report) bool {
	isShared := func(s event.Suspect) bool { return s.Shared != nil }
	return len(m.suspects) > 0 && m.mismatches == r.Mismatches &&
		(r.Run == m.run || m.watched || !blame.HasFlows(&r.Summary) && slices.ContainsFunc(m.suspects, isShared))
}

// Close returns the report. The ledger takes no events afterwards.
func (l *Ledger) Close() *Report {
	l.retireAll()
	total := &l.total
	if total.runs == 0 && l.other.Sum().Verdict == "" {
		l.Missing("the log holds no run")
	}
	total.addSubtotal(&l.other)
	r := &Report{
		Summary: *total.summary(), Runs: total.runs, Triages: l.triages, Locates: l.locates, Retests: l.retests,
		Throughput: l.chart.throughput(), Damage: l.chart.mismatches.samples(),
		Evidence: []*event.Mismatch{}, byPair: map[event.Ends][]int{}, Recheck: l.recheck,
	}
	if r.Runs > 1 || len(l.other.Sum().Pairs) > 0 {
		// The report adds up runs, as a coordinator's summary does.
		r.Run, r.Role, r.Connections = fmt.Sprintf("report-%016x", total.runsHash), event.Coordinator, 0
	} else {
		r.Plan = l.plan
	}
	event.Stamp(&r.Summary)

	names := aliasesOf(r.Pairs)
	r.Pairs = names.merge(r.Pairs)
	if r.Pairs == nil {
		r.Pairs = []event.Pair{}
	}
	r.Routes = names.inRoutes(r.Routes)
	r.Untested = result.StillUntested(&r.Summary)
	blame.Explain(&r.Summary)
	if l.answer.answers(r) {
		r.Suspects, r.Accounts = l.answer.suspects, l.answer.accounts
	}
	for _, kept := range l.evidence.kept {
		m := *kept
		pair := event.Pair{Sender: names.resolve(m.Sender), Receiver: names.resolve(m.Receiver)}
		if m.Run == r.Run {
			pair.Direction = m.Direction
		} else {
			m.Parent = r.Run
		}
		pair = total.withOwnNames(pair)
		key := event.Ends{Sender: names.resolve(pair.Sender), Receiver: names.resolve(pair.Receiver)}
		r.byPair[key] = append(r.byPair[key], len(r.Evidence))
		r.Evidence = append(r.Evidence, &m)
	}
	return r
}
