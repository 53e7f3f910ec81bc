package event

// Diff reports the comparison of two halves.
type Diff struct {
	Header
	Inputs []Input `json:"inputs,omitempty"`
	Diagnosis
	// Partial says that the inputs show only some of the bytes, and that only those were compared.
	Partial bool `json:"partial,omitempty"`
	// Undecided says why a comparison without findings does not show that the halves are equal, and what would.
	Undecided string `json:"undecided,omitempty"`
	// ChecksumFailed says that the halves came from a failed checksum, which is
	// damage even if they are equal.
	ChecksumFailed bool    `json:"checksum_failed,omitempty"`
	Values         *Values `json:"values,omitempty"`
	// Unpaired is set for a path at which two folders have no two files to compare. Inputs says what they have.
	Unpaired Unpaired `json:"unpaired,omitempty"`
	// Notes are whole sentences, such as how the original half is known.
	Notes []string `json:"notes,omitempty"`
	// Mismatch is the event that the halves came with, less its diagnosis.
	Mismatch *Mismatch `json:"mismatch,omitempty"`
	// Flow and TCPSequence are those of a changed packet in a capture. The halves are its payload.
	Flow        *PacketFlow `json:"flow,omitempty"`
	TCPSequence *uint32     `json:"tcp_sequence,omitempty"`
}

// Name implements Event.
func (*Diff) Name() string { return "diff" }

// Verdict says whether the comparison showed damage.
func (d *Diff) Verdict() Verdict {
	if len(d.Findings) > 0 || d.ChecksumFailed || d.Unpaired != "" {
		return Corrupt
	}
	if d.Undecided != "" {
		return Incomplete
	}
	return Intact
}

// Unpaired says why a path in two folders is not a pair of files.
type Unpaired string

// The reasons.
const (
	OnlyOriginal Unpaired = "only_original"
	OnlyChanged  Unpaired = "only_changed"
	OtherKind    Unpaired = "other_kind"
)

// Input says how a file was read.
type Input struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	// Holds is "original" or "changed", or empty for a file with both halves.
	Holds string `json:"holds,omitempty"`
	// Line is where the halves begin in a file that can hold several.
	Line int `json:"line,omitempty"`
	// Packet numbers a packet of a capture, from 1.
	Packet int64 `json:"packet,omitempty"`
}

// Values says what an application would have read from the changed half.
type Values struct {
	Type    string `json:"type"`
	Changed int64  `json:"changed"`
	// OutOfRange counts the changed values that the type does not allow, and
	// Silent the rest, which are wrong yet plausible.
	OutOfRange int64 `json:"out_of_range"`
	Silent     int64 `json:"silent"`
	// Missing and Extra count values that only one half has.
	Missing int64 `json:"missing,omitempty"`
	Extra   int64 `json:"extra,omitempty"`
	// Examples holds the first changed values of each sort.
	Examples []Value `json:"examples,omitempty"`
}

// Value is one value that changed. Old and New are text, so that no digit is lost.
type Value struct {
	Offset     int64  `json:"offset"`
	Old        string `json:"old"`
	New        string `json:"new"`
	OutOfRange bool   `json:"out_of_range"`
}

// Groups sorts many comparisons by the signature of their damage.
type Groups struct {
	Header
	Total  int     `json:"total"`
	Groups []Group `json:"groups"`
}

// Name implements Event.
func (*Groups) Name() string { return "groups" }

// Group counts the comparisons that show one sort of damage.
type Group struct {
	Count int      `json:"count"`
	Kinds []Kind   `json:"kinds"`
	Rule  RuleKind `json:"rule,omitempty"`
	// Text describes the damage: "one zero byte moved 600 to 830 bytes later".
	Text string `json:"text"`
	// Example is the input of the group's first comparison.
	Example Input `json:"example"`
	// Recurring lists what most of the group's damage has in common.
	Recurring []Recurrence `json:"recurring,omitempty"`
}

// Recurrence is something that keeps coming back in a group.
type Recurrence struct {
	Kind  RecurrenceKind `json:"kind"`
	Count int            `json:"count"`
	// Text is a clause. The wrong bytes stand only in Bytes.
	Text  string `json:"text"`
	Bytes Bytes  `json:"bytes,omitempty"`
}

// RecurrenceKind names a recurrence for scripts.
type RecurrenceKind string

// The kinds of recurrence.
const (
	SameBytes        RecurrenceKind = "same_bytes"
	SameOffset       RecurrenceKind = "same_offset"
	SameSegmentPlace RecurrenceKind = "same_place_in_segment"
)
