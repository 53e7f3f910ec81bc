package diffview

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/mirror"
)

//go:embed page.html
var pageHTML string

// A page shows the first few comparisons, and after those only new sorts of damage.
const (
	alwaysShown = 10
	mostShown   = 40
)

// Page collects comparisons for one self-contained HTML page.
type Page struct {
	// ShowForeign keeps the bytes that Redact leaves out of wireproof's own dumps.
	ShowForeign bool
	Groups      *event.Groups
	diffs       []*event.Diff
	omitted     int
	verdicts    []string
}

// Add takes a comparison, and whether it is the first of its group.
func (p *Page) Add(d *event.Diff, first bool) {
	if len(p.diffs) < alwaysShown || first && len(p.diffs) < mostShown {
		p.diffs = append(p.diffs, d)
	} else {
		p.omitted++
	}
}

// AddVerdict takes the end of a run.
func (p *Page) AddVerdict(s *event.Summary) { p.AddReason(verdictText(s)) }

// AddReason explains a verdict that no run gave.
func (p *Page) AddReason(reason string) { p.verdicts = append(p.verdicts, printable.Line(reason)) }

type pageView struct {
	CSS      template.CSS
	Title    string
	Verdict  event.Verdict
	Injected bool
	Verdicts []string
	Groups   *event.Groups
	Sections []pageSection
	Omitted  int
}

type pageSection struct {
	Heading    string
	Diagnosis  template.HTML
	Facts      []mirror.Fact
	Values     *event.Values
	ValuesText string
}

// Write renders the page.
func (p *Page) Write(w io.Writer, verdict event.Verdict) error {
	view := pageView{
		CSS:      CSS(),
		Title:    titleOf(verdict),
		Verdict:  verdict,
		Verdicts: p.verdicts,
		Groups:   p.Groups,
		Omitted:  p.omitted,
	}
	for i, d := range p.diffs {
		section, err := p.section(d, fmt.Sprint("d", i+1))
		if err != nil {
			return err
		}
		view.Sections = append(view.Sections, section)
		view.Injected = view.Injected || d.Mismatch != nil && d.Mismatch.Injected != ""
	}
	page, err := template.New("page").Funcs(template.FuncMap{"sort": valueSort}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, view)
}

func titleOf(verdict event.Verdict) string {
	switch verdict {
	case event.Corrupt:
		return "The bytes changed"
	case event.Intact:
		return "No difference"
	}
	return "No verdict"
}

func (p *Page) section(d *event.Diff, id string) (s pageSection, err error) {
	s = pageSection{Facts: evidence(d), Values: d.Values}
	diagnosis := d.Diagnosis
	if m := d.Mismatch; m != nil {
		s.Facts = append(s.Facts, mirror.HostFacts(m)...)
		s.Heading = fmt.Sprintf("%s → %s, connection %d, frame %d",
			m.Sender.Name, m.Receiver.Name, m.Connection, m.Frame)
		if !p.ShowForeign {
			diagnosis = redact(diagnosis, mayHoldUserData(m))
			s.Values = withoutExamples(s.Values)
		}
	} else if p.Groups != nil && len(d.Inputs) > 0 {
		s.Heading = packetNames(d)
	}
	s.Heading = printable.Line(s.Heading)
	if d.Flow != nil && !p.ShowForeign {
		diagnosis, s.Values = redact(diagnosis, true), withoutExamples(s.Values)
	}
	for i, fact := range s.Facts {
		s.Facts[i].Value = printable.Line(fact.Value)
	}
	if len(d.Findings) == 0 {
		s.Facts = append([]mirror.Fact{{Name: "result", Value: headline(d)}}, s.Facts...)
	}
	if s.Values != nil {
		s.ValuesText = valuesText(s.Values)
	}
	s.Diagnosis, err = diagnosisHTML(&diagnosis, id)
	return s, err
}

// withoutExamples keeps the counts only, since values are the same bytes in another notation.
func withoutExamples(v *event.Values) *event.Values {
	if v == nil {
		return nil
	}
	counts := *v
	counts.Examples = nil
	return &counts
}
