package udp

import (
	"math/rand/v2"
	"testing"
	"time"
)

// bottleneck is a link, in datagrams and milliseconds.
type bottleneck struct {
	perSecond    float64
	queue, delay int
	randomLoss   float64
}

// simulate searches for some seconds, and returns the shares lost and of the link used.
func (l bottleneck) simulate(seconds int) (lost, used float64) {
	s, random, rtt := newSearch(), rand.New(rand.NewPCG(1, 2)), time.Duration(l.delay)*time.Millisecond
	var sent, due, arrived int64
	var queue []int64
	var history []progress
	var theirs progress
	var credit, service float64
	for now := range 1000 * seconds {
		for credit += s.rate / 1000; credit >= 1; credit-- {
			if sent-theirs.due >= s.window(rtt) && len(queue) > 0 {
				continue
			}
			sent++
			if random.Float64() >= l.randomLoss && len(queue) < l.queue {
				queue = append(queue, sent)
			}
		}
		for service = min(service, 1) + l.perSecond/1000; service >= 1 && len(queue) > 0; service-- {
			due, arrived, queue = queue[0], arrived+1, queue[1:]
		}
		history = append(history, progress{due: due, arrived: arrived, at: time.Unix(1, int64(now)*1e6)})
		if now >= l.delay && now%5 == 0 && history[now-l.delay].due > s.from.due {
			theirs = history[now-l.delay]
			s.observe(theirs, sent, rtt)
		}
	}
	return 1 - float64(arrived)/float64(due), float64(arrived) / l.perSecond / float64(seconds)
}

func TestTheSearchLosesUnderOnePercentAndUsesTheLink(t *testing.T) {
	for _, l := range []bottleneck{
		{perSecond: 170, queue: 20}, {perSecond: 850, queue: 10}, {perSecond: 1700, queue: 100},
		{perSecond: 8500, queue: 20}, {perSecond: 8500, queue: 400}, {perSecond: 8500, queue: 200, delay: 40},
		{perSecond: 85000, queue: 500}, {perSecond: 85000, queue: 2000, delay: 10},
	} {
		lost, used := l.simulate(10)
		if lost >= 0.01 || used < 0.6 {
			t.Errorf("%+v: lost %.4f, used %.2f", l, lost, used)
		}
	}
}

func TestLossAtEveryRateDoesNotStarveTheSearch(t *testing.T) {
	for _, loss := range []float64{0.001, 0.005, 0.02, 0.1} {
		l := bottleneck{perSecond: 8500, queue: 200, randomLoss: loss}
		lost, used := l.simulate(10)
		if lost >= 1.5*loss+0.01 || used < 0.2 {
			t.Errorf("%+v: lost %.4f, used %.2f", l, lost, used)
		}
	}
}
