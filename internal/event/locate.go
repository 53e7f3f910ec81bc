package event

import "time"

// Locate says where on a path the damage of one direction happens.
type Locate struct {
	Header
	Sender    Node      `json:"sender"`
	Receiver  Node      `json:"receiver"`
	Direction Direction `json:"direction"`
	// Protocol is "tcp" or "udp".
	Protocol string       `json:"protocol"`
	Spread   Spread       `json:"spread"`
	Flows    []TestedFlow `json:"flows"`
	// SuspectHops are the addresses that Places name.
	SuspectHops []string `json:"suspect_hops"`
	Conclusion  string   `json:"conclusion"`
	Places      []Place  `json:"places,omitempty"`
	Quotes      *Quotes  `json:"quotes,omitempty"`
	// Captured is where the bytes changed, if captures at both ends of several flows all agree.
	Captured DamagePlace `json:"captured,omitempty"`
	// Routes is how many the flows are known to have taken.
	Routes int `json:"routes,omitempty"`
	// Unexplained counts the bad flows whose traced routes avoid every place.
	Unexplained int `json:"unexplained_flows,omitempty"`
	// Untraced says why the hops could not be asked.
	Untraced string `json:"untraced,omitempty"`
}

// Name implements Event.
func (*Locate) Name() string { return "locate" }

// FlowsIn returns the flows that are in a state.
func (l *Locate) FlowsIn(state FlowState) (flows []*TestedFlow) {
	for i := range l.Flows {
		if l.Flows[i].State == state {
			flows = append(flows, &l.Flows[i])
		}
	}
	return flows
}

// Count returns how many flows are in a state.
func (l *Locate) Count(state FlowState) int { return len(l.FlowsIn(state)) }

// Spread says which flows a fault damages.
type Spread string

// The spreads.
const (
	SpreadNone Spread = "none"
	// SpreadPorts is damage from some source ports and not from others.
	SpreadPorts Spread = "ports"
	// SpreadConnections is damage on some connections, whatever their ports.
	SpreadConnections Spread = "connections"
	SpreadAll         Spread = "all"
	SpreadUnknown     Spread = "unknown"
)

// FlowState is what testing showed of a flow.
type FlowState string

// The states of a flow.
const (
	FlowBad FlowState = "bad"
	// FlowClean was not damaged, though it carried enough data while bad flows were being damaged.
	FlowClean FlowState = "clean"
	// FlowUndamaged was not damaged, but may only have been lucky.
	FlowUndamaged FlowState = "undamaged"
)

// TestedFlow is the traffic of one source port.
type TestedFlow struct {
	SourcePort    int       `json:"source_port"`
	BytesVerified int64     `json:"bytes_verified"`
	Mismatches    int64     `json:"mismatches"`
	State         FlowState `json:"state"`
	Route
	// Source and Destination are the data's, as the dialling side knows them.
	Source      string    `json:"source"`
	Destination string    `json:"destination"`
	FlowLabel   uint32    `json:"flow_label,omitempty"`
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	First       time.Time `json:"first_mismatch,omitzero"`
	Last        time.Time `json:"last_mismatch,omitzero"`
}

// Route is the way that a flow's data takes. Hops are numbered from 1.
type Route struct {
	// Hops has nil for a hop that gave no answer, and is empty if none was asked.
	Hops []*string `json:"hops"`
	// Unasked numbers the nil hops that rate limits left no time to ask.
	Unasked []int `json:"unasked_hops,omitempty"`
	// Assumed numbers the hops that were taken from other flows, which all agreed.
	Assumed []int `json:"assumed_hops,omitempty"`
}

// Evidence says how a place was found.
type Evidence string

// The kinds of evidence.
const (
	// ByHops is hops that bad flows cross and clean flows do not.
	ByHops Evidence = "hops"
	// ByLink is two hops that clean flows cross too, but never one after the other.
	ByLink Evidence = "link"
	// ByQuotes is the hops from the last intact quote to the first damaged one.
	ByQuotes Evidence = "quotes"
)

// Place is a run of hops. The fault lies at one of them, or on a link into or out of one.
type Place struct {
	Evidence Evidence   `json:"evidence"`
	Hops     []PlaceHop `json:"hops"`
	// After and Before are the addresses on either side, where each is one address.
	After  string `json:"after,omitempty"`
	Before string `json:"before,omitempty"`
	// AtReceiver says that no router comes after it.
	AtReceiver bool `json:"at_receiver,omitempty"`
	// Ports are the source ports of the bad flows that cross it, and CleanFlows counts the undamaged
	// flows that avoid it.
	Ports      []int `json:"source_ports"`
	CleanFlows int   `json:"clean_flows"`
	// Chance is the probability that the evidence is a coincidence, and the fault elsewhere.
	Chance float64 `json:"chance"`
}

// Suspect is the place as a mesh would give it.
func (p Place) Suspect() Suspect {
	s := Suspect{Kind: SuspectHop, Probability: 1 - p.Chance}
	s.Shared = &Shared{After: p.After, Before: p.Before, AtReceiver: p.AtReceiver}
	if p.Evidence == ByLink {
		s.Kind = SuspectLink
	}
	for _, hop := range p.Hops {
		s.Hops, s.Gaps = append(s.Hops, hop.Addresses...), s.Gaps || hop.Hop > 0 && len(hop.Addresses) == 0
		s.AtSender = s.AtSender || hop.Hop == 0 || hop.Hop == 1 && p.Evidence == ByHops
	}
	return s
}

// PlaceHop is one hop of a place. Hop 0 is the sender.
type PlaceHop struct {
	Hop int `json:"hop"`
	// Addresses is empty where the hop gave no answer.
	Addresses []string `json:"addresses"`
	Suspect   bool     `json:"suspect,omitempty"`
}

// Quotes is what routers quoted of the payload of probes along bad flows.
type Quotes struct {
	Hops []QuotedHop `json:"hops"`
	// DamagedFrom is the first hop whose quotes were damaged, and IntactAt the last hop before it whose
	// quotes were shown to be intact. Each is 0 where there is none.
	IntactAt    int `json:"intact_at,omitempty"`
	DamagedFrom int `json:"damaged_from,omitempty"`
	// WayBack is the verdict on the opposite direction, which the quotes travel.
	WayBack Verdict `json:"way_back,omitempty"`
}

// QuotedHop counts the quotes of one hop.
type QuotedHop struct {
	Hop     int `json:"hop"`
	Intact  int `json:"intact"`
	Damaged int `json:"damaged"`
}
