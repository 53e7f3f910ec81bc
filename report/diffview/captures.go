package diffview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"wireproof/internal/packet"
	"wireproof/internal/phrase"
	"wireproof/mirror/pcap"
)

// DamagedPacket returns the notes on a packet that changed in a capture.
func DamagedPacket(d *pcap.Damage) []string {
	notes := []string{originalBasis(d)}
	if sent := d.Sent; sent.Flow != d.Received.Flow {
		notes = append(notes, fmt.Sprintf("The original's flow is %s -> %s.", sent.Source, sent.Destination))
	}
	if d.Unknown > 0 {
		notes = append(notes, fmt.Sprintf("No other copy was captured of %s, which count as unchanged.",
			phrase.Counted(d.Unknown, "byte")))
	}
	if d.Received.Protocol == packet.TCP && len(d.Original) != len(d.Changed) {
		notes = append(notes, "The rest of the stream moved by as much, and was compared at its new place.")
	}
	if d.AfterGap {
		notes = append(notes, "The bytes before this packet were not compared, so the stream may have moved there.")
	}
	return notes
}

func originalBasis(d *pcap.Damage) string {
	switch d.Basis {
	case pcap.ByTTL:
		return "The original was captured nearer the packet's sender: its TTL is higher."
	case pcap.ByTiming:
		return "The original was captured nearer the packet's sender: by their timing, answers take longer to " +
			"arrive there."
	case pcap.ByFileOrder:
		return "Neither TTL nor timing shows which capture is nearer the sender, " +
			"so the first file is taken as the original."
	case pcap.ByChecksum:
		return "The segment differs from its retransmission. The checksums show which is the original."
	case pcap.ByMajority:
		return "The segment differs from its retransmission. The original is the copy that more copies agree with."
	}
	return "The segment differs from its retransmission. Checksums do not show which is the original, " +
		"so the later copy is taken."
}

// PacketChecksum says what a changed packet's checksum shows.
func PacketChecksum(d *pcap.Damage, neutral bool) string {
	switch checksum := d.Received.Checksum; {
	case neutral:
		return "The damage is checksum-neutral, so the packet's checksum could not have shown it."
	case checksum == packet.Wrong:
		return "The packet's checksum is wrong, so a host that verifies it discards the packet."
	case checksum == packet.Right:
		return "The packet's checksum fits the changed bytes, so it was written after the damage, " +
			"and the receiver cannot notice."
	}
	return "The damage would change the checksum, but this copy has none that can be checked."
}

// CapturesCompared sums up a comparison of captures, a sentence each.
func CapturesCompared(r pcap.Result) []string {
	sentences := []string{capturesOutcome(r)}
	add := func(count int64, noun, format string, args ...any) {
		if count > 0 {
			sentences = append(sentences, fmt.Sprintf(format, args...)+": "+phrase.Counted(count, noun)+".")
		}
	}
	if r.Relayed {
		sentences = append(sentences, "The captures share no connection. Flows with the same content at the same time "+
			"were taken for the two sides of a proxy, which may change bytes on purpose.")
	}
	add(r.Datagrams, "datagram", "Undecided, as each either changed, or stands where the other capture missed one")
	add(r.Unmatched, "flow", "Undecided, as the other capture has a flow that may or may not be the same")
	add(r.Ends, "flow", "Undecided, as the captures show them closed at different lengths")
	if len(r.Others) > 0 {
		sentences = append(sentences,
			"Undecided, as they may differ but were not read as TCP or UDP payload: "+named(r.Others))
	}
	if r.Datagrams+r.Unmatched > 0 {
		sentences = append(sentences, "To decide, capture on both sides at once without drops (tcpdump -B), "+
			"and with checksum offload off (ethtool -K DEVICE tx off).")
	}
	add(r.Missed, "packet", "Not compared, for want of a copy nearer the sender")
	for _, f := range r.Files {
		add(f.Alone, "flow", "Not compared, as only %s holds them", f.Name)
		if len(f.Others) > 0 {
			sentences = append(sentences, fmt.Sprintf("Not read as TCP or UDP payload, in %s: %s",
				f.Name, named(f.Others)))
		}
		add(f.Cut, "packet", "Cut short in %s by a snap length or a missed fragment, and compared that far", f.Name)
		add(f.Disputed, "segment", "Unlike another copy within %s, which diff on that file alone explains", f.Name)
		if f.CutShort {
			sentences = append(sentences, fmt.Sprintf("%s is cut off after packet %d.", f.Name, f.Packets))
		}
	}
	return sentences
}

// named lists counts of packets by their names, to end a sentence.
func named(counts map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", name, phrase.Counted(counts[name], "packet")))
	}
	return strings.Join(parts, ", ") + "."
}

func capturesOutcome(r pcap.Result) string {
	if len(r.Files) == 2 {
		compared := phrase.Counted(r.Compared, "packet") + " compared, in " + phrase.Counted(r.Flows, "flow")
		if r.Damaged == 0 && r.IsUndecided() {
			return "undecided: no change is certain in " + compared + ", but the captures may share more"
		}
		if r.Damaged == 0 {
			return "no difference: " + compared
		}
		return fmt.Sprintf("%s changed, of %s", phrase.Counted(r.Damaged, "packet"), compared)
	}
	among := fmt.Sprintf("%s among %s",
		phrase.Counted(r.Compared, "retransmission"), phrase.Counted(r.Files[0].Packets, "packet"))
	switch {
	case r.Damaged > 0:
		return fmt.Sprintf("%s changed, as shown by %s", phrase.Counted(r.Damaged, "segment"), among)
	case r.Compared == 0:
		return fmt.Sprintf("no difference: with no retransmissions among %s, one capture has nothing to compare",
			phrase.Counted(r.Files[0].Packets, "packet"))
	}
	return "no difference: " + among + " compared"
}
