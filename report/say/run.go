package say

import (
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Notes on a mismatch.
const (
	HostFault = "The bytes that arrived equal the original, yet failed their checksum under a good header: " +
		"the fault is in a host's memory or processor, not in the path."
	NotRebuilt       = "What was sent could not be rebuilt, so both halves hold the bytes that arrived."
	DependsOnContent = "The same damage came back at the same place in this frame: it depends on the content."
	ControlUnknown   = "a control message failed its checksum, and its original is unknown"
)

// Reasons why a pair that lost nothing is incomplete.
const (
	NothingVerified = "no bytes were verified"
	PartlyVerified  = "not every byte sent was verified"
)

// DumpsFull is a notice, and PastMaxDumps a summary's note.
const (
	DumpsFull    = "dumps have reached --max-dump-bytes; further mismatches are counted but not dumped"
	PastMaxDumps = "Mismatches past --max-dumps were counted but not dumped."
)

// DumpLost is the notice of a dump that could not be made.
func DumpLost(err error) string { return "cannot write a dump: " + err.Error() }

// DumpRedirected is the notice of a dump that could not be saved.
func DumpRedirected(err error) string {
	return fmt.Sprintf("cannot write a dump (%v), so it goes to standard error", err)
}

// EvidenceStayed notes dumps that only the end which found the damage has.
func EvidenceStayed(at event.Node) string {
	return "Some evidence was more than the control connection could carry, and stays at " + at.Name + "."
}

// Lost is the reason when a peer is gone.
func Lost(peer event.Node, cause error) string { return fmt.Sprintf("lost %v: %v", peer, cause) }

// ConnectionLost is the reason when one data connection is.
func ConnectionLost(connection uint32, at event.Node, ending string) string {
	return fmt.Sprintf("connection %d at %s %s", connection, at.Name, ending)
}

// TimedOut is an ending for ConnectionLost.
const TimedOut = "was closed early, after it had waited or been idle; the likely cause is a proxy's time-out"

// Stalled is an ending for ConnectionLost.
func Stalled(timeout time.Duration) string {
	return fmt.Sprintf("stalled: bytes that were written did not arrive in %v", timeout)
}

// NotResent is the reason when a retry cannot be made.
func NotResent(cause error) string { return "a frame could not be sent again: " + cause.Error() }

// Redialled is the reason when handshakes were damaged. They hold no payload to compare.
func Redialled(handshakes int64) string {
	if handshakes == 1 {
		return "a handshake was damaged on its way, and was dialled again"
	}
	return phrase.Counted(handshakes, "handshake") + " were damaged on their way, and were dialled again"
}

// Redialling is the notice of --reconnect.
func Redialling(cause string) string { return cause + "; dialling again" }

// Interrupted notes a peer that got a signal.
func Interrupted(peer event.Node) string {
	return peer.Name + " was told to stop, and ended the run early."
}

// ControlDamaged notes the control frames that the counts leave out.
func ControlDamaged(frames int64) string {
	return "The control connection had " + phrase.Counted(frames, "damaged frame") +
		". Only the first in each direction counts as a mismatch."
}

// WindowCut notes a socket buffer that is smaller than -w.
func WindowCut(at event.Node, wanted, got int64, sending bool) string {
	buffer, limit := "receive", "net.core.rmem_max"
	if sending {
		buffer, limit = "send", "net.core.wmem_max"
	}
	return fmt.Sprintf("-w asked for %s, and %s cut its %s buffers to %s. On Linux, the sysctl %s is the limit.",
		phrase.Size(wanted), at.Name, buffer, phrase.Size(got), limit)
}

// ZerocopyCopied notes that the kernel copied data in spite of --write zerocopy.
func ZerocopyCopied(at event.Node) string {
	return "The kernel at " + at.Name + " copied some or all of what --write zerocopy lent it, " +
		"so this run may not have tested the zero-copy path."
}
