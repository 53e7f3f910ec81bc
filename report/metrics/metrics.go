// Package metrics turns a receiver's events and a watch's status into Prometheus metrics.
package metrics

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"wireproof/internal/event"
)

// Metrics is an event.Sink. It takes one event at a time, and may be scraped
// meanwhile.
type Metrics struct {
	registry     *prometheus.Registry
	verified     *prometheus.CounterVec
	mismatches   *prometheus.CounterVec
	lastMismatch *prometheus.GaugeVec
	finished     *prometheus.CounterVec
	active       prometheus.Gauge

	// self is the receiver's name.
	self  string
	peers peerLabels
	runs  map[string]*run
}

// New returns the metrics of the receiver with that name, which have counted nothing.
func New(self string) *Metrics {
	registry := newRegistry()
	with := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		verified: with.NewCounterVec(prometheus.CounterOpts{
			Name: "wireproof_verified_bytes_total",
			Help: "Payload bytes that arrived unchanged.",
		}, []string{"peer", "direction"}),
		mismatches: with.NewCounterVec(prometheus.CounterOpts{
			Name: "wireproof_mismatches_total",
			Help: "Damaged frames, by the kind of their first finding.",
		}, []string{"peer", "direction", "kind"}),
		lastMismatch: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "wireproof_last_mismatch_timestamp_seconds",
			Help: "When the latest damaged frame was reported, in Unix time.",
		}, []string{"peer", "direction"}),
		finished: with.NewCounterVec(prometheus.CounterOpts{
			Name: "wireproof_runs_total",
			Help: "Finished runs.",
		}, []string{"verdict"}),
		active: with.NewGauge(prometheus.GaugeOpts{
			Name: "wireproof_active_runs",
			Help: "Runs in progress.",
		}),
		self:  self,
		peers: peerLabels{},
		runs:  map[string]*run{},
	}
	for _, verdict := range []event.Verdict{event.Intact, event.Incomplete, event.Corrupt} {
		m.finished.WithLabelValues(string(verdict))
	}
	return m
}

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Handler serves /metrics and /healthz.
func (m *Metrics) Handler() http.Handler { return handlerOf(m.registry) }

func handlerOf(registry *prometheus.Registry) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}

// Emit implements event.Sink.
func (m *Metrics) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Start:
		m.runs[e.Run] = runOf(e)
	case *event.Interval:
		for _, pair := range e.Pairs {
			m.verify(m.run(e.Run), pair, pair.BytesVerified)
		}
	case *event.Mismatch:
		r := cmp.Or(m.runs[e.Run], runOfMismatch(e, m.self))
		peer, direction := m.peers.label(r.peer.Name), r.direction(e.Direction)
		m.mismatches.WithLabelValues(peer, direction, kindLabel(e)).Add(float64(e.Count()))
		// The alert compares this with Prometheus's clock, so it is never the peer's.
		m.lastMismatch.WithLabelValues(peer, direction).SetToCurrentTime()
	case *event.Summary:
		// A run with -i 0 has no intervals.
		r := m.run(e.Run)
		for _, pair := range e.Pairs {
			m.verify(r, pair, pair.BytesVerified-r.counted[r.directionOf(pair)])
		}
		delete(m.runs, e.Run)
		m.finished.WithLabelValues(verdictLabel(e.Verdict)).Inc()
	}
	m.active.Set(float64(len(m.runs)))
}

func (m *Metrics) run(id string) *run {
	if r := m.runs[id]; r != nil {
		return r
	}
	return runOf(&event.Start{})
}

func (m *Metrics) verify(r *run, pair event.Pair, bytes int64) {
	direction := r.directionOf(pair)
	r.counted[direction] += max(0, bytes)
	m.verified.WithLabelValues(m.peers.label(r.peer.Name), direction).Add(float64(max(0, bytes)))
}

// Serve answers scrapes in the background, until stop is called.
func (m *Metrics) Serve(listener net.Listener) (stop func()) { return serve(listener, m.Handler()) }

func serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}
