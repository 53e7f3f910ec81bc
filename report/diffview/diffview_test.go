package diffview_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

const secret = "<b>password=hunter2\x1b[2J and more"

// damaged has a move, a loss and foreign text.
func damaged(pattern string) (*event.Mismatch, []byte) {
	a := make([]byte, 4000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(a)
	b := slices.Concat(a[:100], a[103:900], a[100:103], a[900:2000], a[2300:3008], []byte(secret), a[3008+len(secret):])
	d := mirror.Dump{
		Original: a,
		Changed:  b,
		Mismatch: event.Mismatch{Pattern: pattern, Sender: event.Node{Name: "<i>\x1b[31m"}},
	}
	mirror.Diagnose(&d)
	return &d.Mismatch, a
}

func diffOf(m *event.Mismatch) *event.Diff {
	return &event.Diff{Diagnosis: m.Diagnosis, Mismatch: m, Inputs: []event.Input{{Name: strings.Repeat("long ", 40)}}}
}

func TestTextFitsItsWidth(t *testing.T) {
	m, _ := damaged("random")
	for _, width := range []int{50, 80, 100, 120, 160} {
		var text strings.Builder
		text.WriteString(doc.Text(doc.Style{Width: width}, diffview.Diff(diffOf(m))...))
		longest := 0
		for line := range strings.SplitSeq(text.String(), "\n") {
			longest = max(longest, len(line))
		}
		if longest > width || longest < width-12 || strings.Contains(text.String(), "\x1b") {
			t.Errorf("at %d columns the longest line has %d:\n%s", width, longest, &text)
		}
	}
}

func TestHexStandsSideBySide(t *testing.T) {
	a := []byte("0123456\x0089abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	d := mirror.Halves{
		Original: a,
		Changed:  slices.Delete(slices.Clone(a), 9, 11),
		Start:    0x100,
	}.Compare(mirror.View{Findings: 1})
	var plain, coloured strings.Builder
	plain.WriteString(doc.Text(doc.Style{Width: 80}, diffview.Bytes(&d, "")))
	want := `original                            changed
00000100  30 31 32 33 34 35 36 __ | 00000100  30 31 32 33 34 35 36 __
00000108  38 39 61 62 63 64 65 66 ! 00000108  38 -- -- 62 63 64 65 66
             ^^ ^^
... 46 equal bytes, now 2 earlier ...
`
	if plain.String() != want {
		t.Errorf("got:\n%s", &plain)
	}
	coloured.WriteString(doc.Text(doc.Style{Width: 80, Color: true}, diffview.Bytes(&d, "")))
	if !strings.Contains(coloured.String(), "38 \x1b[1;31m39\x1b[0m") || strings.Contains(coloured.String(), "^^") {
		t.Errorf("got %q", &coloured)
	}
}

func TestRedact(t *testing.T) {
	for pattern, keepsOwn := range map[string]bool{"random": true, event.PatternFile: false} {
		m, original := damaged(pattern)
		before, _ := json.Marshal(m)
		clean, _ := json.Marshal(diffview.Redact(m))
		if after, _ := json.Marshal(m); !bytes.Equal(before, after) {
			t.Error("Redact changed its argument")
		}
		for _, leak := range []string{"hunter2", hex.EncodeToString([]byte("password"))} {
			if !bytes.Contains(before, []byte(leak)) || bytes.Contains(clean, []byte(leak)) {
				t.Errorf("%s: %s in %s", pattern, leak, clean)
			}
		}
		if bytes.Contains(clean, hex.AppendEncode(nil, original[96:100])) != keepsOwn {
			t.Errorf("%s: %s", pattern, clean)
		}
	}
}

func TestHTMLWithholdsForeignBytesUnlessAsked(t *testing.T) {
	m, _ := damaged("random")
	for _, show := range []bool{false, true} {
		var whole strings.Builder
		page := diffview.Page{ShowForeign: show}
		page.Add(diffOf(m), true)
		if err := page.Write(&whole, event.Corrupt); err != nil {
			t.Fatal(err)
		}
		html := whole.String()
		if strings.Contains(html, "hunter2") != show || strings.Contains(html, "70 61 73 73") != show ||
			strings.Contains(html, "?? ??") == show {
			t.Errorf("with ShowForeign %v:\n%s", show, html)
		}
		if strings.Contains(html, "<b>") || strings.Contains(html, "<i>") || strings.Contains(html, "ZgotmplZ") ||
			strings.Count(html, `class="link"`) != 2 {
			t.Errorf("markup is loose, or the move is not linked:\n%s", html)
		}
	}
}

// A control message can carry the user's file, or bytes that were foreign to a data stream.
func TestHTMLWithholdsControlMessages(t *testing.T) {
	for region, shown := range map[event.Region]bool{event.RegionPayload: true, event.RegionControl: false} {
		m, original := damaged("")
		m.Layout = []event.Stretch{{Region: region}}
		var whole strings.Builder
		var page diffview.Page
		page.Add(diffOf(m), true)
		if err := page.Write(&whole, event.Corrupt); err != nil {
			t.Fatal(err)
		}
		html := whole.String()
		if strings.Contains(html, fmt.Sprintf("% x", original[96:100])) != shown {
			t.Errorf("%s:\n%s", region, html)
		}
	}
}

func TestAPageShowsNamesThatWouldReorderText(t *testing.T) {
	const override = "\u202e"
	node := event.Node{Name: "a" + override + "b"}
	var page diffview.Page
	page.Add(&event.Diff{Inputs: []event.Input{{Name: node.Name}}, Mismatch: &event.Mismatch{Sender: node}}, true)
	page.AddVerdict(&event.Summary{Verdict: event.Corrupt, Pairs: []event.Pair{{Sender: node, Verdict: event.Corrupt}}})
	var html strings.Builder
	if err := page.Write(&html, event.Corrupt); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(html.String(), override) || !strings.Contains(html.String(), `a\u202eb`) {
		t.Errorf("the name is not escaped: %s", &html)
	}
}

func TestDamageWithoutHalvesIsNotCalledEqual(t *testing.T) {
	d := &event.Diff{ChecksumFailed: true, Mismatch: &event.Mismatch{Frames: 8, Discarded: true, Counted: true}}
	text := doc.Text(doc.Style{}, diffview.Diff(d)...)
	if !strings.HasPrefix(text, "TCP discarded 8 damaged segments") {
		t.Errorf("got:\n%s", text)
	}
}
