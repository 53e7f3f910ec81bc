package triage

import "math"

// exposure is how much chance a fault had to show. A fault may come with the
// bytes, with time, or with the opening and closing of connections.
type exposure struct{ bytes, seconds, connections float64 }

func (e exposure) plus(o exposure) exposure {
	return exposure{e.bytes + o.bytes, e.seconds + o.seconds, e.connections + o.connections}
}

func (e exposure) minus(o exposure) exposure { return e.plus(o.times(-1)).atLeast(exposure{}) }

func (e exposure) times(n float64) exposure {
	return exposure{e.bytes * n, e.seconds * n, e.connections * n}
}

func (e exposure) atLeast(o exposure) exposure {
	return exposure{max(e.bytes, o.bytes), max(e.seconds, o.seconds), max(e.connections, o.connections)}
}

// shareOf is the fraction of need that e covers, by whichever of the three measures is furthest behind.
func (e exposure) shareOf(need exposure) float64 {
	part := func(have, want float64) float64 {
		if have >= want {
			return 1
		}
		return have / want
	}
	return min(part(e.bytes, need.bytes), part(e.seconds, need.seconds), part(e.connections, need.connections))
}

func (e exposure) covers(need exposure) bool { return e.shareOf(need) == 1 }

// incidence counts damage over an exposure.
type incidence struct {
	hits int
	over exposure
}

func (i *incidence) add(hits int, over exposure) { i.hits, i.over = i.hits+hits, i.over.plus(over) }

func (i incidence) mean() exposure { return i.over.times(1 / float64(max(1, i.hits))) }

// toClear is the exposure in which damage shows with a chance of 99.9%, even at
// the lowest rate that the count allows. A triage tries about ten overlays, and
// none of them should clear by luck.
func (i incidence) toClear() exposure { return i.over.times(math.Log(1000) / leastMean(i.hits)) }

// leastMean is the lower 99% confidence bound on the mean of a Poisson count.
// Wilson and Hilferty's approximation errs on the low side.
func leastMean(count int) float64 {
	const z99 = 2.3264
	k := float64(max(1, count))
	return k * math.Pow(1-1/(9*k)-z99/(3*math.Sqrt(k)), 3)
}

// inFlight is more than the buffers along one connection hold.
const inFlight = 16 << 20

// untilDamage estimates the exposure before the first damage. It leaves out
// what the run verified afterwards, while its buffers drained.
func (r *runResult) untilDamage() exposure {
	if !r.damaged || r.bytes == 0 {
		return r.exposure
	}
	parallel := float64(r.test.Connections())
	before := max(parallel*float64(r.earliest+int64(r.test.FrameLength()/2)), r.bytes-parallel*inFlight)
	until := r.times(min(1, before/r.bytes))
	until.connections = r.connections
	return until
}
