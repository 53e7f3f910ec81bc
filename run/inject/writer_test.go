package inject_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"wireproof/internal/event"
	"wireproof/run/inject"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEditsAtAChosenOffset(t *testing.T) {
	const original = "abcdefghij"
	for _, c := range []struct {
		plan inject.Plan
		want string
	}{
		{inject.Plan{Offset: new(int64(2))}, original},
		{inject.Plan{Kind: event.Displaced, Offset: new(int64(2)), Distance: 4}, "abdefgchij"},
		{inject.Plan{Kind: event.Displaced, Offset: new(int64(2))}, "abdefghijc"},
		{inject.Plan{Kind: event.Displaced, Offset: new(int64(9))}, original},
		{inject.Plan{Kind: event.Swapped, Offset: new(int64(1)), Length: 2, Distance: 5}, "aghdefbcij"},
		{inject.Plan{Kind: event.Zeroed, Offset: new(int64(8))}, "abcdefgh\x00\x00"},
		{inject.Plan{Kind: event.Dropped, Offset: new(int64(0)), Length: 3}, "defghij"},
		{inject.Plan{Kind: event.Dropped, Offset: new(int64(10))}, original},
		{inject.Plan{Kind: event.Duplicated, Offset: new(int64(1)), Length: 2}, "abcbcdefghij"},
		{inject.Plan{Kind: event.Duplicated, Offset: new(int64(1)), Length: 2, Distance: 4}, "abcdebcfghij"},
		{inject.Plan{Kind: event.Truncated, Offset: new(int64(4))}, "abcd"},
	} {
		got, faults := inject.Apply(c.plan, []byte(original))
		if string(got) != c.want || (faults == 0) != (c.want == original) {
			t.Errorf("%+v: got %q and %d faults, want %q", c.plan, got, faults, c.want)
		}
	}
}

func TestOnlyChangesCount(t *testing.T) {
	zeros := make([]byte, 1<<20)
	for _, kind := range []event.Kind{event.Zeroed, event.Displaced, event.Swapped} {
		if got, faults := inject.Apply(inject.Plan{Kind: kind, Every: 4096}, zeros); faults != 0 ||
			!bytes.Equal(got, zeros) {
			t.Errorf("%s zeros count as %d faults", kind, faults)
		}
	}
}

func TestDefaultsSpareAHandshakeAndStrikeSoonAfter(t *testing.T) {
	data := noise(4096)
	for _, kind := range event.DamageKinds() {
		if got, faults := inject.Apply(inject.Plan{Kind: kind}, data[:1024]); faults != 0 ||
			!bytes.Equal(got, data[:1024]) {
			t.Errorf("%s damaged a handshake", kind)
		}
		if got, faults := inject.Apply(inject.Plan{Kind: kind}, data); faults != 1 || bytes.Equal(got, data) {
			t.Errorf("%s: %d faults, want 1", kind, faults)
		}
	}
}

func TestDamageDoesNotDependOnHowWritesAreCut(t *testing.T) {
	data := noise(32 << 10)
	rapid.Check(t, func(t *rapid.T) {
		plan := inject.Plan{
			Kind:      rapid.SampledFrom(event.DamageKinds()).Draw(t, "kind"),
			Seed:      rapid.Uint64().Draw(t, "seed"),
			Length:    rapid.Int64Range(0, 3000).Draw(t, "length"),
			Every:     rapid.Int64Range(100, 20000).Draw(t, "every"),
			ByContent: rapid.Bool().Draw(t, "by content"),
		}
		want, faults := inject.Apply(plan, data)
		if (faults == 0) != bytes.Equal(want, data) {
			t.Fatalf("%d faults do not fit the output", faults)
		}
		var got bytes.Buffer
		s := inject.NewWriter(plan, &got)
		for chunk := range slices.Chunk(data, rapid.IntRange(1, 5000).Draw(t, "write size")) {
			if _, err := s.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.Close(); err != nil || s.Faults() != faults || !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("%d faults and error %v in pieces, %d faults at once", s.Faults(), err, faults)
		}
	})
}

func TestRateCountAndSeed(t *testing.T) {
	data := noise(4 << 20)
	plan := inject.Plan{Kind: event.Bitflip, Every: 4096}
	first, faults := inject.Apply(plan, data)
	if faults < 900 || faults > 1150 {
		t.Errorf("%d faults, want about 1024", faults)
	}
	plan.Seed++
	if second, _ := inject.Apply(plan, data); bytes.Equal(first, second) {
		t.Error("the seed changes nothing")
	}
	plan.Count = 3
	if _, faults := inject.Apply(plan, data); faults != 3 {
		t.Errorf("%d faults, want 3", faults)
	}
}

func TestSameContentGetsSameDamage(t *testing.T) {
	data := noise(1 << 20)
	plan := inject.Plan{Kind: event.Overwritten, ByContent: true, Every: 64 << 10}
	whole, _ := inject.Apply(plan, data)
	const skipped, settled = 12345, 2048
	later, faults := inject.Apply(plan, data[skipped:])
	if faults == 0 || !bytes.Equal(whole[skipped+settled:], later[settled:]) {
		t.Errorf("the %d faults moved with the offset", faults)
	}
}

func TestZeroHeavy(t *testing.T) {
	sparse := bytes.Repeat([]byte{7, 9, 0, 0}, 1<<14)
	for _, kind := range []event.Kind{event.Bitflip, event.Truncated} {
		plan := inject.Plan{Kind: kind, ZeroHeavy: true, Every: 4096}
		_, onNoise := inject.Apply(plan, noise(len(sparse)))
		if _, onSparse := inject.Apply(plan, sparse); onNoise != 0 || onSparse == 0 {
			t.Errorf("%s: %d faults on noise and %d on sparse data", kind, onNoise, onSparse)
		}
	}
}

func TestImpossiblePlansAreRefused(t *testing.T) {
	for cause, plan := range map[string]inject.Plan{
		"not a kind":            {Kind: event.Unaligned},
		"negative":              {Kind: event.Dropped, Count: -1},
		"limited to 16 MiB":     {Kind: event.Dropped, Length: inject.MaxSpan + 1},
		"have a distance":       {Kind: event.Bitflip, Distance: 3},
		"at least their length": {Kind: event.Swapped, Length: 8, Distance: 3},
		"or by content":         {Kind: event.Bitflip, Offset: new(int64(0)), ByContent: true},
		"or by a length":        {Kind: event.Truncated, Offset: new(int64(0)), Length: 1},
	} {
		if err := plan.Validate(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
