package say

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
)

// Provoking announces a further test, after clean ones.
func Provoking(flags string) string { return "no damage so far; trying " + flags }

// BaselineMeasured says how often a triage's baseline has damage.
func BaselineMeasured(total *event.Summary) string {
	return "baseline: " + damageFrequency(total.Mismatches, total.BytesVerified)
}

func damageFrequency(mismatches, bytes int64) string {
	return fmt.Sprintf("%s in %s, or about one in every %s",
		phrase.Counted(mismatches, "mismatch"), phrase.Size(bytes), phrase.Size(bytes/max(1, mismatches)))
}

// RouteFound says that damage kept to some connections.
func RouteFound(damaged, connections int64) string {
	return fmt.Sprintf("damage kept to %d of %d connections that carried the same traffic", damaged, connections)
}

// AwaitingFault says that triage waits for a fault that has paused.
func AwaitingFault(left time.Duration) string {
	return fmt.Sprintf("the fault has stopped showing; waiting for it until --budget ends in %v "+
		"(Ctrl-C prints what is known)", left.Round(time.Second))
}

// OverlayOutcome announces one overlay's result.
func OverlayOutcome(name, flags string, outcome event.Outcome) string {
	return fmt.Sprintf("%s (%s): %s", name, flags, outcome)
}

// The reasons beside an overlay's outcome.
const (
	BaselineHasSetting = "the baseline has this setting already"
	BaselineStopped    = "the baseline no longer reproduced"
)

// TooShortToClear is the reason where an overlay needs a larger budget.
func TooShortToClear(budget time.Duration) string {
	return fmt.Sprintf("too short to clear at the baseline's rate of damage: that takes about --budget %v", budget)
}

// ControlWasClean is the reason where the test that an overlay is compared with showed no damage.
func ControlWasClean(flags string) string {
	return "the test to compare it with, " + flags + ", showed no damage either"
}

// RanSlowly is the reason where an overlay that cleared was slow too.
func RanSlowly(rate float64) string {
	return "it ran at " + phrase.Bitrate(rate) + ", and that alone may be why"
}

// ConnectionsReproduce follows RanSlowly for a single connection.
func ConnectionsReproduce(count int) string { return fmt.Sprintf("%d connections reproduce it", count) }

// TriageSamples is the note in the summary of a triage with few dumps.
const TriageSamples = "Every mismatch is counted, but triage dumps and lists only a sample of them."

// BaselineNote says what the overlays were compared with.
func BaselineNote(b *event.Baseline, rate float64) string {
	return fmt.Sprintf("The baseline (%s) had %s, at up to %s. To clear, an overlay needs %s without damage.",
		b.Flags, damageFrequency(b.Mismatches, b.BytesVerified), phrase.Bitrate(rate), phrase.Size(b.BytesToClear))
}

// Provoked names the flags that brought the fault out.
func Provoked(flags string) string {
	return "The test as given showed no damage. The first came with " + flags + "."
}

// ProvocationFailed names a provoking test that could not run.
func ProvocationFailed(flags, cause string) string {
	return "The test with " + flags + " told nothing: " + cause + "."
}

// OverlayDidNotApply names an overlay that the user asked for, and that did not run.
func OverlayDidNotApply(name string) string {
	return "The overlay " + name + " did not run, as it does not apply to this failure."
}

// PortsUnproved names source ports that look guilty, but were not proved so. Hits counts damaged runs by port.
func PortsUnproved(hits map[int]int, connections int) string {
	return fmt.Sprintf("The damage kept to %d of %d connections, such as those from source ports %s. "+
		"No overlay proved that the ports are why.", len(hits), connections, worstPorts(hits))
}

// Why offloads are suspect.
const (
	DamageFitsSegment    = "the damage fits the size of a segment"
	ChecksumMissedDamage = "TCP's checksum should have caught this damage"
)

// ClearsFault names the overlay that makes offloads suspect.
func ClearsFault(overlay string) string { return overlay + " clears the fault" }

// OffloadNotes gives each host's ethtool line, after a line break.
func OffloadNotes(why string, hosts []event.Host) (notes []string) {
	for _, host := range hosts {
		var commands []string
		for _, link := range append([]event.Interface{{Name: host.Interface, Offloads: host.Offloads}}, host.Lower...) {
			var off []string
			for _, offload := range link.Offloads {
				if offload.On {
					off = append(off, offload.Name, "off")
				}
			}
			if len(off) > 0 && link.Name != "" {
				commands = append(commands, printable.Command(append([]string{"ethtool", "-K", link.Name}, off...)...))
			}
		}
		note := fmt.Sprintf(
			"Offloads are suspect, as %s. Triage changes no host setting: try this as root on %s, and test again.\n%s",
			why, cmp.Or(host.Node.Name, host.Node.Address), strings.Join(commands, "; "))
		if len(commands) > 0 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
