package event

// Kind says what happened to some bytes.
type Kind string

// The kinds of finding.
const (
	Displaced   Kind = "displaced"
	Swapped     Kind = "swapped"
	Bitflip     Kind = "bitflip"
	Zeroed      Kind = "zeroed"
	Overwritten Kind = "overwritten"
	Truncated   Kind = "truncated"
	Dropped     Kind = "dropped"
	Duplicated  Kind = "duplicated"
	Inserted    Kind = "inserted"
	Unaligned   Kind = "unaligned"
)

// DamageKinds lists every kind that is damage, which leaves out Unaligned.
func DamageKinds() []Kind {
	return []Kind{Displaced, Swapped, Bitflip, Zeroed, Overwritten, Truncated, Dropped, Duplicated, Inserted}
}

// Finding is one thing that happened to the bytes.
type Finding struct {
	Kind Kind `json:"kind"`
	// Offset counts in the original, and is the latest that fits. For a move it
	// is the one that gives the shortest distance. In repetitive data the others
	// that fit reach from OffsetMin to OffsetMax.
	Offset    int64  `json:"offset"`
	OffsetMin *int64 `json:"offset_min,omitempty"`
	OffsetMax *int64 `json:"offset_max,omitempty"`
	Length    int64  `json:"length"`
	// LengthMax is the longest stretch that fits, where bytes beside the
	// damage would look the same had it hit them too.
	LengthMax int64 `json:"length_max,omitempty"`
	// Distance is how far a piece moved, counted in bytes of the original, and
	// negative for earlier. DistanceMax is the farthest that fits.
	Distance    int64 `json:"distance,omitempty"`
	DistanceMax int64 `json:"distance_max,omitempty"`
	// ChangedOffset and ChangedLength say where the result lies in the changed half.
	ChangedOffset int64 `json:"changed_offset"`
	ChangedLength int64 `json:"changed_length"`
	// Bytes holds the start of what moved, was lost or arrived.
	Bytes Bytes `json:"bytes,omitempty"`
	// Bits lists the flipped bits, counted from Offset, least significant first.
	Bits []int `json:"bits,omitempty"`
	// CopyOf is a place in the original that holds the bytes that arrived.
	CopyOf *int64  `json:"copy_of,omitempty"`
	Region Region  `json:"region,omitempty"`
	Origin Origin  `json:"origin,omitempty"`
	Source *Source `json:"source,omitempty"`
	// ByRule says that the diagnosis's rule explains the finding.
	ByRule bool `json:"by_rule,omitempty"`
	// Text is the finding as a sentence. It quotes no bytes.
	Text string `json:"text"`
}

// Foreign says that f brought in bytes that are not proved to be the run's
// own, and so may be someone's secrets.
func (f *Finding) Foreign() bool {
	brought := f.Kind == Overwritten || f.Kind == Inserted || f.Kind == Unaligned
	return brought && f.CopyOf == nil && f.Origin != OriginThisConnection && f.Origin != OriginOtherConnection
}

// Origin says where wrong bytes came from. It is empty where that is not sure.
type Origin string

// The origins.
const (
	OriginThisConnection  Origin = "this_connection"
	OriginOtherConnection Origin = "other_connection"
	OriginPartlyRun       Origin = "partly_this_run"
	OriginOutside         Origin = "outside_the_run"
)

// Source is where in the run some wrong bytes were first sent.
type Source struct {
	Connection uint32 `json:"connection"`
	Offset     int64  `json:"offset"`
}
