package metrics

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func scrape(t *testing.T, m *Metrics) string {
	t.Helper()
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func TestAMeshNodeCountsWhatItDials(t *testing.T) {
	m, self, peer := New("self"), event.Node{Name: "self"}, event.Node{Name: "peer\xff"}
	m.Emit(&event.Start{Role: event.Dialer, Dialer: self, Listener: peer})
	m.Emit(&event.Interval{Pairs: []event.Pair{{Sender: self, BytesVerified: 5}, {Sender: peer, BytesVerified: 7}}})
	m.Emit(&event.Mismatch{Direction: event.Forward, Frames: 3})
	text := scrape(t, m)
	for _, want := range []string{
		`bytes_total{direction="out",peer="peer\\xff"} 5`, `bytes_total{direction="in",peer="peer\\xff"} 7`,
		`mismatches_total{direction="out",kind="other",peer="peer\\xff"} 3`, "wireproof_active_runs 1",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestLabelSetsAreBounded(t *testing.T) {
	m := New("self")
	for i := range 2 * maxPeers {
		name := strconv.Itoa(i)
		m.Emit(&event.Start{Role: event.Listener, Dialer: event.Node{Name: name}})
		m.Emit(&event.Mismatch{Diagnosis: event.Diagnosis{Findings: []event.Finding{{Kind: event.Kind(name)}}}})
		m.Emit(&event.Summary{Verdict: event.Verdict(name)})
	}
	text := scrape(t, m)
	if strings.Count(text, "\nwireproof_mismatches_total") != maxPeers+1 ||
		strings.Count(text, "\nwireproof_runs_total") != 3 ||
		!strings.Contains(text, `kind="other",peer="other"} `+strconv.Itoa(maxPeers)) {
		t.Errorf("got\n%s", text[len(text)-2000:])
	}
}
