package say

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// CannotCapture names an end that was asked to capture.
func CannotCapture(node event.Node, cause error) string {
	return fmt.Sprintf("%v cannot capture: %v.", node, cause)
}

// CaptureMissed counts the packets that an end did not get to look at.
func CaptureMissed(node event.Node, missed, seen int64) string {
	return fmt.Sprintf("The capture on %v missed %s of %s. A lower -b leaves it more time.",
		node, phrase.Grouped(missed), phrase.Counted(missed+seen, "packet"))
}

// CaptureBlind is for an end whose capture saw none of the run's frames.
func CaptureBlind(node event.Node) string {
	return fmt.Sprintf("The capture on %v saw none of the run's data. "+
		"That host may translate the addresses or encrypt the packets before they reach an interface.", node)
}

// CaptureUnexplained counts the segments that had a wrong checksum, but no damage in their payload.
func CaptureUnexplained(node event.Node, segments int64) string {
	return fmt.Sprintf("%v received %s of this run with a wrong checksum, in whose payload no damage was found.",
		node, phrase.Counted(segments, "segment"))
}

// CapturesLost is a notice.
func CapturesLost(err error) string { return "cannot write a capture: " + err.Error() }

// Notes on a mismatch for which the captures show only one side.
const (
	LeftIntact     = "The bytes left the sending host intact. The receiver's capture does not show how they arrived."
	ArrivedDamaged = "The bytes had changed before they reached the receiving host. " +
		"No capture shows how they left the sender."
)

// NotCaptured is for an end whose capture lacks a damaged packet.
func NotCaptured(node event.Node) string {
	return fmt.Sprintf("The capture on %v does not hold this packet.", node)
}

// PacketComment marks the packet that holds a mismatch's first damaged byte.
func PacketComment(m *event.Mismatch) string {
	return fmt.Sprintf("connection %d, frame %d: %s", m.Connection, m.Frame, m.Headline())
}

// PacketAt completes a PacketComment at one end, with the byte's place in the packet's payload.
func PacketAt(comment string, at int64, tcpSequence *uint32) string {
	text := fmt.Sprintf("wireproof: the damage begins at payload byte %d of this packet", at)
	if tcpSequence != nil {
		text += fmt.Sprintf(" (TCP sequence number %d)", *tcpSequence)
	}
	return text + "; " + comment
}
