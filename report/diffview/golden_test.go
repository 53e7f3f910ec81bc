package diffview_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/golden"
	"wireproof/mirror"
	"wireproof/report/diffview"
	"wireproof/report/doc"
)

func compared(h mirror.Halves) *event.Diff {
	return &event.Diff{
		Inputs:    []event.Input{{Name: "paste.txt", Format: "diff"}},
		Partial:   len(h.Gaps) > 0,
		Diagnosis: h.Compare(mirror.View{Context: 1, Findings: 50}),
	}
}

func examples() map[string]*event.Diff {
	m, original := damaged("random")
	crlf := bytes.ReplaceAll(original, []byte("\n"), []byte("\r\n"))
	crlf[3500] ^= 0x10

	gaps := mirror.Halves{Original: []byte("ab"), Changed: []byte("aB"), Start: 0x90}
	gaps.AppendGap(3)
	gaps.Original, gaps.Changed = append(gaps.Original, 'c'), append(gaps.Changed, 'c')
	gaps.AppendGap(1 << 20)
	gaps.Original, gaps.Changed = append(gaps.Original, 0x7f), append(gaps.Changed, 0)

	return map[string]*event.Diff{
		"mismatch": {Diagnosis: m.Diagnosis},
		"rule":     compared(mirror.Halves{Original: original, Changed: crlf}),
		"gaps":     compared(gaps),
		"equal":    compared(mirror.Halves{Original: original, Changed: slices.Clone(original)}),
	}
}

func TestTextViews(t *testing.T) {
	for name, d := range examples() {
		var text strings.Builder
		text.WriteString(doc.Text(doc.Style{Width: 80}, diffview.Diff(d)...))
		golden.Check(t, name+".txt", text.String())
	}
	var wide strings.Builder
	wide.WriteString(doc.Text(doc.Style{Width: 160, Color: true}, diffview.Bytes(&examples()["gaps"].Diagnosis, "")))
	golden.Check(t, "wide.txt", strings.ReplaceAll(wide.String(), "\x1b", "^["))
}

func TestPageView(t *testing.T) {
	var page diffview.Page
	var groups mirror.Grouper
	for _, name := range []string{"rule", "gaps"} {
		d := examples()[name]
		page.Add(d, groups.Add(d))
	}
	page.Groups = groups.Groups()
	var html strings.Builder
	if err := page.Write(&html, event.Corrupt); err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(html.String(), "</head>\n")
	golden.Check(t, "page.html", body)
}

func TestGroupsView(t *testing.T) {
	var groups mirror.Grouper
	_, original := damaged("random")
	for i := range 4 {
		changed := slices.Clone(original)
		copy(changed[100*(i+1):], "\xde\xad\xbe\xef")
		groups.Add(compared(mirror.Halves{Original: original, Changed: changed}))
	}
	groups.Add(examples()["rule"])
	var text strings.Builder
	text.WriteString(doc.Text(doc.Style{Width: 80}, diffview.Groups(groups.Groups())...))
	golden.Check(t, "groups.txt", text.String())
}
