package event

// Plan says what a mesh is about to do.
type Plan struct {
	Header
	Nodes []Node `json:"nodes"`
	// Node is set if only that node's pairs are tested. The other Nodes are then its peers.
	Node *Node `json:"node,omitempty"`
	// Pairs counts the directed pairs that one pass tests, and LeftOut those
	// that sampling skips.
	Pairs   int `json:"pairs"`
	LeftOut int `json:"left_out"`
	// Rounds counts the rounds of one pass, and Repeat the passes.
	Rounds int `json:"rounds"`
	Repeat int `json:"repeat"`
	// Seconds is how long all passes should take; zero is unknown.
	Seconds float64 `json:"seconds"`
	// Bytes is the most data that all passes send, without headers; zero is as much as their time allows.
	Bytes int64 `json:"bytes"`
	// MinBytes is what a pair must verify to be intact.
	MinBytes int64 `json:"min_bytes,omitempty"`
	// Concurrency is the most pairs that run at once.
	Concurrency int `json:"concurrency"`
	// Connections, PairSeconds, PairBytes and PairBitrate describe the test of
	// one pair. A limit of zero is none.
	Connections int     `json:"connections"`
	PairSeconds float64 `json:"pair_seconds"`
	PairBytes   int64   `json:"pair_bytes"`
	PairBitrate int64   `json:"pair_bitrate"`
	// DryRun says that no test and no summary follow.
	DryRun bool `json:"dry_run,omitempty"`
	// Notes are whole sentences, such as which nodes are missing.
	Notes []string `json:"notes,omitempty"`
	// Command is the shell line that runs the same mesh.
	Command string `json:"command,omitempty"`
}

// Name implements Event.
func (*Plan) Name() string { return "plan" }
