package evidence

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"wireproof/internal/event"
	_ "wireproof/internal/seeded"
	"wireproof/mirror"
)

func TestPackingKeepsBothHalves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		half := rapid.SliceOfN(rapid.ByteMax(2), 1, 12)
		f := &Fault{Dump: mirror.Dump{Original: half.Draw(t, "original"), Changed: half.Draw(t, "changed")}}
		rebuild := func(*event.Mismatch, int) []byte { return f.Original }
		got := f.Pack(rapid.Bool().Draw(t, "rebuildable")).Unpack(rebuild)
		if !bytes.Equal(got.Original, f.Original) || !bytes.Equal(got.Changed, f.Changed) {
			t.Fatalf("got %v and %v", got.Original, got.Changed)
		}
		if f.Pack(true).Unpack(nil).HasHalves() {
			t.Fatal("it made up an original")
		}
	})
}

func faultOn(connection uint32, frame uint64) *Fault {
	m := event.Mismatch{Connection: connection, Frame: frame, Frames: 1}
	return &Fault{Dump: mirror.Dump{Mismatch: m, Original: []byte("sent"), Changed: []byte("sant")}}
}

func TestCollectorsRunSideBySideAndFaultsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var frames []uint64
		record := event.SinkFunc(func(e event.Event) { frames = append(frames, e.(*event.Mismatch).Frame) })
		p, began := NewPipeline(StoreFunc((*Fault).HasHalves), record, 3), time.Now()
		for frame := range uint64(5) {
			p.Submit(faultOn(1, frame), func(*Fault) {}, func(f *Fault) {
				time.Sleep(time.Duration(5-frame) * time.Second)
				f.Mismatch.Flow = &event.Flow{Mismatches: 1}
			})
		}
		submitting := time.Since(began)
		p.Wait()
		if submitting != 0 || time.Since(began) != 5*time.Second || !slices.Equal(frames, []uint64{0, 1, 2, 3, 4}) {
			t.Errorf("%v to submit, %v in all, frames %v", submitting, time.Since(began), frames)
		}
		if outcome, flows := p.Outcome(), p.Flows(); outcome != (Outcome{Dumps: 3, Capped: true}) ||
			flows[0].Mismatches != 5 {
			t.Errorf("%+v, %+v", outcome, flows)
		}
	})
}

func TestAControlMessageNeverTakesTheLastDump(t *testing.T) {
	var dumped []uint32
	p := NewPipeline(StoreFunc(func(f *Fault) bool {
		if f.HasHalves() {
			dumped = append(dumped, f.Mismatch.Connection)
		}
		return f.HasHalves()
	}), event.SinkFunc(func(event.Event) {}), 2)
	p.Adopt(faultOn(0, 0))
	p.Submit(faultOn(0, 0), func(*Fault) {})
	p.Submit(faultOn(7, 0), func(*Fault) {})
	p.Wait()
	if !slices.Equal(dumped, []uint32{0, 7}) {
		t.Errorf("dumped connections %v", dumped)
	}
}
