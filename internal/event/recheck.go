package event

// Recheck says whether the damage of an earlier log is gone.
type Recheck struct {
	Header
	Outcome RecheckOutcome `json:"outcome"`
	// Expected is how many mismatches the traffic would have had at the old rate, and Seen how many it had.
	Expected float64 `json:"expected"`
	Seen     int64   `json:"seen"`
	// NeededBytes and NeededSeconds are about what the whole recheck takes. They are zero if the log does not tell.
	NeededBytes   int64   `json:"needed_bytes"`
	NeededSeconds float64 `json:"needed_seconds"`
	// CameAndWent says that the fault paused in the old log.
	CameAndWent bool `json:"came_and_went,omitempty"`
	// Crossed and Avoided are the hops of the old damage that routes still cross, and that none does.
	Crossed    []string `json:"crossed,omitempty"`
	Avoided    []string `json:"avoided,omitempty"`
	Conclusion string   `json:"conclusion"`
}

// Name implements Event.
func (*Recheck) Name() string { return "recheck" }

// RecheckOutcome is a recheck's answer.
type RecheckOutcome string

// The outcomes.
const (
	Fixed    RecheckOutcome = "fixed"
	NotFixed RecheckOutcome = "not_fixed"
	// Rerouted is as clean as Fixed, on routes that avoid the suspect.
	Rerouted RecheckOutcome = "rerouted"
	NotShown RecheckOutcome = "not_shown"
)
