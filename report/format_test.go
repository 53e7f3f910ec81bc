package report

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"wireproof/internal/event"
)

type junitSuites struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Suite    struct {
		Cases []junitCase `xml:"testcase"`
	} `xml:"testsuite"`
}

var formats = []Format{FormatText, FormatJSON, FormatJUnit, FormatHTML}

func TestTriageIsInEveryFormat(t *testing.T) {
	triage := &event.Triage{
		Header:     head,
		Conclusion: "needs 4 or more connections",
		Reproduce:  "wireproof send beta -P 4",
		Avoid:      []string{"-P 3"},
		Baseline: &event.Baseline{
			BytesVerified: 1 << 20,
			Mismatches:    4,
		},
		Steps: []event.Overlay{{Name: "bisect-4", Outcome: event.Reproduces}},
		Notes: []string{"Try without offloads:\nethtool -K eth0 tso off"},
		Overlays: []event.Overlay{
			{Name: "single-connection", Plugin: "concurrency", Outcome: event.Clears, BytesVerified: 1 << 30},
			{Name: "low-rate", Plugin: "load", Outcome: event.Inconclusive, Reason: "the budget ran out"},
		},
	}
	console, _ := live(Style{Width: 80}, triage, summaryOf(event.Corrupt, 1))
	fits(t, console, 20)
	outputs := []string{console}
	for _, format := range formats {
		outputs = append(outputs, render(t, Options{Format: format}, triage, summaryOf(event.Corrupt, 1)))
	}
	for _, text := range outputs {
		says(t, text, "baseline", "bisect-4", "single-connection", "concurrency", "clears", "inconclusive",
			"the budget ran out", "needs 4 or more", "send beta -P 4", "-P 3", "ethtool -K eth0")
	}
}

func TestForeignBytesAreSharedOnlyOnRequest(t *testing.T) {
	events := []event.Event{mismatchOf(1, "hunter2!"), summaryOf(event.Corrupt, 1)}
	for _, format := range formats {
		says(t, render(t, Options{Format: format}, events...), "overwritten", "!hunter2", "!68 75 6e", "!68756e")
		hex := cmp.Or(map[Format]string{FormatJSON: "68756e"}[format], "68 75 6e")
		says(t, render(t, Options{Format: format, ShowForeign: true}, events...), "hunter2", hex)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "<script>]]>\x1b[2J\u202e\n\xff"
	m, s := mismatchOf(1, "x"), meshOf(10, name)
	m.Sender, m.Receiver, m.Dump, m.Notes = s.Pairs[9].Sender, s.Pairs[9].Receiver, new(name), []string{name}
	s.Reasons, s.Notes, s.Command, s.Injected = []string{name}, []string{name}, name, name
	s.Hosts = []event.Host{{Node: m.Sender, Kernel: name, Labels: event.Labels{name: name}}}
	events := []event.Event{
		&event.Plan{
			Header: head,
			Nodes:  []event.Node{m.Sender},
		},
		&event.Start{Header: head, Dialer: m.Sender},
		&event.Notice{Message: name},
		m,
		&event.Triage{
			Header:     head,
			Conclusion: name,
			Reproduce:  name,
			Overlays:   []event.Overlay{{Name: name, Flags: name, Reason: name}},
		},
		s,
	}
	results, progress := live(Style{}, events...)
	page, junit := render(t, Options{Format: FormatHTML}, events...), render(t, Options{Format: FormatJUnit}, events...)
	for _, text := range []string{results + progress, render(t, Options{}, events...), page, junit} {
		says(t, text, `\x1b[2J`, "!\x1b", "!\u202e", "!\xff")
	}
	says(t, page, "!<script")
	if !json.Valid([]byte(render(t, Options{Format: FormatJSON}, events...))) ||
		xml.Unmarshal([]byte(junit), &junitSuites{}) != nil {
		t.Error("the JSON or the XML is malformed")
	}
}

func TestJUnitHasACaseForEachPair(t *testing.T) {
	missing := summaryOf(event.Intact, 0)
	missing.Verdict, missing.Reasons = event.Incomplete, []string{"a node is missing"}
	for name, c := range map[string]struct {
		events                  []event.Event
		tests, failures, errors int
	}{
		"clean":       {[]event.Event{summaryOf(event.Intact, 0)}, 1, 0, 0},
		"corrupt":     {[]event.Event{mismatchOf(1, "x"), summaryOf(event.Corrupt, 1)}, 1, 1, 0},
		"mesh":        {[]event.Event{meshOf(10, "n")}, 90, 9, 18},
		"green pairs": {[]event.Event{missing}, 2, 0, 1},
		"no run":      {[]event.Event{&event.Error{Message: "refused"}}, 1, 0, 1},
	} {
		var got junitSuites
		text := render(t, Options{Format: FormatJUnit}, c.events...)
		if err := xml.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		if got.Tests != c.tests || got.Failures != c.failures || got.Errors != c.errors ||
			len(got.Suite.Cases) != c.tests ||
			strings.Count(text, "<failure") != c.failures ||
			strings.Count(text, "<error") != c.errors {
			t.Errorf("%s: got\n%s", name, text)
		}
		if name == "corrupt" {
			says(t, got.Suite.Cases[0].Name+got.Suite.Cases[0].Failure.Text,
				"alpha (192.0.2.1) -> beta (192.0.2.2:20165)", "some bytes were overwritten")
		}
	}
}
