package mirror_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"wireproof/internal/event"
)

func orElse(bound *int64, offset int64) int {
	return int(*cmp.Or(bound, &offset))
}

// names says that found has the fault's kind, length and position. Where a
// fault's edges changed nothing, the stretch that did change is its answer.
func names(found event.Finding, f fault) bool {
	offset, length := int(found.Offset), int(found.Length)
	switch {
	case found.Kind != f.kind:
		return false
	case f.kind == event.Bitflip || f.kind == event.Zeroed || f.kind == event.Overwritten:
		return f.offset <= offset && offset+length <= f.offset+f.length
	case f.kind == event.Swapped:
		return int(found.Distance) == f.distance && orElse(found.OffsetMin, found.Offset) <= f.offset &&
			f.length <= max(length, int(found.LengthMax))
	}
	near, far := min(found.Distance, found.DistanceMax), max(found.Distance, found.DistanceMax)
	return length == f.length && int(near) <= f.distance && f.distance <= int(far) &&
		orElse(found.OffsetMin, found.Offset) <= f.offset && f.offset <= orElse(found.OffsetMax, found.Offset)
}

// asShort says that found is another account that is no longer: it takes no
// more bytes, and spells them out only if the fault does.
func asShort(found event.Finding, f fault) bool {
	spells := func(kind event.Kind) bool {
		return kind == event.Overwritten || kind == event.Inserted || kind == event.Unaligned
	}
	return int(found.Length) <= f.length && (spells(f.kind) || !spells(found.Kind))
}

type score struct{ total, named, tied int }

func (s *score) add(t *testing.T, original, changed []byte, findings []event.Finding, f fault) {
	t.Helper()
	if !bytes.Equal(rebuild(original, changed, findings), changed) {
		t.Fatalf("%+v: the findings do not rebuild the changed half: %+v", f, findings)
	}
	s.total++
	switch {
	case len(findings) == 1 && names(findings[0], f):
		s.named++
	case len(findings) == 1 && asShort(findings[0], f):
		s.tied++
	default:
		t.Logf("%+v became %d findings, the first: %s", f, len(findings), findings[0].Text)
	}
}

func (s *score) require(t *testing.T, percent int) {
	t.Helper()
	t.Logf("of %d faults, %d named and %d given another account as short", s.total, s.named, s.tied)
	if 100*(s.named+s.tied) < percent*s.total {
		t.Errorf("fewer than %d%% are right", percent)
	}
}

func TestSingleFaults(t *testing.T) {
	skipUnderRace(t)
	const faultsEach, longest = 1700, 64 << 10
	for name, generate := range map[string]generator{"random": random, "columns": columns, "text": text} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, kinds := seeded(1), event.DamageKinds()
			pool, alike := generate(r, 1<<20), generate(r, 1<<20)
			slice := func(r *rand.Rand, size int) []byte { return alike[r.IntN(len(alike)-size):][:size] }
			var s score
			for i := 0; s.total < faultsEach; i++ {
				original := pool[r.IntN(len(pool)/2):][:4*longest]
				changed, f := damage(r, original, kinds[i%len(kinds)], longest, []generator{random, slice}[r.IntN(2)])
				if !bytes.Equal(original, changed) {
					s.add(t, original, changed, compare(original, changed).Findings, f)
				}
			}
			s.require(t, 99)
			if d := compare(pool, slices.Clone(pool)); len(d.Findings) > 0 || len(d.Clues) > 0 || d.ChecksumNeutral {
				t.Errorf("equal halves gave %+v", d)
			}
		})
	}
}

// damageParts makes 2 to 5 faults, each in a part of its own.
func damageParts(r *rand.Rand, generate generator) (original, changed []byte, faults []fault) {
	const longest = 2000
	kinds := slices.DeleteFunc(event.DamageKinds(), func(k event.Kind) bool { return k == event.Truncated })
	for range 2 + r.IntN(4) {
		part, margin := generate(r, 4*longest), generate(r, 64)
		damaged, f := damage(r, part, kinds[r.IntN(len(kinds))], longest, random)
		f.offset += len(original)
		if !bytes.Equal(part, damaged) {
			faults = append(faults, f)
		}
		original, changed = slices.Concat(original, part, margin), slices.Concat(changed, damaged, margin)
	}
	return original, changed, faults
}

func TestSeveralFaults(t *testing.T) {
	skipUnderRace(t)
	const trials = 300
	for name, generate := range map[string]generator{"random": random, "columns": columns, "text": text} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, right := seeded(2), 0
			for range trials {
				original, changed, faults := damageParts(r, generate)
				findings := compare(original, changed).Findings
				if !bytes.Equal(rebuild(original, changed, findings), changed) {
					t.Fatalf("%+v: the findings do not rebuild the changed half: %+v", faults, findings)
				}
				if slices.EqualFunc(findings, faults,
					func(found event.Finding, f fault) bool { return names(found, f) || asShort(found, f) }) {
					right++
				} else {
					t.Logf("%+v became %q", faults, sentences(findings))
				}
			}
			t.Logf("%d of %d inputs had every fault right", right, trials)
			if right < trials*95/100 {
				t.Error("too few")
			}
		})
	}
}

func sentences(findings []event.Finding) (texts []string) {
	for _, f := range findings {
		texts = append(texts, f.Text)
	}
	return texts
}
