package event

import "time"

// Watch is all that a watch holds against its cluster. Each one replaces the one before.
type Watch struct {
	Header
	// Changes are what happened since the one before.
	Changes []Change `json:"changes,omitempty"`
	// Standing has one entry for each fault, as far as faults can be told apart.
	Standing []Standing `json:"standing"`
	// Cleared has the latest faults that were, in case one has only paused.
	Cleared []Cleared `json:"cleared,omitempty"`
	// Suspects and Accounts are as in a summary, and explain so many Mismatches in the watch's log.
	Suspects   []Suspect `json:"suspects"`
	Accounts   []Suspect `json:"accounts,omitempty"`
	Mismatches int64     `json:"mismatches"`
	// Daily is the most that one node sends in a day, and DailyTotal the most that all do.
	Daily      int64 `json:"daily_bytes"`
	DailyTotal int64 `json:"daily_total_bytes"`
}

// Name implements Event.
func (*Watch) Name() string { return "watch" }

// Standing is a fault that has not been cleared.
type Standing struct {
	Suspect Suspect `json:"suspect"`
	// Since is when it was first seen. It stays the same when the suspect changes, and no other fault has it.
	Since time.Time `json:"since"`
	// Listed counts its mismatch events, which --max-dumps limits.
	Listed int `json:"listed"`
}

// Cleared is a fault that was shown to be gone, by so many bytes after its Last mismatch.
type Cleared struct {
	Suspect       Suspect   `json:"suspect"`
	Last          time.Time `json:"last_mismatch"`
	BytesVerified int64     `json:"bytes_verified"`
}

// Change is one piece of news from a watch, in whole sentences.
type Change struct {
	Kind ChangeKind `json:"kind"`
	Text string     `json:"text"`
}

// ChangeKind says what a change is about.
type ChangeKind string

// The kinds of change.
const (
	ChangePlan  ChangeKind = "plan"
	ChangeNodes ChangeKind = "nodes"
	// ChangeFound is a new fault, and ChangePlaced another suspect for one that stands.
	ChangeFound  ChangeKind = "found"
	ChangePlaced ChangeKind = "placed"
	// ChangeCleared is a fault that was shown to be gone, and ChangeWithdrawn one that can no longer be tested.
	ChangeCleared   ChangeKind = "cleared"
	ChangeWithdrawn ChangeKind = "withdrawn"
)

// Roster says when a watch's nodes may send again, and what is new about some of them.
type Roster struct {
	Header
	// Rounds counts those that have begun. The next does not begin before NextRound.
	Rounds    int           `json:"rounds"`
	NextRound time.Time     `json:"next_round"`
	Nodes     []WatchedNode `json:"nodes,omitempty"`
}

// Name implements Event.
func (*Roster) Name() string { return "roster" }

// WatchedNode is a node at one address. One that has never answered has only a Host.
type WatchedNode struct {
	Node
	// Host is its entry in the list of nodes, or is empty if it has left that.
	Host   string `json:"host,omitempty"`
	Labels Labels `json:"labels,omitempty"`
	// Since is when it first answered at this address, and Verified when data to or from it was last checked.
	Since    time.Time `json:"since,omitzero"`
	Verified time.Time `json:"verified,omitzero"`
	// Missing is when it left the list or stopped answering, unless it is back.
	Missing time.Time `json:"missing,omitzero"`
}
