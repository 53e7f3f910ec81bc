package blame

import (
	"math"
	"slices"
)

// The timings say when a fault is active. Under each, flows are compared only by the bytes that they carried then.
const (
	always = iota
	// underLoad is whenever there was about as much traffic as at the mismatches.
	underLoad
	// once is from the first mismatch to the last.
	once
	// inBursts is only around the mismatches.
	inBursts
	timings
)

// maxEpochs bounds the parts that time is cut into.
const maxEpochs = 128

// epochs cuts time where flows begin and end. It holds the edges, in order.
type epochs []int64

func epochsOf(spans []span) epochs {
	var edges, lengths []int64
	for i := 0; i < len(spans); i += 1 + len(spans)/(16*maxEpochs) {
		edges, lengths = append(edges, spans[i].from, spans[i].to), append(lengths, spans[i].to-spans[i].from)
	}
	slices.Sort(edges)
	slices.Sort(lengths)
	first, last := edges[0], edges[len(edges)-1]
	for _, s := range spans {
		first, last = min(first, s.from), max(last, s.to)
	}
	// Flows that begin at about the same time share an edge.
	kept, shortest := epochs{first}, lengths[len(lengths)/4]/4
	for i := 0; i < len(edges); i += 1 + len(edges)/maxEpochs {
		if edge := edges[i]; edge-kept[len(kept)-1] > shortest && last-edge > shortest {
			kept = append(kept, edge)
		}
	}
	return append(kept, last)
}

// overlaps yields each epoch that a span touches, with the part of the span that lies in it.
func (e epochs) overlaps(s span) func(func(int, float64) bool) {
	return func(yield func(int, float64) bool) {
		next, _ := slices.BinarySearch(e, s.from+1)
		for ; next < len(e) && e[next-1] < s.to; next++ {
			if !yield(next-1, float64(min(e[next], s.to)-max(e[next-1], s.from))/float64(s.to-s.from)) {
				return
			}
		}
	}
}

// expose sets each flow's exposure, and returns the log of each timing's prior.
func (e *Evidence) expose() (prior [timings]float64) {
	for i := range e.flows {
		f := &e.flows[i]
		for t := range timings {
			f.exposed[t] = float32(f.bytes / f.count)
		}
	}
	if len(e.hits) == 0 {
		return [timings]float64{0, never, never, never}
	}
	cut := epochsOf(e.spans)
	active, bursts := e.activity(cut)
	for _, s := range e.spans {
		f := &e.flows[s.flow]
		for epoch, part := range cut.overlaps(s) {
			for t := range timings {
				if !active[epoch][t] {
					f.exposed[t] -= float32(part * s.bytes / f.count)
				}
			}
		}
	}
	// A timing that is read off the mismatches pays for each edge that it was free to choose.
	n := int64(len(active))
	return [timings]float64{
		always: math.Log(0.4), underLoad: math.Log(0.2), once: math.Log(0.2) - math.Log(float64(n)),
		inBursts: math.Log(0.2) - LogChoose(n, min(2*bursts, n/2)),
	}
}

// activity says in which epochs each timing has a fault active, and counts the bursts.
func (e *Evidence) activity(cut epochs) (active [][timings]bool, bursts int64) {
	active, load := make([][timings]bool, len(cut)-1), make([]float64, len(cut)-1)
	for _, s := range e.spans {
		for epoch, part := range cut.overlaps(s) {
			load[epoch] += part * s.bytes / float64(cut[epoch+1]-cut[epoch])
		}
	}
	first, last, enough := len(active), 0, math.Inf(1)
	for _, hit := range e.hits {
		var peak float64
		// Its fringes may reach into an epoch that is other flows'.
		fringe := (hit.to - hit.from) / 4
		for epoch := range cut.overlaps(span{from: hit.from + fringe, to: hit.to - fringe}) {
			active[epoch][inBursts] = true
			first, last, peak = min(first, epoch), max(last, epoch), max(peak, load[epoch])
		}
		enough = min(enough, 0.75*peak)
	}
	for epoch := range active {
		is := &active[epoch]
		is[always], is[underLoad], is[once] = true, load[epoch] >= enough, first <= epoch && epoch <= last
		if is[inBursts] && (epoch == 0 || !active[epoch-1][inBursts]) {
			bursts++
		}
	}
	return active, bursts
}
