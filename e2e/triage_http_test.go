package e2e

import (
	"flag"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

var everyTrigger = flag.Bool("every-trigger", false, "triage every kind of request, as scripts/check-triage does")

func TestTriageNamesTheKindOfRequest(t *testing.T) {
	t.Parallel()
	faults := kindFaults()
	over := func(size int) *kindProxy {
		return uploadsWhere(func(_ *http.Request, body []byte, _ time.Duration) bool { return len(body) > size })
	}
	second := downloadsWhere(func(p passing) bool { return p.request.ProtoMajor == 2 })
	// A low rate makes bodies small, so the case of body size also shows that the rate is not blamed.
	for needs, c := range map[string]struct {
		proxy             *kindProxy
		flags, says, line string
	}{
		"range":        {faults["suffix range"].proxy, "", "needs requests for a range", "--requests range"},
		"cache":        {faults["cached copy"].proxy, "", "that a cache may keep", "--requests cache"},
		"coding":       {faults["gzip"].proxy, "", "accept compression", "--requests coding"},
		"chunking":     {faults["chunked"].proxy, "", "needs chunked bodies", "--requests chunked"},
		"body size":    {over(40 << 10), "--max-body 64K --only low-rate", "needs bodies over 32", ""},
		"HTTP version": {second, "--http 2", "it goes away with --http 1.1", "--http 2"},
	} {
		t.Run(needs, func(t *testing.T) {
			if !*everyTrigger && needs != "range" && needs != "HTTP version" {
				t.Skip("scripts/check-triage has this one")
			}
			t.Parallel()
			_, address := listen(t, "receive")
			url := c.proxy.start(t, address)
			const rows = "--only no-range,no-cache,no-coding,no-chunked,no-large,small-bodies,http1,splice "
			const small = "-P 2 -b 8M -t 100 --max-dumps 1 --json "
			p := commandFor(t, 4*timeout, strings.Fields("triage "+url+" "+small+rows+c.flags)...).start().exits(1)
			result := await[*event.Triage](p)
			if !slices.Equal(result.Needs, []string{needs}) || !strings.Contains(result.Conclusion, c.says) ||
				!strings.Contains(result.Reproduce, c.line) ||
				slices.ContainsFunc(result.Overlays, func(o event.Overlay) bool { return o.Name == "splice" }) {
				t.Fatalf("%+v", result)
			}
			start(t, strings.Fields(result.Reproduce)[1:]...).exits(1)
		})
	}
}
