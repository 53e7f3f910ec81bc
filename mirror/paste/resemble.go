package paste

import "wireproof/mirror/align"

const (
	// Two runs of bytes are versions of each other from a resemblance of resembles up.
	resembles = 0.5
	// clearLead is how much more one reading must resemble the other half than another does.
	clearLead = 0.25
	// resemblanceSample is how many bytes at either end count.
	resemblanceSample = 16 << 10
)

func likeness(halves [2]half) float64 { return resemblance(halves[0].data(), halves[1].data()) }

// resemblance is the share of the shorter that is equal in both, counted from their starts, their ends or both.
func resemblance(a, b []byte) float64 {
	n := min(len(a), len(b), resemblanceSample)
	if n == 0 {
		return 0
	}
	endA, endB := a[len(a)-n:], b[len(b)-n:]
	ends := float64(min(n, align.CommonPrefix(a[:n], b[:n])+align.CommonSuffix(endA, endB))) / float64(n)
	return max(ends, equalShare(a, b), equalShare(endA, endB))
}

// equalShare is the share of the first bytes that are equal in place.
func equalShare(a, b []byte) float64 {
	n, equal := min(len(a), len(b), resemblanceSample), 0
	for i := range n {
		if a[i] == b[i] {
			equal++
		}
	}
	return float64(equal) / float64(max(n, 1))
}
