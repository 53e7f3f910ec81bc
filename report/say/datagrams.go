package say

import (
	"fmt"

	"wireproof/internal/event"
)

// FollowingUp is a notice, and FollowUpCutShort a follow-up's reason.
const (
	FollowingUp      = "TCP checksum errors are rising; sending datagrams to see whether this path is the cause"
	FollowUpCutShort = "the run was cut short"
)

// Clues on the checksum, for damage that TCP did not deliver.
const (
	DatagramNeutral = "The datagram had no checksum, and one would not have helped: the damage keeps the 16-bit sum " +
		"of TCP and UDP, so it reaches applications too."
	SegmentDiscarded = "The damage changes the TCP checksum, so TCP threw the segment away. " +
		"It happened after that checksum was written."
	DatagramResized = "The datagram's length changed. Look at what writes its headers anew: a relay, a tunnel " +
		"or a NAT."
	DatagramDiscarded = "The datagram had no checksum. That of TCP or UDP would have thrown it away, " +
		"but passes about 1 in 65,536 of random damage."
)

// OpenUDP notes how to let datagrams through.
func OpenUDP(port int, at event.Node) string {
	return fmt.Sprintf("TCP gets through, but -u also needs UDP port %d open to %s, and its answers let back. "+
		"Proxies, and some IPv6 firewalls, pass no datagram without a checksum.", port, at.Name)
}
