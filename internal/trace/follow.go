package trace

import (
	"context"
	"time"
)

// Follow traces a few flows. When ctx ends, it returns the hops so far.
func Follow(ctx context.Context, probe Prober, ports []int) ([]Route, error) {
	table, subjects := NewTable(probe), make([]Subject, len(ports))
	for i, port := range ports {
		subjects[i].Port = port
	}
	for more := true; more && ctx.Err() == nil; {
		var err error
		more, err = table.Sweep(ctx, subjects)
		if err != nil && ctx.Err() == nil {
			return nil, err
		} else if more {
			Pause(ctx, Refill)
		}
	}
	routes := make([]Route, len(ports))
	for i, port := range ports {
		routes[i] = table.Route(port)
	}
	return routes, nil
}

// Pause waits for so long, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
