package udp

import (
	"math"
	"time"
)

const (
	// Rates are in datagrams a second. The least keeps the reports coming.
	firstRate, leastRate = 200, 20
	// With a long round trip, each step overshoots for longer, and so is smaller.
	far = 5 * time.Millisecond
	// A step lasts at least stepTime and a round trip, and covers at least stepFrames.
	stepTime   = 20 * time.Millisecond
	stepFrames = 16
	// The rate rises only while less than lossBudget of the run is lost to congestion.
	lossBudget = 0.004
	// queueTime is the delay beyond the round trip that shows a queue.
	queueTime = 15 * time.Millisecond
	// holdSteps is how long the rate stays after a cut.
	holdSteps = 5
)

// search finds a rate, in datagrams a second, at which under 1% are lost. It
// grows fast until a queue grows, then rises gently, and falls below what
// was delivered on any loss that the path does not have at every rate.
type search struct {
	rate     float64
	starting bool
	gain     float64
	// from is the report that began this step, and sent counts the frames sent by then.
	// Frames numbered below fresh went out at an earlier rate.
	from        progress
	sent, fresh int64
	// cuts and rises count the rate's changes in a row. hold counts the steps left until it may rise again.
	cuts, rises, hold int
	// best is the highest delivery rate of late.
	best float64
	// calm sums the steps whose rate was well below what the path delivered, and congested those that led to a cut.
	calm, congested losses
}

type losses struct{ lost, frames float64 }

func (l *losses) add(step losses) { l.lost, l.frames = l.lost+step.lost, l.frames+step.frames }

func newSearch() *search { return &search{rate: firstRate, starting: true} }

// observe takes the latest report and the number of frames sent, and says whether a step ended.
func (s *search) observe(theirs progress, sent int64, rtt time.Duration) bool {
	took, frames, arrived := theirs.at.Sub(s.from.at), theirs.due-s.from.due, theirs.arrived-s.from.arrived
	step := losses{float64(frames - arrived), float64(frames)}
	// At the start, each millisecond above the limit is costly.
	overshot := s.starting && step.lost >= 3 && took > 0
	if s.from.at.IsZero() || s.from.due < s.fresh && !overshot {
		s.congested.add(step)
		s.from, s.sent = theirs, sent
		return false
	}
	if (took < max(stepTime, rtt) || frames < stepFrames) && !overshot {
		return false
	}
	fallingBehind := s.starting && sent-s.sent > frames+frames/8+2
	s.from, s.sent = theirs, sent
	was := s.rate
	s.gain = 1.7
	if rtt > far {
		s.gain = 1.4
	}
	delivered := float64(arrived) / max(took, stepTime).Seconds()
	queued := float64(sent-theirs.due-stepFrames/4) > min(s.rate, 2*max(s.best, delivered))*(rtt+queueTime).Seconds()
	s.step(step, delivered, float64(sent), queued || fallingBehind)
	if s.rate < was || s.starting {
		s.fresh = sent
	}
	return true
}

func (s *search) step(step losses, delivered, sent float64, queued bool) {
	if s.cuts >= 2 && step.lost < step.frames/3 {
		s.calm.add(step)
	}
	background := max(0, s.calm.lost) / (s.calm.frames + stepFrames)
	delivered /= 1 - background
	s.best = max(delivered, 0.97*s.best)
	switch {
	case step.lost > byChance(background, step.frames)+step.frames*lossBudget/2:
		s.congested.add(step)
		if s.starting {
			delivered = s.best // this step may have been too short to measure
		}
		s.rate, s.starting = max(leastRate, 0.85*min(s.rate, delivered)), false
		s.cuts, s.rises, s.hold = s.cuts+1, 0, holdSteps
	case queued:
		s.rate, s.starting, s.rises = max(leastRate, min(s.rate, 0.97*s.best)), false, 0
	case s.hold > 0:
		s.hold--
	case s.rate > 4*s.best:
		// This host cannot send so fast.
	case s.starting:
		s.rate *= s.gain
	case s.congested.lost-byChance(background, s.congested.frames) < lossBudget*sent:
		s.rate, s.cuts, s.rises = s.rate*s.rise(), 0, s.rises+1
	}
}

// window is the most frames to have in flight, so that a queue does not grow for a whole step.
func (s *search) window(rtt time.Duration) int64 {
	return stepFrames + int64(max(firstRate, s.best)*(2*rtt+queueTime).Seconds())
}

// rise is gentle near the rate of the last cut, and steeper once several rises have met no loss.
func (s *search) rise() float64 {
	const gentle, gentleSteps = 1.04, 6
	return min(s.gain, math.Pow(gentle, float64(max(1, s.rises-gentleSteps))))
}

// byChance is how many of these frames random loss at this share could plausibly explain.
func byChance(share, frames float64) float64 { return share*frames + 3*math.Sqrt(share*frames) }
