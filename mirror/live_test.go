package mirror_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/netip"
	"slices"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/mirror"
)

const (
	runSeed      = 42
	connection   = 3
	streamOffset = 1 << 20
)

// frame returns what a run sends at a place.
func frame(pattern payload.Pattern, size int, connection uint32, offset int64) []byte {
	ends := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:40000"), netip.MustParseAddrPort("192.0.2.2:20165")}
	data := make([]byte, size)
	at := payload.Place{
		Origin: payload.Origin{Connection: connection, Offset: offset},
		Frame:  uint64(offset) / uint64(size),
	}
	payload.NewGenerator(pattern, runSeed, size, ends).Fill(data, at)
	return data
}

func diagnosed(original, changed []byte, adjust ...func(*event.Mismatch)) *mirror.Dump {
	d := &mirror.Dump{Original: original, Changed: changed, Mismatch: event.Mismatch{
		Connection: connection, StreamOffset: streamOffset, Seed: runSeed, Stamped: true, StreamEnded: true,
	}}
	for _, change := range adjust {
		change(&d.Mismatch)
	}
	mirror.Diagnose(d)
	return d
}

func TestSingleFaultsInLivePayload(t *testing.T) {
	skipUnderRace(t)
	for _, pattern := range payload.Patterns() {
		t.Run(string(pattern), func(t *testing.T) {
			t.Parallel()
			r, kinds := seeded(6), event.DamageKinds()
			original := frame(pattern, 256<<10, connection, streamOffset)
			var s score
			for i := 0; s.total < 450; i++ {
				changed, f := damage(r, original, kinds[i%len(kinds)], 64<<10, random)
				if !bytes.Equal(original, changed) {
					s.add(t, original, changed, diagnosed(original, changed).Mismatch.Findings, f)
				}
			}
			s.require(t, 99)
		})
	}
}

func TestProvenance(t *testing.T) {
	for _, pattern := range payload.Patterns() {
		original := frame(pattern, 64<<10, connection, streamOffset)
		earlier := frame(pattern, 64<<10, connection, streamOffset-300_000)
		other := frame(pattern, 64<<10, 9, 5000)
		noise := random(seeded(4), 2000)
		for what, c := range map[string]struct {
			with   []byte
			origin event.Origin
			source event.Source
		}{
			"stale": {earlier[4096:][:1500], event.OriginThisConnection,
				event.Source{Connection: connection, Offset: streamOffset - 300_000 + 4096}},
			"own": {original[1000:][:1500], event.OriginThisConnection,
				event.Source{Connection: connection, Offset: streamOffset + 1000}},
			"crossed": {other[4096:][:1500], event.OriginOtherConnection,
				event.Source{Connection: 9, Offset: 5000 + 4096}},
			"crossed, askew": {other[4001:][:1500], event.OriginOtherConnection,
				event.Source{Connection: 9, Offset: 5000 + 4001}},
			"one stamp": {other[4096:][:16], event.OriginOtherConnection,
				event.Source{Connection: 9, Offset: 5000 + 4096}},
			"partly": {slices.Concat(other[4096:][:16], noise), event.OriginPartlyRun,
				event.Source{Connection: 9, Offset: 5000 + 4096}},
			"foreign":         {noise, event.OriginOutside, event.Source{}},
			"too few to tell": {noise[:200], "", event.Source{}},
		} {
			const at = 40 << 10
			findings := diagnosed(original, overwrite(original, at, c.with)).Mismatch.Findings
			f := findings[0]
			var source event.Source
			if f.Source != nil {
				source = event.Source{Connection: f.Source.Connection, Offset: f.Source.Offset - (f.Offset - at)}
			}
			if len(findings) != 1 || f.Kind != event.Overwritten || f.Origin != c.origin || source != c.source {
				t.Errorf("%s, %s: %q", pattern, what, sentences(findings))
			}
		}
	}
}

func TestTheStreamShapesALoss(t *testing.T) {
	a := random(seeded(1), 1000)
	layout := []event.Stretch{
		{Region: event.RegionPayload},
		{Region: event.RegionHeader, Offset: 400},
		{Region: event.RegionMirror, Offset: 464},
	}
	goesOn := func(m *event.Mismatch) { m.StreamEnded, m.Layout = false, layout }
	omits := func(m *event.Mismatch) { m.Omitted = 5000 }
	for _, c := range []struct {
		dump   *mirror.Dump
		want   string
		region event.Region
	}{
		{diagnosed(a, a[:900]), "100 bytes were cut off the end, at 0x384", event.RegionPayload},
		{diagnosed(a, a[:900], goesOn), "100 bytes were dropped at 0x384", event.RegionMirror},
		{diagnosed(a, a[:400], goesOn, omits), "5600 bytes were dropped at 0x190", event.RegionHeader},
		{diagnosed(a, a, omits), "5000 bytes were cut off the end, at 0x3e8", event.RegionPayload},
	} {
		if found := c.dump.Mismatch.Findings; len(found) != 1 || found[0].Text != c.want ||
			found[0].Region != c.region {
			t.Errorf("got %+v, want %s in the %s", found, c.want, c.region)
		}
	}
}

func TestAnEventStaysSmall(t *testing.T) {
	original := random(seeded(1), 1<<20)
	changed := edited(original, func(p []byte) {
		for i := 0; i < len(p); i += 2000 {
			clear(p[i : i+500])
		}
	})
	m := diagnosed(original, changed).Mismatch
	excerpt, _ := json.Marshal(m.Excerpt)
	whole, _ := json.Marshal(m)
	if len(excerpt) > 8<<10 || len(whole) > 48<<10 {
		t.Errorf("the excerpt takes %d bytes and the event %d", len(excerpt), len(whole))
	}
}

// BenchmarkDiagnose takes a frame with one fault, of each kind in turn.
func BenchmarkDiagnose(b *testing.B) {
	for _, pattern := range payload.Patterns() {
		r := seeded(1)
		original := frame(pattern, 256<<10, connection, streamOffset)
		var damaged [][]byte
		for _, kind := range slices.Repeat(event.DamageKinds(), 4) {
			changed, _ := damage(r, original, kind, 4096, random)
			damaged = append(damaged, changed)
		}
		b.Run(string(pattern), func(b *testing.B) {
			b.SetBytes(int64(len(original)))
			for i := 0; b.Loop(); i++ {
				diagnosed(original, damaged[i%len(damaged)])
			}
		})
	}
}

func BenchmarkWriteDump(b *testing.B) {
	original := random(seeded(1), 256<<10)
	dump := diagnosed(original, flip(original, 99))
	b.SetBytes(int64(len(original)))
	for b.Loop() {
		if err := mirror.WriteDump(io.Discard, dump); err != nil {
			b.Fatal(err)
		}
	}
}
