package pcap

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Flows whose headers have nothing in common are found by their content: small
// probes from the flows of one capture are sought in those of the other.

const (
	probesPerFlow = 10
	// A probe is looked up by a few bytes, its anchor, and confirmed by all.
	anchorSize = 16
	// maxProbes bounds the memory, and the others the work that repetitive data can cause.
	maxProbes       = 1 << 18
	probesPerAnchor = 4
	maxHits         = 1 << 12
	maxSuggestions  = 16
	// A flow is searched this far past its first good match, for a better one.
	searchOn   = 1 << 20
	filterBits = 22
)

type probe struct {
	flow *flow
	// segment holds the anchor at an offset.
	segment
	offset, hits int
}

type searcher struct {
	*matcher
	// side is the capture that gives the probes.
	side   int
	probes map[uint64][]*probe
	// snap is the shortest that a snap length left of a datagram, or 0.
	snap int
	// filter has a bit for each anchor, to spare most bytes a look-up.
	filter [1 << filterBits / 64]uint64
}

// search suggests partners for the unmatched flows of one capture.
func (m *matcher) search(side int) {
	s := &searcher{matcher: m, side: side, probes: map[uint64][]*probe{}}
	datagrams := map[int64]*flow{}
	sources, targets := m.unmatched(side), m.unmatched(1-side)
	if len(sources) == 0 || len(targets) == 0 {
		return
	}
	for _, f := range slices.Concat(sources, targets) {
		if !f.isStream() {
			s.snap = shorterSnap(s.snap, f.snap)
		}
	}
	probes := min(max(maxProbes/len(sources), 1), probesPerFlow)
	for _, f := range sources {
		for d := range spread(f.datagrams, probes) {
			datagrams[s.hashOf(side, d)] = f
		}
		for segment := range spread(f.segments, probes) {
			s.addProbe(f, segment)
		}
	}
	for _, f := range targets {
		if !f.isStream() {
			s.searchDatagrams(f, datagrams)
		} else if len(s.probes) > 0 {
			s.searchStream(f)
		}
	}
	m.accept(func(p *pair) bool { return p.identical() && p.sameNumbers() })
}

func anchorOf(data []byte) uint64 {
	le := binary.LittleEndian
	return (le.Uint64(data)*0x9e3779b97f4a7c15 + le.Uint64(data[8:])) * 0xbf58476d1ce4e5b9
}

// addProbe adds a probe at the first anchor in a segment that occurs only once in it.
func (s *searcher) addProbe(f *flow, from segment) {
	data := s.captures[s.side].payload(from)
	data = data[:min(len(data), 4*sampleSize)]
	for offset := 0; offset+anchorSize <= len(data); offset += anchorSize {
		anchor := anchorOf(data[offset:])
		if len(s.probes[anchor]) >= probesPerAnchor || bytes.Count(data, data[offset:offset+anchorSize]) > 1 {
			continue
		}
		s.probes[anchor] = append(s.probes[anchor], &probe{flow: f, segment: from, offset: offset})
		bit := anchor >> (64 - filterBits)
		s.filter[bit/64] |= 1 << (bit % 64)
		if len(s.probes[anchor]) == 1 {
			return // an anchor that others share may not find this flow, so it gets another
		}
	}
}

// found is a probe's flow, and what the searched flow adds to its sequence numbers.
type found struct {
	flow  *flow
	shift int64
}

func (s *searcher) searchStream(f *flow) {
	var tried []found
	before, searched := len(s.candidates), 0
	for _, segment := range f.segments {
		data := s.captures[1-s.side].payload(segment)
		for _, match := range s.find(data, segment.key) {
			if len(tried) < maxSuggestions && !slices.Contains(tried, match) {
				tried = append(tried, match)
				s.suggestFound(f, match)
			}
		}
		if slices.ContainsFunc(s.candidates[before:], (*pair).mostlyEqual) {
			searched += len(data)
		}
		if searched > searchOn || len(tried) == maxSuggestions {
			return
		}
	}
}

// find returns the probes that a payload at a sequence number holds.
func (s *searcher) find(data []byte, seq int64) (matches []found) {
	for at := 0; at+anchorSize <= len(data) && len(matches) < maxSuggestions; at++ {
		anchor := anchorOf(data[at : at+anchorSize])
		bit := anchor >> (64 - filterBits)
		if s.filter[bit/64]&(1<<(bit%64)) == 0 {
			continue
		}
		for _, p := range s.probes[anchor] {
			p.hits++
			if p.hits > maxHits {
				s.filter[bit/64] &^= 1 << (bit % 64)
			}
			if s.confirms(p, data, at) {
				matches = append(matches, found{p.flow, seq + int64(at-p.offset) - p.key})
			}
		}
	}
	return matches
}

// confirms compares what lies around a probe's anchor with what lies around a place in data.
func (s *searcher) confirms(p *probe, data []byte, at int) bool {
	back, on := min(p.offset, at, sampleSize), min(p.length()-p.offset, len(data)-at, sampleSize)
	own, other := s.captures[s.side].read(p.at()+int64(p.offset-back), back+on), data[at-back:at+on]
	differing := 0
	for i := 0; i < len(own) && differing <= maxDiffering; i++ {
		if own[i] != other[i] {
			differing++
		}
	}
	return differing <= maxDiffering
}

// maxDiffering lets a probe through a link that damages a few bytes of every packet.
const maxDiffering = 2

func (s *searcher) suggestFound(f *flow, match found) {
	if s.side == 0 {
		s.suggest([2]*flow{match.flow, f}, match.shift)
	} else {
		s.suggest([2]*flow{f, match.flow}, -match.shift)
	}
}

// hashOf gives a datagram the same hash in both captures, whatever their snap lengths.
func (s *searcher) hashOf(side int, d datagram) int64 {
	return s.captures[side].keyWithin(d, s.snap) >> idBits
}

func (s *searcher) searchDatagrams(f *flow, probes map[int64]*flow) {
	var tried []*flow
	for _, d := range f.datagrams {
		other := probes[s.hashOf(1-s.side, d)]
		if other != nil && len(tried) < maxSuggestions && !slices.Contains(tried, other) {
			tried = append(tried, other)
			s.suggestFound(f, found{flow: other})
		}
	}
}
