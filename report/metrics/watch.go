package metrics

import (
	"cmp"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

var (
	suspect = prometheus.NewDesc("wireproof_suspect",
		"1 for each fault that stands.", []string{"kind", "name"}, nil)
	suspectSince = prometheus.NewDesc("wireproof_suspect_since_timestamp_seconds",
		"When the fault was first seen, under any suspect, in Unix time.", []string{"kind", "name"}, nil)
	lastVerified = prometheus.NewDesc("wireproof_last_verified_timestamp_seconds",
		"When data to or from the node was last checked, in Unix time; 0 if never.", []string{"node"}, nil)
	nextRound = prometheus.NewDesc("wireproof_next_round_timestamp_seconds",
		"When the next round is due, in Unix time.", nil, nil)
)

// Watch is the metrics of a watch. Each scrape asks for its status, so no series outlives what it stands for.
type Watch struct {
	status func() (*event.Watch, *event.Roster)
	began  time.Time
}

// ServeWatch answers scrapes in the background, until stop is called.
func ServeWatch(listener net.Listener, status func() (*event.Watch, *event.Roster)) (stop func()) {
	registry := newRegistry()
	registry.MustRegister(NewWatch(status))
	return serve(listener, handlerOf(registry))
}

// NewWatch returns a prometheus.Collector.
func NewWatch(status func() (*event.Watch, *event.Roster)) Watch { return Watch{status, time.Now()} }

// Describe implements prometheus.Collector.
func (Watch) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{suspect, suspectSince, lastVerified, nextRound} {
		to <- desc
	}
}

// Collect implements prometheus.Collector.
func (w Watch) Collect(to chan<- prometheus.Metric) {
	watch, roster := w.status()
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	// A series that came twice would fail the whole scrape.
	seen := map[[2]string]bool{}
	for _, s := range watch.Standing {
		if labels := [2]string{string(s.Suspect.Kind), labelOf(phrase.SuspectID(s.Suspect))}; !seen[labels] {
			seen[labels] = true
			gauge(suspect, 1, labels[:]...)
			gauge(suspectSince, s.Since.Unix(), labels[:]...)
		}
	}
	for node, verified := range verifiedByLabel(roster.Nodes) {
		gauge(lastVerified, verified, node)
	}
	gauge(nextRound, max(w.began.Unix(), roster.NextRound.Unix()))
}

// verifiedByLabel calls a listed node by its name, or by its entry in the list if it has none of its own.
func verifiedByLabel(nodes []event.WatchedNode) map[string]int64 {
	sharing, verified := map[string]int{}, map[string]int64{}
	for _, n := range nodes {
		if n.Host != "" {
			sharing[n.Name]++
		}
	}
	for _, n := range nodes {
		name := cmp.Or(n.Name, n.Host)
		if sharing[n.Name] > 1 {
			name = n.Host
		}
		if n.Host != "" {
			verified[labelOf(name)] = max(0, n.Verified.Unix())
		}
	}
	return verified
}
