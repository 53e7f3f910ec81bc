package pcap

import (
	"bytes"
	"iter"

	"wireproof/mirror/align"
)

// likeness is how samples of two flows compare. Runs of one byte are alike by
// chance, so they count for nothing.
type likeness struct {
	// moved says that the samples are alike only past bytes that were lost or gained.
	overlaps, moved bool
	// samples counts the pieces compared, and equal those with no difference.
	samples, equal int
	// bytes counts the bytes that are not zero in both, and same those that agree.
	bytes, same int
}

func (l likeness) identical() bool   { return l.samples > 0 && l.equal == l.samples && !l.moved }
func (l likeness) mostlyEqual() bool { return l.samples > 0 && 2*l.equal >= l.samples }
func (l likeness) share() float64    { return float64(l.same+1) / float64(l.bytes+1) }

// similar allows for damage in every packet.
func (l likeness) similar() bool { return l.mostlyEqual() || l.share() >= 0.75 }

func (l *likeness) add(a, b []byte) {
	l.overlaps = true
	equal := bytes.Equal(a, b)
	if equal && uniform(a) {
		return
	}
	l.samples++
	if equal {
		l.equal, l.bytes, l.same = l.equal+1, l.bytes+len(a), l.same+len(a)
		return
	}
	for i := range a {
		if a[i]|b[i] != 0 {
			l.bytes++
			if a[i] == b[i] {
				l.same++
			}
		}
	}
}

func uniform(data []byte) bool { return len(data) > 1 && bytes.Equal(data[1:], data[:len(data)-1]) }

const (
	sampledSegments = 32
	sampleSize      = 512
)

// spread yields up to n evenly spaced segments, the first and last among them.
func spread[S segment | datagram](segments []S, n int) iter.Seq[S] {
	return func(yield func(S) bool) {
		n = min(n, len(segments))
		for i := range n {
			if !yield(segments[i*(len(segments)-1)/max(n-1, 1)]) {
				return
			}
		}
	}
}

func sampleStreams(captures [2]*capture, p *pair) (l likeness) {
	// The flow with fewer segments gives the samples, as the other is likelier to cover them.
	side, shift := 0, p.shift
	if len(p.flows[1].segments) < len(p.flows[0].segments) {
		side, shift = 1, -shift
	}
	own, other := p.flows[side], p.flows[1-side]
	from, to := other.segments[0].key, other.segments[len(other.segments)-1].end()
	shared := own.overlapping(from-shift, max(from, to)-shift)
	// Of a few segments, more is looked at.
	reach := int64(sampleSize * max(sampledSegments/max(len(shared), 1), 1))
	both := streams{up: captures[1-side], down: captures[side], sent: other, received: own, shift: -shift}
	both.aligned = own.hasSYN && other.hasSYN
	for s := range spread(shared, sampledSegments) {
		from := max(s.key, other.segments[0].key+both.shift)
		for at := from; at < min(s.end(), from+reach); at += sampleSize {
			both.sample(&l, s, at, min(s.end(), at+sampleSize))
		}
	}
	return l
}

// sample compares a range of a segment, as far as upstream holds it. It follows the stream past lost or gained bytes.
func (c *streams) sample(l *likeness, s segment, from, to int64) {
	sent, known := c.up.stretch(c.sent, from-c.shift, to-c.shift)
	if known == 0 {
		return
	}
	received := bytes.Clone(c.down.bytes(s, from, from+known))
	if bytes.Equal(sent[:known], received) {
		c.aligned = true
	} else if c.aligned {
		if grown := c.growth(from, to); grown != 0 {
			c.shift, l.moved = c.shift+grown, true
			moved, _ := c.up.stretch(c.sent, from-c.shift, to-c.shift)
			same := align.CommonPrefix(sent[:known], received)
			copy(sent[same:], moved[same:])
		}
	}
	l.add(sent[:known], received)
}
