package event

// Untested is something that a run could not test, so that its verdict says nothing of it.
type Untested struct {
	Kind UntestedKind `json:"kind"`
	// Text is a clause, such as "the other direction".
	Text string `json:"text"`
	// Command is the shell line that would test it.
	Command string `json:"command,omitempty"`
}

// UntestedKind names what was not tested, for scripts.
type UntestedKind string

// The kinds: either direction, the damage that TCP discards, and the network under a tunnel.
const (
	UntestedForward   UntestedKind = "forward"
	UntestedReverse   UntestedKind = "reverse"
	UntestedDiscarded UntestedKind = "discarded"
	UntestedUnderlay  UntestedKind = "underlay"
)

// UntestedRequest is the kind for HTTP requests of one kind, such as "request_cache".
func UntestedRequest(kind string) UntestedKind { return UntestedKind("request_" + kind) }

// IsDirection says that k is the direction in which a run sent nothing.
func (k UntestedKind) IsDirection() bool { return k == UntestedForward || k == UntestedReverse }
