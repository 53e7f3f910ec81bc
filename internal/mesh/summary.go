package mesh

import (
	"fmt"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// abridged keeps a list that has a line for each node readable.
func abridged(lines []string) []string {
	const limit = 10
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit], fmt.Sprintf("And %d more.", len(lines)-limit))
}

// summary takes its counts from the pairs, which have those of runs that were cut off too.
func (t *tally) summary(planned int) *event.Summary {
	s := t.runs
	s.Role, s.Pairs, s.Hosts = event.Coordinator, t.pairs(planned), t.hosts()
	s.Verdict, s.BytesVerified, s.Mismatches = "", 0, 0
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		s.Verdict = s.Verdict.Worse(pair.Verdict)
		s.BytesVerified += pair.BytesVerified
		s.Mismatches += pair.Mismatches
	}
	s.BytesSent = max(s.BytesSent, s.BytesVerified)
	s.WireBytes = max(s.WireBytes, s.BytesSent)
	s.Suspects, s.Loopback = blame.Suspects(s.Pairs), !t.leftHost && len(s.Hosts) > 0
	return &s
}

func (m *mesh) summary(plan *event.Plan, stopped bool) *event.Summary {
	s := m.tally.summary(plan.Pairs)
	s.Command, s.Seed, s.Dumps = m.Command, event.Hex64(m.Test.Seed), m.dumps.kept
	if doubts := m.doubts(); len(doubts) > 0 {
		s.Verdict, s.Reasons = s.Verdict.Worse(event.Incomplete), abridged(doubts)
	}
	s.Notes = abridged(s.Notes)
	if plan.LeftOut > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("This sample left out %d of the %d directed pairs.", plan.LeftOut, plan.LeftOut+plan.Pairs))
	}
	if stopped {
		s.Notes = append(s.Notes, "The mesh was told to stop, and ended early.")
	}
	if m.dumps.short {
		s.Notes = append(s.Notes, "Some dumps stayed on the nodes, as each node's pairs get only a share of --max-dump-bytes here.")
	}
	return s
}

// doubts are what rules out an intact mesh, though it is no pair's result. An
// incomplete pair has its own reason.
func (m *mesh) doubts() (doubts []string) {
	if missing := m.missing(len(m.nodes)); missing != "" {
		doubts = append(doubts, missing)
	}
	for _, n := range m.nodes {
		if n.damaged > 0 {
			doubts = append(doubts, fmt.Sprintf("messages between the coordinator and %v were damaged, %d in all; that path is no pair of the mesh, so test it with: %s",
				n, n.damaged, printable.Command("wireproof", "send", n.Address, "--bidir")))
		}
	}
	return doubts
}
