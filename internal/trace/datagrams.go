package trace

import (
	"context"
	"slices"
)

// Datagrams turns a prober into one of UDP flows, which routers may send another
// way than TCP. An open UDP port never answers, so one TCP flow shows where routes end.
func Datagrams(probe Prober) Prober {
	var ends *Table
	return func(ctx context.Context, probes []Probe) ([]Answer, error) {
		if ends == nil && len(probes) > 0 {
			ends = NewTable(probe)
			subjects := make([]Subject, len(probes))
			for i := range probes {
				subjects[i].Port = probes[i].Port
			}
			if err := ends.measure(ctx, subjects); err != nil {
				return nil, err
			}
		}
		probes = slices.Clone(probes)
		for i := range probes {
			probes[i].UDP = true
		}
		answers, err := probe(ctx, probes)
		for i := range answers {
			if !answers[i].From.IsValid() && ends.end > 0 && probes[i].TTL >= ends.end {
				answers[i] = Answer{From: ends.destination, Arrived: true}
			}
		}
		return answers, err
	}
}
