package event

// PacketFlow is one direction of a conversation in a capture.
type PacketFlow struct {
	// Protocol is "tcp" or "udp".
	Protocol    string `json:"protocol"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
}
