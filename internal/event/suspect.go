package event

// SuspectKind says what a suspect stands for.
type SuspectKind string

// The kinds of suspect. Those from SuspectHop to SuspectLabel have a Shared.
const (
	SuspectPair     SuspectKind = "pair"
	SuspectSender   SuspectKind = "sender"
	SuspectReceiver SuspectKind = "receiver"
	SuspectNode     SuspectKind = "node"
	SuspectHop      SuspectKind = "hop"
	SuspectLink     SuspectKind = "link"
	SuspectRack     SuspectKind = "rack"
	SuspectLabel    SuspectKind = "label"
	// SuspectUnplaced is damage that keeps to no place which the test can tell apart. It is only ever an account.
	SuspectUnplaced SuspectKind = "unplaced"
)

// Suspect is one cause that explains corrupt pairs.
type Suspect struct {
	Kind     SuspectKind `json:"kind"`
	Sender   *Node       `json:"sender,omitempty"`
	Receiver *Node       `json:"receiver,omitempty"`
	// Probability is that of a fault within the suspect or its Alternatives. A pair that is only corrupt has none.
	Probability float64 `json:"probability,omitempty"`
	// Alternatives are other causes that the same flows cross, so that they are not cleared; up to a limit.
	Alternatives []Suspect `json:"alternatives,omitempty"`
	// Next is the next best account of the same damage, if it is close.
	Next *Suspect `json:"next,omitempty"`
	// Shared is set for a place that pairs share. Explained marks the pairs that one of those accounts for.
	*Shared
	Explained bool `json:"explained,omitempty"`
}

// Shared is what the damaged flows of a hop, link, rack or label have in common.
type Shared struct {
	// Hops are the addresses that they cross: of a hop, each that fits as well; of a link, its ends;
	// of a rack, those that all its traced flows in one direction share.
	Hops []string `json:"hops,omitempty"`
	// After and Before are the addresses on either side of Hops, where each is one address.
	After  string `json:"after,omitempty"`
	Before string `json:"before,omitempty"`
	// AtSender and AtReceiver say that the stretch begins or ends at a host's own link.
	AtSender   bool `json:"at_sender,omitempty"`
	AtReceiver bool `json:"at_receiver,omitempty"`
	// Gaps says that a hop in that stretch, or next to it, gave no answer.
	Gaps  bool        `json:"silent_hops,omitempty"`
	Label *LabelScope `json:"label,omitempty"`
	Rack  *Rack       `json:"rack,omitempty"`
	// Corrupt and Intact count the pairs that have a flow in it, and Traced the corrupt ones that were traced.
	Corrupt int `json:"corrupt_pairs"`
	Intact  int `json:"intact_pairs"`
	Traced  int `json:"traced_pairs,omitempty"`
	// DamagedFlows and CleanFlows count the flows that are known to be in it.
	DamagedFlows int `json:"damaged_flows,omitempty"`
	CleanFlows   int `json:"clean_flows,omitempty"`
}

// Rack picks pairs by a group of nodes that share their way into the network.
type Rack struct {
	// FirstHop is empty where traces do not show their switch.
	FirstHop string `json:"first_hop,omitempty"`
	Scope    Scope  `json:"scope"`
	Nodes    []Node `json:"nodes"`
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
	Datagram   bool `json:"datagram,omitempty"`
	// BytesVerified and Mismatches are the connection's share of its pair's.
	BytesVerified int64 `json:"bytes_verified,omitempty"`
	Mismatches    int64 `json:"mismatches,omitempty"`
	Route
}

// Ends identifies the pair that f belongs to.
func (f *TracedFlow) Ends() Ends { return Ends{f.Sender, f.Receiver} }
