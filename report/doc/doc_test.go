package doc

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// everyBlock has text in each place that takes some.
func everyBlock(text string) []Block {
	span := Span{text, Bad}
	return []Block{
		Title{text, text, Good}, Heading(text), Paragraph(span), Quote{"id", text, [][]string{{text}}},
		Command(text), Gap{},
		Section{Title: span, Blocks: []Block{List{Items: []string{text}}, Fields{{text, text}}}},
		Table{[]Column{{Name: text}}, []Row{{[]Span{span}, text}}},
		Figure{
			Text: []Block{Drawing(func(Style) [][]Span { return [][]Span{{span}} })},
			HTML: func(io.Writer) error { return nil },
		},
	}
}

func pageOf(t *testing.T, title string, blocks ...Block) string {
	t.Helper()
	var page strings.Builder
	if err := HTML(&page, title, blocks...); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestTextLayout(t *testing.T) {
	got := Text(Style{Width: 30},
		Gap{}, Title{Text: "a title", Caption: "not in text"},
		Fields{{"size", "it took all of nearly " + Unbroken("12 MiB")}, {"size", "again"}, {"left out", ""}},
		Heading("Table"), Table{
			Columns: []Column{{Name: "name"}, {Name: "n", Right: true}},
			Rows:    []Row{{Cells: []Span{{Text: "日本語"}, {Text: "100"}}, Note: "a note"}},
		},
		Gap{}, Gap{}, List{Items: []string{"one", "two"}, Numbered: true},
		Command("a command that is longer than the line"), Gap{})
	want := `a title
  size  it took all of nearly
        12 MiB
        again

Table:
  name      n
  日本語  100
      a note

1. one
2. two
  a command that is longer than the line
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysText(t *testing.T) {
	const text = "<script>\x1b[2J\u202e\n\xff"
	plain, page := Text(Style{}, everyBlock(text)...), pageOf(t, text, everyBlock(text)...)
	for _, shown := range []string{plain, page} {
		if strings.ContainsAny(shown, "\x1b\u202e") || !utf8.ValidString(shown) ||
			strings.Count(shown, `\x1b[2J\u202e\n\xff`) < 14 {
			t.Errorf("got:\n%s", shown)
		}
	}
	if strings.Contains(page, "<script") {
		t.Errorf("got:\n%s", page)
	}
}

func TestEmptyBlocksAreNothing(t *testing.T) {
	empty := []Block{Paragraph{}, Command(""), List{}, Fields{{Label: "a"}}, Table{Columns: []Column{{Name: "a"}}}}
	if diff := Text(Style{}, empty...) + cmp.Diff(pageOf(t, ""), pageOf(t, "", empty...)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAColourStyleIsPainted(t *testing.T) {
	bad := Paragraph{"no", Bad}
	if got := Text(Style{Color: true}, bad) + Text(Style{}, bad); got != "\x1b[1;31mno\x1b[0m\nno\n" {
		t.Errorf("got %q", got)
	}
}
