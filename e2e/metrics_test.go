package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// awaitMetrics fetches a page until it has every line, and returns it.
func awaitMetrics(t *testing.T, url string, lines ...string) string {
	t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		missing := ""
		for _, line := range lines {
			if !strings.Contains(string(body), line+"\n") {
				missing = line
			}
		}
		if missing == "" {
			return string(body)
		} else if time.Now().After(deadline) {
			t.Fatalf("no %s in\n%s", missing, body)
		}
	}
}

func TestMetricsCountByPeerAndKind(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--metrics", "127.0.0.1:0")
	server := regexp.MustCompile(`http://[^/]+`).FindString(await[*event.Notice](receiver).Message)
	awaitMetrics(t, server+"/healthz", "ok")

	start(t, "send", address, "--name", "a", "-n", "512K").exits(0)
	start(t, "send", address, "--name", "a", "-n", "256K", "-R", "-i", "0").exits(0)
	clean := awaitMetrics(t, server+"/metrics", `wireproof_runs_total{verdict="intact"} 2`, "wireproof_active_runs 0")
	for _, want := range []string{`{direction="in",peer="a"} 524288`, `{direction="out",peer="a"} 262144`} {
		if !strings.Contains(clean, "wireproof_verified_bytes_total"+want) || strings.Contains(clean, "mismatch") {
			t.Errorf("want %s and no mismatch in\n%s", want, clean)
		}
	}

	_, proxy := listen(t, "inject", address, "--kind", "bitflip", "--count", "1")
	start(t, "send", proxy, "--name", "b").exits(1)
	awaitMetrics(t, server+"/metrics", `wireproof_mismatches_total{direction="in",kind="bitflip",peer="b"} 1`,
		`wireproof_runs_total{verdict="corrupt"} 1`)
}

func TestMetricsNameThePeerOfADamagedControlMessage(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--metrics", "127.0.0.1:0")
	server := regexp.MustCompile(`http://[^/]+`).FindString(await[*event.Notice](receiver).Message)
	_, proxy := listen(t, "inject", address, "--kind", "bitflip", "--connections", "0", "--offset", "600",
		"--direction", "forward")
	start(t, "send", proxy, "--name", "b", "-n", "1M").exits(1)
	awaitMetrics(t, server+"/metrics", `wireproof_mismatches_total{direction="in",kind="bitflip",peer="b"} 1`)
}
