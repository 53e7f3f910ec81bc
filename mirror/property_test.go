package mirror_test

import (
	"bytes"
	"slices"
	"testing"

	"wireproof/internal/event"
)

// fewLetters draws from a small alphabet, where every ambiguity is common.
func fewLetters(seed uint64, longest int) []byte {
	r := seeded(seed)
	letters := [][]byte{{0, 0xff}, {0, 0, 0, 0x5a}, {0, 1, 0xf0}, []byte("abcdefgh")}[r.IntN(4)]
	return fill(r.IntN(longest), func(data []byte) []byte { return append(data, letters[r.IntN(len(letters))]) })
}

func naiveChecksum(data []byte) (sum int) {
	for i, c := range data {
		sum += int(c) << (8 * (1 - i%2))
	}
	return sum % 0xffff
}

// checkFindings holds for any two inputs.
func checkFindings(t *testing.T, original, changed []byte) {
	t.Helper()
	d := compare(original, changed)
	if !bytes.Equal(rebuild(original, changed, d.Findings), changed) {
		t.Fatalf("%x to %x: %q does not rebuild it", original, changed, sentences(d.Findings))
	}
	equal := bytes.Equal(original, changed)
	if neutral := !equal && len(original) == len(changed) &&
		naiveChecksum(original) == naiveChecksum(changed); neutral != d.ChecksumNeutral {
		t.Fatalf("%x to %x: checksum_neutral is %v", original, changed, d.ChecksumNeutral)
	}
	if equal != (len(d.Findings) == 0) {
		t.Fatalf("%x to %x: %q", original, changed, sentences(d.Findings))
	}
	var was, is int64
	for _, span := range d.Excerpt {
		left, right := original[was:][:span.Length], changed[is:][:span.ChangedLength]
		if span.Offset != was || span.ChangedOffset != is || span.Finding == 0 && !bytes.Equal(left, right) ||
			!span.Folded && (!bytes.Equal(span.Original, left) || !bytes.Equal(span.Changed, right)) {
			t.Fatalf("%x to %x: the excerpt is wrong at %+v", original, changed, span)
		}
		was, is = was+span.Length, is+span.ChangedLength
	}
}

func TestFindingsRebuildTheChangedHalf(t *testing.T) {
	t.Parallel()
	kinds := event.DamageKinds()
	for seed := range uint64(4000) {
		r := seeded(seed)
		checkFindings(t, fewLetters(seed, 60), fewLetters(^seed, 60))
		generate := []generator{random, columns, text, periodic(0), periodic(1, 2, 3)}[seed%5]
		original := append(fewLetters(seed, 400), generate(r, 400)...)
		changed := original
		for range 1 + r.IntN(6) {
			changed, _ = damage(r, changed, kinds[r.IntN(len(kinds))], 30, random)
		}
		checkFindings(t, original, changed)
	}
}

func FuzzCompare(f *testing.F) {
	f.Add([]byte("a\x00\x00bcdefghijk"), []byte("a\x00bcdefgh\x00ijk"))
	f.Add([]byte("0123456789abcdef0123"), []byte("89abcdef012345670123456789"))
	f.Add([]byte{}, []byte{0})
	f.Fuzz(checkFindings)
}

func TestARangeHoldsEveryLossThatFitsAndNoOther(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		original := append(fewLetters(seed, 40), 1, 0, 0, 0, 0, 0)
		changed, f := damage(seeded(seed), original, event.Dropped, 5, nil)
		var fits []int
		for at := range len(changed) + 1 {
			if bytes.Equal(slices.Concat(original[:at], original[at+f.length:]), changed) {
				fits = append(fits, at)
			}
		}
		found := compare(original, changed).Findings[0]
		if orElse(found.OffsetMin, found.Offset) != fits[0] || int(found.Offset) != fits[len(fits)-1] {
			t.Fatalf("%x to %x: %q, but %v fit", original, changed, found.Text, fits)
		}
	}
}

func TestAMoveMatchesExhaustiveSearch(t *testing.T) {
	t.Parallel()
	checked := 0
	for seed := range uint64(3000) {
		original := append(fewLetters(seed, 24), fewLetters(seed+1, 8)...)
		if len(original) < 20 {
			continue
		}
		changed, f := damage(seeded(seed), original, event.Displaced, 5, nil)
		findings := compare(original, changed).Findings
		if len(findings) > 1 {
			t.Fatalf("%x to %x by %+v: %q", original, changed, f, sentences(findings))
		}
		if len(findings) == 0 || findings[0].Kind != event.Displaced {
			continue
		}
		found, length := findings[0], int(findings[0].Length)
		var offsets, distances []int
		for from := range len(original) - length + 1 {
			for to := range len(original) - length + 1 {
				if (to > from) == (found.Distance > 0) &&
					bytes.Equal(displace(original, from, length, to-from), changed) {
					offsets, distances = append(offsets, from), append(distances, max(to-from, from-to))
				}
			}
		}
		got := []int{orElse(found.OffsetMin, found.Offset), orElse(found.OffsetMax, found.Offset),
			int(max(found.Distance, -found.Distance)), int(max(found.DistanceMax, -found.DistanceMax))}
		want := []int{slices.Min(offsets), slices.Max(offsets), slices.Min(distances), slices.Max(distances)}
		checked++
		if length > f.length || !slices.Equal(got, want) {
			t.Fatalf("%x to %x by %+v: %q has %v, want %v", original, changed, f, found.Text, got, want)
		}
	}
	if checked < 200 {
		t.Errorf("only %d moves were checked", checked)
	}
}
