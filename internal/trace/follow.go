package trace

import "context"

// Follow traces one flow with one probe for each hop, so a hop that it calls
// silent may only have been busy. When ctx ends, it returns the hops so far.
func Follow(ctx context.Context, probe Prober, port int) (Route, error) {
	var route Route
	for ttl := 1; ttl <= MaxHops && !route.Arrived; ttl++ {
		answers, err := probe(ctx, []Probe{{Port: port, TTL: ttl}})
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return route, err
		}
		hop := Hop{State: Silent}
		if answers[0].From.IsValid() {
			hop = Hop{State: Answered, Address: answers[0].From}
		}
		route.Hops, route.Arrived = append(route.Hops, hop), answers[0].Arrived
	}
	return route, nil
}
