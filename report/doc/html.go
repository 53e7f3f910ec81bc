package doc

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"wireproof/internal/printable"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS template.CSS

	pageTemplate = Template(pageHTML)
)

// Template parses HTML when it is first used. Its function "text" does what escaping does not: it
// shows the characters that would hide or reorder text. "px" rounds a measure.
func Template(source string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{
			"text": Line, "printable": printable.Line, "px": func(n float64) string { return fmt.Sprintf("%.1f", n) },
		}
		return template.Must(template.New("").Funcs(functions).Parse(source))
	})
}

// HTML renders blocks as one page, with no script and no outside resource.
func HTML(w io.Writer, title string, blocks ...Block) error {
	p := page{Title: title, Styles: []template.CSS{pageCSS}}
	p.blocks(blocks)
	if p.err != nil {
		return p.err
	}
	return pageTemplate().Execute(w, &p)
}

type page struct {
	Title  string
	Styles []template.CSS
	body   strings.Builder
	err    error
}

// Body is the markup of the blocks.
func (p *page) Body() template.HTML {
	return template.HTML(p.body.String()) //nolint:gosec // templates wrote all of it
}

func (p *page) blocks(blocks []Block) {
	for _, block := range blocks {
		block.html(p)
	}
}

// add writes a block with the template of a name.
func (p *page) add(name string, block Block) {
	p.err = cmp.Or(p.err, pageTemplate().ExecuteTemplate(&p.body, name, block))
}

func (Gap) html(*page)           {}
func (Drawing) html(*page)       {}
func (t Title) html(p *page)     { p.add("title", t) }
func (h Heading) html(p *page)   { p.add("heading", h) }
func (g Paragraph) html(p *page) { p.add("paragraph", g) }
func (q Quote) html(p *page)     { p.add("quote", q.shown()) }
func (c Command) html(p *page)   { p.add("command", c) }
func (l List) html(p *page)      { p.add("list", l) }
func (all Fields) html(p *page)  { p.add("fields", all.shown()) }
func (t Table) html(p *page)     { p.add("table", t) }

func (s Section) html(p *page) {
	p.add("section", s)
	p.blocks(s.Blocks)
	p.body.WriteString("</details>\n")
}

func (f Figure) html(p *page) {
	if !slices.Contains(p.Styles, f.CSS) {
		p.Styles = append(p.Styles, f.CSS)
	}
	p.err = cmp.Or(p.err, f.HTML(&p.body))
}
