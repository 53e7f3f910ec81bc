package blame

import (
	"math"
	"math/bits"
)

// This file weighs one cause. Under it a share of its flows is bad, and a bad flow is damaged at some rate for
// each byte while the fault is active. Share, rate and timing are averaged out over a grid.

const (
	rates = 16
	// leastBytes is what a damaged flow is taken to have carried, though it may have verified nothing.
	leastBytes = 1024
	// never is the log of a probability of nothing.
	never = -1e300
)

// shares has the parts of a cause's flows that may be bad, as when one member of a link bundle is. The first is
// as likely as all the rest.
var shares = [...]float64{1, 0.75, 0.5, 0.35, 0.25, 0.17, 0.11, 0.06, 0.03, 0.01}

// grid has what all causes are averaged over.
type grid struct {
	rate   [rates]float64
	timing [timings]float64
}

// newGrid spreads the rates from one that would hardly damage any flow to one that damages every bad flow.
func newGrid(timing [timings]float64, allBytes, damagedFlowBytes float64) *grid {
	g := &grid{timing: timing}
	high := 64 / damagedFlowBytes
	low := 0.25 / max(allBytes, damagedFlowBytes)
	for r := range rates {
		g.rate[r] = low * math.Pow(high/low, float64(r)/(rates-1))
	}
	return g
}

// chance is that of damage on a bad flow. Bad flows differ in their rates, so it nears 1 only slowly.
func chance(rate, bytes float64) float64 { return rate * bytes / (1 + rate*bytes) }

// damage sums up damaged flows: their number, and the log of their chances if all are bad.
type damage struct {
	flows  float64
	chance [timings][rates]float64
}

func (g *grid) damageOf(f *flow) *damage {
	d := &damage{flows: f.count}
	for t := range timings {
		for r, rate := range g.rate {
			d.chance[t][r] = f.count * math.Log(chance(rate, max(leastBytes, float64(f.exposed[t]))))
		}
	}
	return d
}

func (d *damage) add(other *damage, times float64) {
	d.flows += times * other.flows
	for t := range timings {
		for r := range rates {
			d.chance[t][r] += times * other.chance[t][r]
		}
	}
}

// exposure sums up clean flows, by the power of two of their bytes. Each counts by its chance of being in
// the cause, and in squares by the square of that.
type exposure [timings][65]struct{ flows, squares, bytes float64 }

func (e *exposure) add(f *flow, in, times float64) {
	for t, bytes := range f.exposed {
		if bytes >= 1 {
			class, flows := &e[t][bits.Len64(uint64(bytes))], in*times*f.count
			class.squares += in * flows
			class.flows, class.bytes = class.flows+flows, class.bytes+flows*float64(bytes)
		}
	}
}

// risk has the sum of clean flows' chances of damage if all are bad, and the sum of their squares.
type risk [timings][rates]struct{ sum, squares float64 }

func (g *grid) riskOf(e *exposure) (k risk) {
	for t := range e {
		for _, class := range e[t] {
			for r := 0; r < rates && class.flows > 0; r++ {
				p := chance(g.rate[r], class.bytes/class.flows)
				k[t][r].sum += class.flows * p
				k[t][r].squares += class.squares * p * p
			}
		}
	}
	return k
}

func (k risk) plus(other *risk, times float64) *risk {
	for t := range k {
		for r := range rates {
			k[t][r].sum += times * other[t][r].sum
			k[t][r].squares += times * other[t][r].squares
		}
	}
	return &k
}

// spared has the log of the prior of each point of the grid, times the chance that the clean flows stay clean there.
type spared [timings][rates][len(shares)]float64

func (g *grid) spare(k *risk) *spared {
	var out spared
	for s, share := range shares {
		prior := math.Log(0.5 / rates)
		if s > 0 {
			prior -= math.Log(float64(len(shares) - 1))
		}
		for t := range timings {
			for r, at := range k[t] {
				out[t][r][s] = prior + g.timing[t]
				if at.squares > 0 { // as so many flows of one typical chance
					typical := min(at.squares/at.sum, 1-1e-9)
					out[t][r][s] += at.sum / typical * math.Log1p(-share*typical)
				}
			}
		}
	}
	return &out
}

// likelihood is the log of the chance that a cause does just this damage.
func (p *spared) likelihood(d *damage) float64 {
	var terms [timings * rates * len(shares)]float64
	at := 0
	for s, share := range shares {
		bad := d.flows * math.Log(share)
		for t := range timings {
			for r := range rates {
				terms[at] = p[t][r][s] + bad + d.chance[t][r]
				at++
			}
		}
	}
	return logSum(terms[:]...)
}

// logSum adds numbers that are given as logs.
func logSum(logs ...float64) float64 {
	top, sum := never, 0.0
	for _, l := range logs {
		if l > top {
			top = l
		}
	}
	for _, l := range logs {
		if l > top-12 {
			sum += math.Exp(l - top)
		}
	}
	return top + math.Log(max(1, sum))
}
