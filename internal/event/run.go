package event

// Direction says which way data flows over a run's connections.
type Direction string

// The two directions.
const (
	Forward Direction = "forward" // from the dialling side to the listening side
	Reverse Direction = "reverse"
)

// Opposite is the other direction.
func (d Direction) Opposite() Direction {
	if d == Forward {
		return Reverse
	}
	return Forward
}

// Orient turns a dialler's and a listener's into the sender's and the receiver's, or the other way about.
func Orient[T any](d Direction, first, second T) (T, T) {
	if d == Reverse {
		return second, first
	}
	return first, second
}

// ByDirection holds something for each direction.
type ByDirection[T any] struct {
	Forward, Reverse T `json:",omitzero"`
}

// Of is one direction's.
func (b *ByDirection[T]) Of(d Direction) *T {
	of, _ := Orient(d, &b.Forward, &b.Reverse)
	return of
}

// Role says which end of a run wrote an event.
type Role string

// The roles. A coordinator runs a mesh or a triage.
const (
	Dialer      Role = "dialer"
	Listener    Role = "listener"
	Coordinator Role = "coordinator"
)

// Listening says that a receiver or a proxy accepts connections.
type Listening struct {
	Header
	Address string `json:"address"`
}

// Name implements Event.
func (*Listening) Name() string { return "listening" }

// Start says that a run began. A log with a start and no summary was cut off.
type Start struct {
	Header
	Role        Role `json:"role"`
	Dialer      Node `json:"dialer"`
	Listener    Node `json:"listener"`
	Connections int  `json:"connections"`
	// Nodes takes the place of Dialer and Listener in the search of a cluster.
	Nodes []Node `json:"nodes,omitempty"`
	// Directions lists the ways that data flows.
	Directions []Direction `json:"directions"`
	// Seconds and Bytes are the run's limits; zero is none.
	Seconds float64 `json:"seconds"`
	Bytes   int64   `json:"bytes"`
	// Command is the shell line that runs the same test.
	Command string `json:"command"`
}

// Name implements Event.
func (*Start) Name() string { return "start" }

// Interval reports what happened since the previous interval of its run.
type Interval struct {
	Header
	Role          Role    `json:"role"`
	BytesVerified int64   `json:"bytes_verified"`
	Seconds       float64 `json:"seconds"`
	Mismatches    int64   `json:"mismatches"`
	// Elapsed is the number of seconds from the start of the run to the end
	// of this interval.
	Elapsed float64 `json:"elapsed"`
	// Pairs splits the counts by direction.
	Pairs []Pair `json:"pairs,omitempty"`
}

// Name implements Event.
func (*Interval) Name() string { return "interval" }

// Notice is something worth knowing that is no result, such as a refused peer.
type Notice struct {
	Header
	Message string `json:"message"`
}

// Name implements Event.
func (*Notice) Name() string { return "notice" }

// Error says why a command could not run.
type Error struct {
	Header
	Message string `json:"message"`
}

// Name implements Event.
func (*Error) Name() string { return "error" }
