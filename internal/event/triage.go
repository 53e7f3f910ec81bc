package event

// Outcome is what a run under an overlay showed.
type Outcome string

// The outcomes.
const (
	Reproduces   Outcome = "reproduces"
	Clears       Outcome = "clears"
	Inconclusive Outcome = "inconclusive"
)

// Overlay is the result of one re-run with one thing changed.
type Overlay struct {
	Name          string  `json:"name"`
	Plugin        string  `json:"plugin"`
	Flags         string  `json:"flags"`
	Outcome       Outcome `json:"outcome"`
	BytesVerified int64   `json:"bytes_verified"`
	Mismatches    int64   `json:"mismatches"`
	// Reason says why the outcome is inconclusive, or what else explains it.
	Reason string `json:"reason,omitempty"`
}

// Triage reports what triggers a fault.
type Triage struct {
	Header
	Overlays   []Overlay `json:"overlays"`
	Conclusion string    `json:"conclusion"`
	// Reproduce is the shortest send line that shows the fault.
	Reproduce string `json:"reproduce,omitempty"`
	// Locate is the line that would name the hop, where the fault depends on the route.
	Locate string `json:"locate_command,omitempty"`
	// Avoid lists the flags under which the fault went away.
	Avoid []string `json:"avoid,omitempty"`
	// Notes are whole sentences. A second line is a command.
	Notes []string `json:"notes,omitempty"`

	// Baseline is the test that the overlays change, if one showed damage.
	Baseline *Baseline `json:"baseline,omitempty"`
	// Steps are the further runs that bisect, or that tell two causes apart.
	Steps []Overlay `json:"steps,omitempty"`
	// Needs names what the fault was shown to depend on.
	Needs []string `json:"needs,omitempty"`
	// MinConnections and MinBitrate are the least that reproduced the fault,
	// where less cleared it.
	MinConnections int   `json:"min_connections,omitempty"`
	MinBitrate     int64 `json:"min_bitrate,omitempty"`
}

// Baseline says how often a triage's fault happens with nothing changed.
type Baseline struct {
	Flags         string  `json:"flags"`
	BytesVerified int64   `json:"bytes_verified"`
	Seconds       float64 `json:"seconds"`
	Mismatches    int64   `json:"mismatches"`
	// BytesToClear is what an overlay must verify without damage to clear.
	BytesToClear int64 `json:"bytes_to_clear"`
}

// Name implements Event.
func (*Triage) Name() string { return "triage" }
