package paste_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
	"wireproof/mirror/paste"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

// renderer takes whatever was read all the way to a report.
type renderer struct{}

func (r renderer) Pair(p *paste.Pair) error {
	if len(p.Original)+len(p.Changed) > 1<<20 {
		return nil
	}
	return r.render(p.Compare(mirror.View{Context: 1, Findings: 5}))
}

func (r renderer) Event(e event.Event, from event.Input) error {
	if m, ok := e.(*event.Mismatch); ok {
		return r.render(paste.FromMismatch(m, from))
	}
	return nil
}

func (renderer) Torn(event.Input, bool) error { return nil }

func (renderer) render(d *event.Diff) error {
	doc.Text(doc.Style{}, diffview.Diff(d)...)
	var page diffview.Page
	page.Add(d, new(mirror.Grouper).Add(d))
	if err := page.Write(io.Discard, d.Verdict()); err != nil {
		panic(err)
	}
	return nil
}

func fuzzScan(f *testing.F, format paste.Format, seed string) {
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, text string) {
		if err := paste.Scan(strings.NewReader(text), "in", format, renderer{}); err != nil &&
			!strings.HasPrefix(err.Error(), "in: ") {
			t.Errorf("the error does not name the input: %v", err)
		}
	})
}

func FuzzDump(f *testing.F)       { fuzzScan(f, paste.Dump, dump(halves())) }
func FuzzSideBySide(f *testing.F) { fuzzScan(f, paste.SideBySide, sideBySide(halves())) }
func FuzzException(f *testing.F) {
	fuzzScan(f, paste.Exception, exception(sample(40), sample(41)[1:], 1))
}

func FuzzEvents(f *testing.F) {
	_, rest, _ := strings.Cut(dump(halves()), "\n{")
	line, _, _ := strings.Cut(rest, "\n")
	fuzzScan(f, paste.Events, "{"+line+"\n")
}

// fuzzHalf reads any text without a panic, and reads back any bytes that the tool wrote.
func fuzzHalf(f *testing.F, name string) {
	w := tools()[name]
	f.Add([]byte(w.write(sample(220), 32)))
	f.Add(sample(220))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decode(data, "")
		_, _ = decode(data, w.format)
		if len(data) == 0 {
			return
		}
		if read, err := decode([]byte(w.write(data, 0)), w.format); err != nil || !bytes.Equal(read, data) {
			t.Errorf("wrote %x, read %x: %v", data, read, err)
		}
	})
}

func FuzzHex(f *testing.F)      { fuzzHalf(f, "xxd -p") }
func FuzzXXD(f *testing.F)      { fuzzHalf(f, "xxd") }
func FuzzHexdumpC(f *testing.F) { fuzzHalf(f, "hexdump -C") }
func FuzzHexdump(f *testing.F)  { fuzzHalf(f, "hexdump") }
func FuzzOD(f *testing.F)       { fuzzHalf(f, "od -tx1") }

// FuzzTwoTexts takes any two texts to a report or an error.
func FuzzTwoTexts(f *testing.F) {
	for _, write := range forms() {
		f.Add([]byte(write(sample(40))), []byte(write(sample(41)[1:])))
	}
	f.Fuzz(func(_ *testing.T, original, changed []byte) {
		if p, err := pairOf(original, changed); err == nil {
			_ = renderer{}.Pair(p)
		}
	})
}

// FuzzForms reads back whatever bytes were written, unless it refuses or takes a short text for itself.
func FuzzForms(f *testing.F) {
	f.Add(sample(60))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < 24 {
			return
		}
		for name, write := range forms() {
			p, err := pairOf([]byte(write(data)), []byte(forms()["Go %#v"](data)))
			if err == nil && len(diffOf(*p).Findings) > 0 {
				t.Errorf("%s: wrote %x, read %x", name, data, p.Original)
			}
		}
	})
}

func FuzzPaste(f *testing.F) {
	for _, text := range differences(noise(80), slices.Concat(noise(20), noise(61)[1:])) {
		f.Add(text)
	}
	fuzzScan(f, "", "5 1 2\n99 3 0\ncmp: EOF on b after byte 100\n")
}
