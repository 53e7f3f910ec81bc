package event

// PacketFlow is one direction of a conversation in a capture.
type PacketFlow struct {
	// Protocol is "tcp" or "udp".
	Protocol    string `json:"protocol"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

// DamagePlace says where bytes changed, as captures at both ends show.
type DamagePlace string

// The places. A capture lies between a host's stack and its NIC, so the path includes both NICs.
const (
	InSender   DamagePlace = "sender"
	OnPath     DamagePlace = "path"
	InReceiver DamagePlace = "receiver"
)

// Captures are the paths of a mismatch's two capture files, on the end that writes the event.
type Captures struct {
	Sender   string `json:"sender,omitempty"`
	Receiver string `json:"receiver,omitempty"`
}

// Packets number the packet that holds the damage in each of the Captures, from 1.
type Packets struct {
	Sender   int `json:"sender,omitempty"`
	Receiver int `json:"receiver,omitempty"`
}
