package report

import (
	"cmp"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// damage splits a summary's mismatches by how they were seen.
type damage struct {
	// delivered counts the damage that TCP passed to the application, and segments the damage that it discarded.
	delivered, segments int64
	// datagrams counts the damaged datagrams, and neutral those of them that a checksum would not have caught.
	datagrams, neutral int64
}

func damageOf(s *event.Summary) damage {
	all := cmp.Or(s.Datagrams, &event.Datagrams{})
	d := damage{
		segments:  max(0, s.Discarded-all.Discarded),
		datagrams: all.Damaged,
		neutral:   all.Damaged - all.Discarded,
	}
	d.delivered = max(0, s.Mismatches-d.segments-d.datagrams)
	return d
}

func discardedByTCP(s *event.Summary) bool {
	return damageOf(s).segments > 0 || len(followedUp(s, event.Ours)) > 0
}

// discardedHeadline is the first line of a result about datagrams or TCP checksum errors. For others it is empty.
func discardedHeadline(s *event.Summary) string {
	d, where := damageOf(s), onCorruptPairs(s)
	switch {
	case s.Verdict == event.Corrupt && discardedByTCP(s) && d.delivered == 0:
		return "TCP discarded damaged packets" + where + "; none reached the application"
	case s.Verdict == event.Corrupt && discardedByTCP(s):
		return "TCP discarded damaged packets" + where + ", and " + phrase.Grouped(d.delivered) +
			" more reached the application"
	case s.Verdict == event.Corrupt && d.datagrams > 0 && d.delivered == 0 && s.Injected == "":
		return phrase.Counted(d.datagrams, "datagram") + " arrived changed" + where + "; " + checksumWould(d)
	case s.Verdict == event.Intact && len(followedUp(s, event.Unsettled)) > 0:
		return "every byte sent was verified, but TCP checksum errors rose"
	case s.Verdict == event.Intact && s.UDP && s.Datagrams != nil && s.Datagrams.Lost > 0:
		return "every datagram that arrived was verified; " + share(s.Datagrams.Lost, s.Datagrams.Sent) + " were lost"
	case s.Verdict == event.Incomplete && s.UDP && s.BytesVerified == 0 && len(reasons(s)) > 0:
		return "nothing was verified: " + reasons(s)[0]
	}
	return ""
}

func checksumWould(d damage) string {
	switch d.neutral {
	case 0:
		return "a checksum would have discarded the damage"
	case d.datagrams:
		return "a checksum would have let the damage through"
	}
	return "a checksum would have let " + phrase.Grouped(d.neutral) + " through"
}

func share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(1, whole))
	if percent < 0.01 {
		return "under 0.01%"
	}
	return fmt.Sprintf("%.2f%%", percent)
}

func datagramsText(d *event.Datagrams) string {
	if d == nil || d.Sent == 0 {
		return ""
	}
	count := func(n int64, what string) string {
		if n == 0 {
			return ""
		}
		return unbroken(phrase.Grouped(n) + " " + what)
	}
	return joined(count(d.Sent, "sent"), unbroken(phrase.Grouped(d.Received)+" received"),
		unbroken(phrase.Grouped(d.Damaged)+" damaged"), count(d.Lost, "lost ("+share(d.Lost, d.Sent)+")"),
		count(d.Reordered, "reordered"), count(d.Duplicates, "duplicated"))
}

// discardedText says how discarded damage was seen, and why it matters.
func discardedText(s *event.Summary) string {
	if s.Verdict != event.Corrupt || !discardedByTCP(s) {
		return ""
	}
	d, text := damageOf(s), ""
	if pairs := followedUp(s, event.Ours); len(pairs) > 0 {
		text = risesText(s, pairs) + ". "
	}
	if d.segments > 0 {
		text += "A capture showed " + phrase.Counted(d.segments, "damaged segment") +
			" of this test that TCP discarded. "
	}
	if d.datagrams > 0 {
		text += "Datagrams without a checksum, sent between the same hosts, showed the damage: " +
			phrase.Grouped(d.datagrams) + " of " + phrase.Grouped(s.Datagrams.Received) + " arrived changed. "
	}
	return text + "TCP sends such packets again, but its checksum passes about 1 in 65,536 of random damage."
}

// checksumEffect says what a checksum did, or would have done, to a mismatch.
func checksumEffect(m *event.Mismatch) string {
	switch {
	case m.Datagram && m.Discarded:
		return "a datagram with no checksum; TCP or UDP would have discarded it"
	case m.Datagram:
		return "a datagram with no checksum; TCP or UDP would have delivered it too"
	case m.Discarded:
		return "discarded by TCP's checksum; it did not reach the application"
	}
	return ""
}
