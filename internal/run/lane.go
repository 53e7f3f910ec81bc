package run

import (
	"errors"
	"math"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// lane is one of the -P connections of a direction. Under churn and all, it is
// a row of streams, one after another.
type lane struct {
	test      settings.Test
	direction event.Direction
	stream    *stream
	// left is the payload that the lane has yet to carry, and share all of it.
	left, share int64

	// A phase is one shape's turn under all.
	phase     int
	phaseLeft int64
	phaseEnd  time.Time
}

// lanes shares -n evenly, so that even a small run tests every connection.
func (l *leg) lanes() []*lane {
	var lanes []*lane
	count := int64(l.Test.Lanes())
	for d, direction := range l.Test.Directions() {
		for i := range l.Test.Parallel {
			share := int64(math.MaxInt64)
			if total := int64(l.Test.Bytes); total > 0 {
				if share = total / count; int64(i*len(l.Test.Directions())+d) < total%count {
					share++
				}
			}
			lanes = append(lanes, &lane{test: l.Test, direction: direction, left: share, share: share, phase: -1})
		}
	}
	return lanes
}

// plan describes the lane's next stream.
func (l *lane) plan(connection uint32) plan {
	p := plan{ID: streamID{Connection: connection}, Direction: l.direction, Shape: l.test.Shape, Bytes: l.left}
	if p.Shape == settings.AllShapes {
		if l.phaseLeft <= 0 || l.stream.Shape != settings.Churn || time.Now().After(l.phaseEnd) {
			l.nextPhase()
		}
		shapes := settings.Shapes()
		p.Shape, p.Bytes, p.Duration = shapes[l.phase%len(shapes)], min(l.left, l.phaseLeft), l.phaseLength()
	}
	if p.Shape == settings.Churn {
		p.Bytes = min(p.Bytes, int64(1+connection%4)*int64(max(l.test.Batch(), l.test.FrameLength())))
	}
	return p
}

func (l *lane) nextPhase() {
	l.phase++
	l.phaseLeft, l.phaseEnd = l.share/int64(len(settings.Shapes()))+1, time.Now().Add(l.phaseLength())
}

// phaseLength fits every shape into even a short run twice, as draining takes
// time too.
func (l *lane) phaseLength() time.Duration {
	if limit := l.test.Limit(); limit > 0 {
		return min(2*time.Second, limit/time.Duration(2*len(settings.Shapes())))
	}
	return 2 * time.Second
}

func (l *leg) runLane(lane *lane) {
	for lane.stream != nil {
		l.carry(lane.stream)
		lane.left -= lane.stream.carried
		lane.phaseLeft -= lane.stream.carried
		reopens := l.Test.Shape == settings.Churn || l.Test.Shape == settings.AllShapes
		if !reopens || lane.left <= 0 || l.redials.Wait(l.stopping) != nil {
			return
		}
		var err error
		if lane.stream, err = l.rejoin(lane.plan(l.connections.Add(1))); err != nil {
			l.lose(phrase.Cause(err))
		}
	}
}

// redialsPerSecond keeps a long run from using up the source ports: Linux has
// about 28,000, and holds each for 60 s after it closes.
const redialsPerSecond = 300

func newRedials() *rate.Limiter { return rate.NewLimiter(redialsPerSecond, 32) }

// rejoin opens a stream while the run is under way, from the next source port.
func (l *leg) rejoin(p plan) (*stream, error) {
	patience := max(l.Test.StallTimeout, l.Test.ConnectTimeout).Std()
	first := l.Test.ClientPort
	if first == 0 || p.ID.Attempt > 0 {
		return l.join(p, 0, patience)
	}
	for tries := 0; ; tries++ {
		port := first + (l.Test.Lanes()+int(l.portsTaken.Add(1))-1)%(math.MaxUint16+1-first)
		if s, err := l.join(p, port, patience); !errors.Is(err, session.ErrPortTaken) || tries == 1000 {
			return s, err
		}
	}
}

// carryRetry is the dialling side's resend.
func (l *leg) carryRetry(p plan) error {
	if err := l.redials.Wait(l.alive); err != nil {
		return err
	}
	s, err := l.rejoin(p)
	if err == nil {
		l.carry(s)
	}
	return err
}
