package discard

import (
	"math"
	"time"

	"wireproof/internal/blame"
)

// maxChance is how unlikely it must be that drops of some unknown cause only happened to come with checksum errors.
const maxChance = 1e-4

// window is what the counters gained between two readings.
type window struct {
	length time.Duration
	// drops counts the segments with data that the run's sockets threw away, and sockets those that had any.
	drops   int64
	sockets int
	// newSocket says that one of those has had no damage before.
	newSocket bool
	// The host had between leastErrors and mostErrors checksum errors meanwhile. newErrors
	// are those that no earlier window had.
	leastErrors, mostErrors, newErrors int64
	// otherCauses says that the host counted another reason for a drop, such as a duplicate, on any socket.
	otherCauses bool
}

// evidenceOfDrops weighs whether the host's checksum errors are those of the run's own sockets.
//
// A socket counts its drops, but not why; the host counts why, but not for whom. So a
// window shows damage if the sockets dropped data, the host had at least as many checksum
// errors, and it counted no other cause at all. A cause that Linux does not count could
// still pass for damage on a host where another program has errors, which is the chance that is weighed.
type evidenceOfDrops struct {
	elapsed time.Duration
	// errors are all the host's, maybeOurs those that came with a drop of ours, and counted those that explain one.
	errors, maybeOurs, counted int64
	// explained counts the windows that show damage, and unexplained those whose drops had no counted cause.
	explained, unexplained int
	// logChance is that of the explained windows' all being a coincidence.
	logChance float64
	// ruledOut says that chance has been, and stays so.
	ruledOut bool
}

// add says whether checksum errors explain the window's drops.
func (e *evidenceOfDrops) add(w window) bool {
	e.elapsed, e.errors, e.maybeOurs = e.elapsed+w.length, e.errors+w.newErrors, e.maybeOurs+min(w.drops, w.mostErrors)
	exact := w.leastErrors <= w.drops && w.drops <= w.mostErrors
	switch {
	case w.drops == 0:
		return false
	case w.otherCauses:
		// Such a window is no evidence, but once the cause is known it helps to count. It names no
		// further flow, whose drop may be the duplicate.
		return exact && e.ruledOut && !w.newSocket && e.count(w.drops)
	case w.drops > w.mostErrors:
		e.unexplained++
		return false
	}
	chance := min(0.5, float64(e.errors)*w.length.Seconds()/e.elapsed.Seconds())
	if exact {
		// Coincidence would have to give the very count, and each further socket a cause of its own.
		chance = min(chance, math.Pow(0.5, float64(w.sockets-1))/float64(w.drops+1))
	}
	e.explained, e.logChance = e.explained+1, e.logChance+math.Log(chance)
	// Any of the windows with drops could have been the ones that met an error.
	logWays := blame.LogChoose(int64(e.explained+e.unexplained), int64(e.explained))
	e.ruledOut = e.ruledOut || e.logChance+logWays <= math.Log(maxChance)
	return e.count(w.drops)
}

// count keeps the drops that are put down to checksum errors within those, since windows overlap.
func (e *evidenceOfDrops) count(drops int64) bool {
	fits := e.counted+drops <= e.errors
	if fits {
		e.counted += drops
	}
	return fits
}
