package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/report/ledger"
)

const maxJUnitEvidence = 3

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
	whole := printer{}
	whole.summary(&r.Summary)
	whole.searches(r)
	for _, step := range nextSteps(r, maxTextItems) {
		whole.remark(step)
	}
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
		write("testcase", pairCase(r, &r.Pairs[i]))
	}
	if needsWhole {
		message := cmp.Or(strings.Join(r.Reasons, "; "), headline(&r.Summary))
		write("testcase", newCase("the whole test", r.Verdict, message, whole.text.String()))
	}
	write("system-out", junitText{whole.text.String()})
	fmt.Fprint(w, "\n  </testsuite>\n</testsuites>\n")
	return err
}

func pairCase(r *ledger.Report, pair *event.Pair) junitCase {
	name, message := plainSpaces(pairText(pair.Sender, pair.Receiver)), pairResult(pair)
	p := printer{}
	p.wrap("", plain, message)
	evidence, _ := some(r.EvidenceFor(pair), maxJUnitEvidence)
	for _, m := range evidence {
		p.evidence(m)
	}
	if len(evidence) > 0 && len(evidence[0].Findings) > 0 {
		message += "; " + findingLines(evidence[0])[0]
	}
	if !isMesh(r.Pairs) && pair.Verdict != event.Intact {
		// Most CI pages show a failure's own text, and not the suite's.
		p.list(list{"What was lost", r.Reasons})
		p.searches(r)
	}
	c := newCase(name, pair.Verdict, message, p.text.String())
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
