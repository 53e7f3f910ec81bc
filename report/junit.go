package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Out     *junitText    `xml:"system-out"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	junitText
}

// junitText must be printable, since CDATA cannot escape a control character.
type junitText struct {
	Text string `xml:",cdata"`
}

// writeJUnit makes a corrupt pair a failure and an incomplete one an error,
// never a skipped test, which would show as green. It writes one case at a
// time, since a mesh may have a million.
func writeJUnit(w io.Writer, r *ledger.Report) error {
	v := newResult(&r.Summary, textDetail)
	whole := doc.Text(doc.Style{},
		slices.Concat([]doc.Block{v.title()}, details(r, v), surroundings(r, v), ending(r, v))...)
	tests, verdicts := len(r.Pairs), countVerdicts(r.Pairs)
	// A missing node or a cut-off log may leave every pair green.
	needsWhole := verdicts[r.Verdict] == 0
	if needsWhole {
		tests++
		verdicts[r.Verdict]++
	}
	failures := verdicts[event.Corrupt]
	counts := fmt.Sprintf(`name="wireproof" tests="%d" failures="%d" errors="%d" time="%.3f"`,
		tests, failures, tests-failures-verdicts[event.Intact], r.Seconds)
	fmt.Fprintf(w, "%s<testsuites %s>\n  <testsuite %[2]s skipped=\"0\" timestamp=%q>\n",
		xml.Header, counts, r.Time.UTC().Format("2006-01-02T15:04:05"))

	encoder := xml.NewEncoder(w)
	encoder.Indent("    ", "  ")
	var err error
	write := func(name string, element any) {
		err = cmp.Or(err, encoder.EncodeElement(element, xml.StartElement{Name: xml.Name{Local: name}}))
	}
	for i := range r.Pairs {
		write("testcase", pairCase(r, v, &r.Pairs[i]))
	}
	if needsWhole {
		message := cmp.Or(strings.Join(r.Reasons, "; "), v.headline())
		write("testcase", newCase("the whole test", r.Verdict, message, whole))
	}
	write("system-out", junitText{whole})
	fmt.Fprint(w, "\n  </testsuite>\n</testsuites>\n")
	return err
}

func pairCase(r *ledger.Report, v result, pair *event.Pair) junitCase {
	message := pairResult(pair)
	blocks := []doc.Block{doc.Paragraph{Text: message}}
	evidence := some(r.EvidenceFor(pair), v.mismatches)
	blocks = append(blocks, evidenceView(evidence, v.names)...)
	if len(evidence) > 0 && len(evidence[0].Findings) > 0 {
		message += "; " + findingLines(evidence[0])[0]
	}
	if !v.isMesh() && pair.Verdict != event.Intact {
		// Most CI pages show a failure's own text, and not the suite's.
		blocks = slices.Concat(blocks, titledList("What was lost", r.Reasons), searches(r, v.detail), ending(r, v))
	}
	name := printable.Line(pair.Sender.String()) + " -> " + printable.Line(pair.Receiver.String())
	c := newCase(name, pair.Verdict, message, doc.Text(doc.Style{}, blocks...))
	c.Time = fmt.Sprintf("%.3f", r.Seconds/float64(len(r.Pairs)))
	return c
}

func newCase(name string, verdict event.Verdict, message, text string) junitCase {
	c := junitCase{Name: name, Class: "wireproof", Time: "0"}
	problem := &junitProblem{printable.Line(message), printable.Line(string(verdict)), junitText{text}}
	switch verdict {
	case event.Intact:
		c.Out = &junitText{text}
	case event.Corrupt:
		c.Failure = problem
	default:
		c.Error = problem
	}
	return c
}
