package capture

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/mirror/align"
	"wireproof/receiver/evidence"
)

// Spot is the first damaged byte of a fault.
type Spot struct {
	Offset int64
	// Sent is what the byte should be, if Known. Of bytes that were added at the end, it is not.
	Sent  byte
	Known bool
	// Discarded says that the damage lies in a segment that TCP threw away, with this sequence number at the receiver.
	Discarded bool   `json:",omitempty"`
	Seq       uint32 `json:",omitempty"`
}

// SpotOf finds a fault's first damaged byte.
func SpotOf(f *evidence.Fault) Spot {
	m, at := &f.Mismatch, align.CommonPrefix(f.Original, f.Changed)
	spot := Spot{Offset: m.StreamOffset, Discarded: m.Segment > 0}
	if at < max(len(f.Original), len(f.Changed)) {
		spot.Offset += int64(at)
	}
	if at < len(f.Original) && m.Original != event.BasisUnconfirmed {
		spot.Sent, spot.Known = f.Original[at], true
	}
	if m.TCPSequence != nil {
		spot.Seq = *m.TCPSequence
	}
	return spot
}

// State is how a byte looked as it passed an interface.
type State uint8

// The states.
const (
	// Unknown is a byte that was not recorded, or of which another copy may have been missed.
	Unknown State = iota
	Intact
	Damaged
)

// Sighting is what one end recorded of a spot. It is small, as the sender's crosses the path that does the damage.
type Sighting struct {
	State State
	// Packets are the one with the spot and those around it, or none if that one was not recorded.
	Packets []Packet `json:",omitempty"`
	// Number counts that one from 1, and Seq is its sequence number.
	Number int    `json:",omitempty"`
	Seq    uint32 `json:",omitempty"`
	// Latest and LastFrame show where the stream's frames lie.
	Latest, LastFrame wire.Header `json:",omitzero"`
}

// Packet is a recorded packet. Payload that is as it was sent is left out, and has a Hash.
type Packet struct {
	Time     int64
	Outgoing bool `json:",omitempty"`
	Headers  []byte
	Payload  []byte `json:",omitempty"`
	Hash     uint64 `json:",omitempty"`
	// Offset and Length are the payload's, in the stream.
	Offset int64 `json:",omitempty"`
	Length int   `json:",omitempty"`
}

// Attach gives a fault on a stream what its two ends saw.
func Attach(f *evidence.Fault, spec FlowSpec, sent, arrived Sighting, hosts ...event.Host) {
	m, spot := &f.Mismatch, SpotOf(f)
	comment := fmt.Sprintf("connection %d, frame %d: %s", m.Connection, m.Frame, m.Headline())
	f.Pcapngs.Sender = sent.pcapng(&spec, spot, comment)
	f.Pcapngs.Receiver = arrived.pcapng(&spec, spot, comment)
	m.Packets = event.Packets{Sender: sent.Number, Receiver: arrived.Number}
	for _, end := range []Sighting{arrived, sent} {
		if m.TCPSequence == nil && end.Number > 0 && !m.Datagram {
			m.TCPSequence = &end.Seq
		}
	}
	if m.Segment > 0 {
		arrived.State = Damaged // that is how it was found
	}
	m.Place = placeOf(sent.State, arrived.State)
	switch {
	case m.Place == event.OnPath && slices.ContainsFunc(hosts, func(h event.Host) bool { return h.Tunnel }):
		// A tunnel's packets still cross the stack and the firewall of its host, unseen.
		m.Place, m.Notes = "", append(m.Notes, underTunnel)
	case m.Place != "":
	case sent.State == Intact:
		m.Notes = append(m.Notes, leftIntact)
	case arrived.State == Damaged:
		m.Notes = append(m.Notes, arrivedDamaged)
	}
}

// Notes on a mismatch whose place the captures do not show.
const (
	leftIntact     = "The bytes left the sending host intact. The receiver's capture does not show how they arrived."
	arrivedDamaged = "The bytes had changed before they reached the receiving host. " +
		"No capture shows how they left the sender."
	underTunnel = "The bytes changed between the two captures, which were on a tunnel. That clears neither host " +
		"beneath it: test the addresses under the tunnel to tell them from the path."
)

// placeOf says where bytes changed, or "" if the two sightings do not show that.
func placeOf(sender, receiver State) event.DamagePlace {
	switch {
	case sender == Damaged && receiver != Intact:
		return event.InSender
	case sender != Damaged && receiver == Intact:
		return event.InReceiver
	case sender == Intact && receiver == Damaged:
		return event.OnPath
	}
	return ""
}
