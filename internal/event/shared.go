package event

// The kinds of suspect that stand for several others.
const (
	SuspectHop   SuspectKind = "hop"
	SuspectLabel SuspectKind = "label"
)

// Shared is what the corrupt pairs of a hop or label suspect have in common.
type Shared struct {
	// Hops are the addresses that their damaged flows cross, and no clean flow does.
	Hops []string `json:"hops,omitempty"`
	// Gaps says that some hop on their routes gave no answer.
	Gaps  bool        `json:"silent_hops,omitempty"`
	Label *LabelScope `json:"label,omitempty"`
	// Corrupt counts the pairs that it explains. Intact counts those that share the
	// label and were not damaged, and Traced the corrupt ones that were traced.
	Corrupt int `json:"corrupt_pairs"`
	Intact  int `json:"intact_pairs"`
	Traced  int `json:"traced_pairs,omitempty"`
}

// LabelScope picks pairs by one label of their nodes.
type LabelScope struct {
	Key   string `json:"key"`
	Scope Scope  `json:"scope"`
	Value string `json:"value"`
	// Other is the second value of the scopes that have two.
	Other string `json:"other,omitempty"`
}

// Scope says which pairs a label's value stands for: those from the nodes that have it, those to them, and so on.
type Scope string

// The scopes, from the narrowest.
const (
	ScopeFromTo   Scope = "from_to"
	ScopeBetween  Scope = "between"
	ScopeWithin   Scope = "within"
	ScopeLeaving  Scope = "leaving"
	ScopeEntering Scope = "entering"
	ScopeCrossing Scope = "crossing"
	ScopeFrom     Scope = "from"
	ScopeTo       Scope = "to"
	ScopeAt       Scope = "at"
)

// Holds says whether a pair whose nodes have these values is in the scope.
func (l LabelScope) Holds(sender, receiver string) bool {
	from, to := sender == l.Value, receiver == l.Value
	switch l.Scope {
	case ScopeFromTo:
		return from && receiver == l.Other
	case ScopeBetween:
		return from && receiver == l.Other || to && sender == l.Other
	case ScopeWithin:
		return from && to
	case ScopeLeaving:
		return from && !to
	case ScopeEntering:
		return !from && to
	case ScopeCrossing:
		return from != to
	case ScopeFrom:
		return from
	case ScopeTo:
		return to
	default:
		return from || to
	}
}

// TracedFlow is the route of one connection of a test, traced after it closed.
type TracedFlow struct {
	Sender     Node `json:"sender"`
	Receiver   Node `json:"receiver"`
	SourcePort int  `json:"source_port"`
	Damaged    bool `json:"damaged"`
	Route
}

// Ends identifies the pair that f belongs to.
func (f *TracedFlow) Ends() Ends { return Ends{f.Sender, f.Receiver} }
