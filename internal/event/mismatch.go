package event

import "time"

// Mismatch reports damage. Run, Direction, Connection, Frame, Attempt and Segment
// identify it, and are the same in both ends' logs.
type Mismatch struct {
	Header
	Sender    Node      `json:"sender"`
	Receiver  Node      `json:"receiver"`
	Direction Direction `json:"direction"`
	// Connection counts data connections from 1; 0 is the control connection.
	Connection uint32 `json:"connection"`
	Frame      uint64 `json:"frame"`
	// Attempt is 0 for the first sending of a frame.
	Attempt int `json:"attempt"`
	// Segment tells apart the mismatches of a connection that its frames do not:
	// discarded segments, bad TLS records, and fetches of one cacheable body.
	Segment int64 `json:"segment,omitempty"`
	// Frames counts the frames in a row that this damage covers, usually 1.
	Frames int64 `json:"frames"`
	// StreamOffset is where the original half begins in the connection's
	// stream. A finding lies at StreamOffset plus its own offset.
	StreamOffset int64 `json:"stream_offset"`
	// Dump is the path of this end's dump, or null.
	Dump *string `json:"dump"`
	// Discarded says that a checksum threw this packet away, or would have.
	Discarded bool `json:"discarded"`
	// Counted says that only counters showed the discarded segments, which Frames counts. There are then no halves.
	Counted bool `json:"counted,omitempty"`
	// Datagram says that the frame was a UDP datagram, and Connection its flow.
	Datagram bool `json:"datagram,omitempty"`
	// Rechecksummed says that a datagram, which is sent with no checksum, arrived with one or through a relay.
	Rechecksummed bool `json:"rechecksummed,omitempty"`
	// Request is the number of the HTTP request, which ends its URL unless that is cacheable.
	Request uint64 `json:"request,omitempty"`
	// RequestKind names the kind of that request, as --requests does.
	RequestKind string `json:"request_kind,omitempty"`
	// TLSError is set for damage that TLS found. There are then no halves.
	TLSError string `json:"tls_error,omitempty"`
	// CodingError is set for a compressed HTTP body that failed its own check. There are then no halves.
	CodingError string `json:"coding_error,omitempty"`

	Checksum           string `json:"checksum"`
	ChecksumRead       Hex64  `json:"checksum_read"`
	ChecksumCalculated Hex64  `json:"checksum_calculated"`
	Changed            Part   `json:"changed"`
	Original           Basis  `json:"original"`
	// Layout says what the stretches of the original half are, in order.
	Layout []Stretch `json:"layout"`
	// StreamEnded says that nothing followed the changed half, so bytes
	// missing from its end are truncated, not dropped.
	StreamEnded bool `json:"stream_ended,omitempty"`
	// Omitted counts further lost bytes that the original half leaves out,
	// to stay within the size of a dump.
	Omitted int64 `json:"omitted,omitempty"`

	Diagnosis

	// TCPSequence is that of the segment in which the damage begins. It and the next three come from a capture.
	TCPSequence *uint32     `json:"tcp_sequence,omitempty"`
	Place       DamagePlace `json:"place,omitempty"`
	Captures    *Captures   `json:"captures,omitempty"`
	Packets     Packets     `json:"packets,omitzero"`

	// Pattern is the frame's payload pattern; "file" is the user's own bytes.
	Pattern string `json:"pattern,omitempty"`
	Shape   string `json:"shape,omitempty"`
	Seed    Hex64  `json:"seed"`
	// Stamped says that the payload's stamps tell where it was sent.
	Stamped bool `json:"stamped,omitempty"`
	// Injected names the kind of damage that wireproof itself put in.
	Injected string   `json:"injected,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Flow, Hosts and Command come with the mismatches that get a dump.
	Flow    *Flow  `json:"flow,omitempty"`
	Hosts   []Host `json:"hosts,omitempty"`
	Command string `json:"command,omitempty"`
}

// Name implements Event.
func (*Mismatch) Name() string { return "mismatch" }

// ControlConnection is the number of a run's control connection, and of HTTP requests that hold no frames.
const ControlConnection = 0

// OnControl says that the damage was to wireproof's own messages, and not to the test's data.
func (m *Mismatch) OnControl() bool { return m.Connection == ControlConnection }

// HoldsBytes is false for damage that only a check or a counter showed, and that so has no halves.
func (m *Mismatch) HoldsBytes() bool { return m.TLSError == "" && m.CodingError == "" && !m.Counted }

// Count is how many mismatches m stands for. A saved event may lack Frames.
func (m *Mismatch) Count() int64 { return max(1, m.Frames) }

// SetFlow describes the connection, with m as its only damage so far.
func (m *Mismatch) SetFlow(sender, receiver Socket, opened time.Time) {
	m.Flow = &Flow{
		Direction: m.Direction, Connection: m.Connection, Sender: sender, Receiver: receiver, Datagram: m.Datagram,
		SourcePort: SourcePort(m.Direction, sender, receiver),
		Opened:     opened, First: m.Time, Last: m.Time, Mismatches: m.Frames,
	}
}

// MismatchID tells one mismatch from all others, whichever end wrote it.
type MismatchID struct {
	Run        string
	Direction  Direction
	Connection uint32
	Frame      uint64
	Attempt    int
	Segment    int64
}

// ID identifies m.
func (m *Mismatch) ID() MismatchID {
	return MismatchID{
		Run: m.Run, Direction: m.Direction, Connection: m.Connection, Frame: m.Frame, Attempt: m.Attempt,
		Segment: m.Segment,
	}
}

// PatternFile is the Pattern of payload that came from --payload-file.
const PatternFile = "file"

// Part says what in a frame changed.
type Part string

// The parts of a frame.
const (
	PartPayload    Part = "payload" // without a mirror
	PartFirstHalf  Part = "first_half"
	PartSecondHalf Part = "second_half"
	PartBothHalves Part = "both_halves"
	PartChecksum   Part = "checksum" // only the checksum in the header
	PartHeader     Part = "header"
	PartFrames     Part = "frames" // a header and payload, or several frames
)

// Basis says how the original half is known.
type Basis string

// The ways to know the original.
const (
	BasisFirstHalf   Basis = "first_half"
	BasisSecondHalf  Basis = "second_half"
	BasisSeed        Basis = "seed"
	BasisFile        Basis = "file"
	BasisUnconfirmed Basis = "unconfirmed"
)

// Region names a part of the stream.
type Region string

// The regions.
const (
	RegionPayload Region = "payload"
	RegionMirror  Region = "mirror"
	RegionHeader  Region = "header"
	RegionControl Region = "control"
)

// Stretch is a region that runs from Offset in the original half up to the
// next stretch. The last one runs to the end.
type Stretch struct {
	Region Region `json:"region"`
	Offset int64  `json:"offset"`
}

// Clause describes p in a clause that follows "the bytes changed".
func (p DamagePlace) Clause() string {
	switch p {
	case InSender:
		return "in the sending host, before they reached its NIC"
	case OnPath:
		return "on the path, which includes both hosts' NICs"
	case InReceiver:
		return "in the receiving host, after they left its NIC"
	}
	return ""
}

// Clause describes p in a clause.
func (p Part) Clause() string {
	switch p {
	case PartPayload:
		return "the payload changed"
	case PartFirstHalf:
		return "the first half changed"
	case PartSecondHalf:
		return "the second half changed"
	case PartBothHalves:
		return "both halves changed"
	case PartChecksum:
		return "only the checksum changed"
	case PartHeader:
		return "only the header changed"
	default:
		return "the damage reaches across a frame's header"
	}
}

// Clause describes b in a clause that follows "the original is".
func (b Basis) Clause() string {
	switch b {
	case BasisFirstHalf:
		return "the first half, which matches the checksum"
	case BasisSecondHalf:
		return "the second half, which matches the checksum"
	case BasisSeed:
		return "rebuilt from the seed, and matches the checksum"
	case BasisFile:
		return "read from the payload file, and matches the checksum"
	default:
		return "unconfirmed: no checksum that arrived vouches for it"
	}
}
