//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"testing"
)

const get = "curl -fsS --max-time 30"

// prometheus is a real one, which scrapes port 9100 of its host.
type prometheus struct{ *Host }

// startPrometheus tests a file of rules with promtool, and then loads it.
func startPrometheus(l *Lab, h *Host, name string) prometheus {
	rules := Repository + "/deploy/prometheus/" + name
	h.Sh("promtool check rules", rules+".yml &&", "promtool test rules", rules+"_test.yml")
	h.Serve(9090, "prometheus --storage.tsdb.path=tsdb --web.listen-address=127.0.0.1:9090 --config.file",
		l.File("prometheus.yml", fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
			scrape_configs: [{job_name: wireproof, static_configs: [{targets: ["127.0.0.1:9100"]}]}]}`, rules+".yml")))
	l.Await("Prometheus", func() bool { return h.Start(get, "http://127.0.0.1:9090/-/ready").Code() == 0 })
	return prometheus{h}
}

// has ends the case if the query fails, and so never takes that for one without series.
func (h prometheus) has(query string) bool {
	var answer struct {
		Status string
		Data   struct{ Result []json.RawMessage }
	}
	p := h.Start(get, "http://127.0.0.1:9090/api/v1/query --data-urlencode", Quote("query="+query)).Exits(0)
	p.Want(json.Unmarshal([]byte(p.Output()), &answer) == nil, answer.Status == "success")
	return len(answer.Data.Result) > 0
}

func (h prometheus) await(query string) { h.lab.Await(query, func() bool { return h.has(query) }) }

// A real Prometheus scrapes a receiver: a clean run raises no alert, and one damaged frame does.
func TestPrometheusAlertsOnDamage(t *testing.T) {
	l := New(t)
	h := l.Host("sender-1")
	receiver := h.Receive("--metrics 127.0.0.1:9100")
	server := startPrometheus(l, h, "alerts")
	await := server.await

	Equal(receiver, h.Sh(get, "http://127.0.0.1:9100/healthz"), "ok")
	h.Wireproof("send 127.0.0.1 -n 8M -P 2").Exits(0)
	await(`wireproof_verified_bytes_total{peer="sender-1", direction="in"} == 8 * 2^20`)
	await(`wireproof_runs_total{verdict="intact"} == 1`)
	receiver.Want(!server.has("ALERTS or wireproof_mismatches_total"))

	h.Inject("127.0.0.1 --listen 127.0.0.1:8000 --kind bitflip --count 1")
	h.Wireproof("send 127.0.0.1:8000 -n 8M -P 2").Exits(1)
	await(`wireproof_mismatches_total{peer="sender-1", direction="in", kind="bitflip"} == 1`)
	await(`ALERTS{alertname="WireproofCorruption", alertstate="firing", peer="sender-1"}`)
	h.Sh(get, "-o metrics http://127.0.0.1:9100/metrics; promtool check metrics <metrics")
}
