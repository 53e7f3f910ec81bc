package event

import (
	"cmp"
	"net"
	"strconv"
)

// Node is one end of a path. The zero Node is one that a log does not name.
type Node struct {
	Name string `json:"name"`
	// Address is the node's own view of itself. In a mismatch it is the
	// flow's host:port. In a pair it is host:port for a node that listens,
	// and the host alone for one that only dials.
	Address string `json:"address"`
}

// String is the one wording of a node. It holds a peer's text as it came.
func (n Node) String() string {
	if n.Named() && n.Address != "" {
		return n.Name + " (" + n.Address + ")"
	}
	return cmp.Or(n.Address, n.Name, "an unnamed node")
}

// Named says whether the node has a name that its address does not give.
func (n Node) Named() bool {
	return n.Name != "" && n.Name != n.Address && n.Name != n.WithoutPort().Address
}

// WithoutPort is the node with only the host of its address.
func (n Node) WithoutPort() Node {
	host, port, _ := net.SplitHostPort(n.Address)
	if _, err := strconv.ParseUint(port, 10, 16); err == nil {
		n.Address = host
	}
	return n
}
