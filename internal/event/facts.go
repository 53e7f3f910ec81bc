package event

import (
	"net/netip"
	"time"
)

// Labels are the user's own facts about a node, such as its zone.
type Labels map[string]string

// Host holds one end's facts for a ticket. What could not be read is left out.
type Host struct {
	Node      Node      `json:"node"`
	Labels    Labels    `json:"labels,omitempty"`
	Version   string    `json:"version,omitempty"`
	Kernel    string    `json:"kernel,omitempty"`
	Instance  Instance  `json:"instance,omitzero"`
	Interface string    `json:"interface,omitempty"`
	MAC       string    `json:"mac,omitempty"`
	Driver    string    `json:"driver,omitempty"`
	MTU       int       `json:"mtu,omitempty"`
	Offloads  []Offload `json:"offloads,omitempty"`
	// Tunnel says that Interface wraps its packets in others, or lies on one that does.
	Tunnel bool `json:"tunnel,omitempty"`
	// Underlay is the host's address under that tunnel, if it is known.
	Underlay string `json:"underlay,omitempty"`
	// Lower lists the interfaces below Interface, down to the real NICs.
	Lower []Interface `json:"lower,omitempty"`
	// MSS is the largest, and Retransmissions the sum, over the run's connections.
	MSS             int    `json:"mss,omitempty"`
	Retransmissions *int64 `json:"retransmissions,omitempty"`
	// TCPChecksumErrors and NICErrors are what the host-wide counters gained
	// during the run.
	TCPChecksumErrors *int64    `json:"tcp_checksum_errors,omitempty"`
	NICErrors         []Counter `json:"nic_errors,omitempty"`
	// UDPChecksumErrors is the same for UDP, where there is a tunnel whose outer packets they may be.
	UDPChecksumErrors int64 `json:"udp_checksum_errors,omitempty"`
}

// Instance is how a vendor knows a machine, as far as the machine's own files say.
type Instance struct {
	ID   string `json:"id,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Product is its maker and model, or its cloud and instance type.
	Product string `json:"product,omitempty"`
}

// Interface is a network interface that carries another's traffic: a bridge's port, a bond's member, a VLAN's parent.
type Interface struct {
	Name     string    `json:"name"`
	Driver   string    `json:"driver,omitempty"`
	MTU      int       `json:"mtu,omitempty"`
	Offloads []Offload `json:"offloads,omitempty"`
}

// Offload is one feature of a network interface, under ethtool's name.
type Offload struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
}

// Counter is what one error counter gained.
type Counter struct {
	Name  string `json:"name"`
	Added int64  `json:"added"`
	// Interface is set for a counter of one of the host's lower interfaces.
	Interface string `json:"interface,omitempty"`
}

// Flow is one damaged connection, as each end sees it.
type Flow struct {
	Direction  Direction `json:"direction"`
	Connection uint32    `json:"connection"`
	Sender     Socket    `json:"sender"`
	Receiver   Socket    `json:"receiver"`
	// Datagram says that it is a UDP flow.
	Datagram bool `json:"datagram,omitempty"`
	// SourcePort is the dialling side's port, which --cport can pin.
	SourcePort int       `json:"source_port"`
	Opened     time.Time `json:"opened"`
	First      time.Time `json:"first_mismatch"`
	Last       time.Time `json:"last_mismatch"`
	Mismatches int64     `json:"mismatches"`
}

// OnControl says that it is the control connection.
func (f Flow) OnControl() bool { return f.Connection == ControlConnection }

// Socket is one end's view of a connection. Behind NAT, one end's Remote is
// not the other's Local.
type Socket struct {
	Local           string `json:"local"`
	Remote          string `json:"remote"`
	MSS             int    `json:"mss,omitempty"`
	Retransmissions *int64 `json:"retransmissions,omitempty"`
}

// LocalPort is 0 for a socket that has none.
func (s Socket) LocalPort() int {
	local, _ := netip.ParseAddrPort(s.Local)
	return int(local.Port())
}

// SourcePort is the dialler's port, from the two ends' views of a connection.
func SourcePort(direction Direction, sender, receiver Socket) int {
	dialer, _ := Orient(direction, sender, receiver)
	return dialer.LocalPort()
}
