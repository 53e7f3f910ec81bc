package event

import "time"

// Summary closes a run. Both ends write one, with the same counts while they
// can talk. Byte counts are payload bytes, mirrored ones counted once.
type Summary struct {
	Header
	Role          Role    `json:"role"`
	Verdict       Verdict `json:"verdict"`
	BytesSent     int64   `json:"bytes_sent"`
	BytesVerified int64   `json:"bytes_verified"`
	// WireBytes counts everything written to the run's sockets.
	WireBytes  int64     `json:"wire_bytes"`
	Seconds    float64   `json:"seconds"`
	Mismatches int64     `json:"mismatches"`
	Pairs      []Pair    `json:"pairs"`
	Suspects   []Suspect `json:"suspects"`
	// Accounts are the likeliest causes, where the evidence settles on none.
	Accounts []Suspect `json:"accounts,omitempty"`
	// Discarded counts the Mismatches that a checksum threw away, or would have.
	Discarded int64      `json:"discarded"`
	Datagrams *Datagrams `json:"datagrams,omitempty"`
	// UDP says that datagrams were the test itself, and no follow-up.
	UDP bool `json:"udp,omitempty"`

	// Reasons say what was lost or stalled.
	Reasons []string `json:"reasons,omitempty"`
	// Untested lists what the verdict does not cover.
	Untested []Untested `json:"untested,omitempty"`
	// Notes are whole sentences that the reader should see with the verdict.
	Notes []string `json:"notes,omitempty"`
	// Command is the shell line that runs the same test.
	Command string `json:"command,omitempty"`
	Seed    Hex64  `json:"seed,omitempty"`
	// Setup is that of Command. Only the dialling side of a run without a parent has one.
	Setup *Setup `json:"setup,omitempty"`
	// Via is the address that was dialled, where that is not the receiver's own.
	Via string `json:"via,omitempty"`
	// Loopback says that the data never left one host.
	Loopback bool `json:"loopback,omitempty"`
	// Injected names the kind of damage that wireproof itself put in.
	Injected string `json:"injected,omitempty"`
	// PayloadRepeats says that frames were not all different.
	PayloadRepeats bool `json:"payload_repeats,omitempty"`
	// Connections counts the data connections that the run opened.
	Connections int64          `json:"connections,omitempty"`
	Patterns    []PatternCount `json:"patterns,omitempty"`
	// Requests counts an HTTP run's requests by kind, and LargestBody is the longest body that it verified whole.
	Requests    []RequestCount `json:"requests,omitempty"`
	LargestBody int64          `json:"largest_body,omitempty"`
	// Flows lists the damaged connections, up to a limit.
	Flows   []Flow   `json:"flows,omitempty"`
	Hosts   []Host   `json:"hosts,omitempty"`
	Retries *Retries `json:"retries,omitempty"`
	Gaps    []Gap    `json:"gaps,omitempty"`
	// Routes are those of some damaged connections and, in a mesh, of some clean ones.
	Routes []TracedFlow `json:"routes,omitempty"`
	// Dumps counts the dumps that this end kept.
	Dumps int64 `json:"dumps,omitempty"`
	// Kept is the directory, or the file in it, in which this end kept the run's events.
	Kept string `json:"kept_in,omitempty"`
}

// Name implements Event.
func (*Summary) Name() string { return "summary" }

// Setup holds the settings that a result is read by, and the commands that may follow it.
type Setup struct {
	// Parallel counts the connections that are open at once in each direction. With Churn, new ones keep opening.
	Parallel int  `json:"parallel"`
	Churn    bool `json:"churn,omitempty"`
	// Unpinned is a corrupt test's command less -P, --cport, --bidir and a shape that churns.
	Unpinned string `json:"unpinned_command,omitempty"`
	// Longer runs an intact test for ten times as long.
	Longer string `json:"longer_command,omitempty"`
	// Locate searches the path of a corrupt test, if locate can.
	Locate string `json:"locate_command,omitempty"`
}

// Pair is the result for one direction between two nodes.
type Pair struct {
	Sender        Node    `json:"sender"`
	Receiver      Node    `json:"receiver"`
	Verdict       Verdict `json:"verdict"`
	BytesVerified int64   `json:"bytes_verified"`
	Mismatches    int64   `json:"mismatches"`
	Discarded     int64   `json:"discarded,omitempty"`
	// Flows counts the connections that carried its data, and DamagedFlows those with a mismatch.
	Flows        int `json:"flows,omitempty"`
	DamagedFlows int `json:"damaged_flows,omitempty"`
	// From and To are when its first test began and its last ended, in milliseconds since 1970.
	From int64 `json:"from_ms,omitempty"`
	To   int64 `json:"to_ms,omitempty"`
	// Direction is set in the events of a single run, where one end dialled.
	Direction Direction `json:"direction,omitempty"`
	// Reason says why the pair is incomplete.
	Reason   string    `json:"reason,omitempty"`
	FollowUp *FollowUp `json:"follow_up,omitempty"`
}

// Ends identifies a directed pair.
type Ends struct{ Sender, Receiver Node }

// Ends identifies p.
func (p *Pair) Ends() Ends { return Ends{p.Sender, p.Receiver} }

// PatternCount is what one payload pattern verified and caught.
type PatternCount struct {
	Pattern       string `json:"pattern"`
	BytesVerified int64  `json:"bytes_verified"`
	Mismatches    int64  `json:"mismatches"`
}

// RequestCount is how many HTTP requests of one kind tested what the kind is for, and what the kind caught.
type RequestCount struct {
	Kind       string `json:"kind"`
	Count      int64  `json:"count"`
	Mismatches int64  `json:"mismatches"`
}

// Retries counts what became of damaged frames that were sent again.
type Retries struct {
	Recovered int64 `json:"recovered"`
	Failed    int64 `json:"failed"`
	// ContentDependent counts frames whose damage came back at the same place.
	ContentDependent int64 `json:"content_dependent"`
	// Unfinished counts frames whose retries the end of the run cut short.
	Unfinished int64 `json:"unfinished,omitempty"`
}

// Gap is a stretch in which a run with --reconnect tested nothing.
type Gap struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Reason string    `json:"reason"`
}

// MaxFlows bounds a summary, as churn can damage any number of connections.
const MaxFlows = 1024
