package run

import (
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// setup describes the job for its summary, with the commands that may follow that result.
func (j Job) setup(result *event.Summary) *event.Setup {
	setup := &event.Setup{Parallel: j.Test.Parallel, Churn: j.Test.Shape.Churns()}
	switch {
	case result.Verdict == event.Corrupt:
		unpinned := j.unpinned()
		unpinned.Test.Bidir = false
		setup.Unpinned, setup.Locate = unpinned.Command(), j.LocateCommand(result)
	case result.Verdict == event.Intact && (j.Test.Time > 0 || j.Test.Bytes > 0):
		j.Test.Time, j.Test.Bytes = tenfold(j.Test.Time), tenfold(j.Test.Bytes)
		setup.Longer = j.Command()
	}
	return setup
}

// unpinned is the job without the flags that decide which connections it opens.
func (j Job) unpinned() Job {
	usual := settings.Default()
	j.Test.Parallel, j.Test.ClientPort = usual.Parallel, usual.ClientPort
	if j.Test.Shape.Churns() {
		j.Test.Shape = usual.Shape
	}
	return j
}

// tenfold leaves a limit that is not set, or is too large, as it is.
func tenfold[N ~int64](limit N) N {
	if limit <= 0 || limit > math.MaxInt64/10 {
		return limit
	}
	return 10 * limit
}

// LocateCommand is the shell line that looks for the place of a result's damage. It is empty unless the job
// is a send over plain TCP or UDP.
func (j Job) LocateCommand(result *event.Summary) string {
	// A search needs about this many mismatches, and has half a minute unless told otherwise.
	const mismatches, usualSeconds = 24, 30
	words := j.words()
	if _, plain := j.Dialer("").Transport.(transport.TCP); !plain || words[1] != "send" {
		return ""
	}
	search, usual := j.unpinned(), settings.Default()
	search.Words = slices.Concat([]string{"wireproof", "locate"}, words[2:])
	test := &search.Test
	test.Time, test.Bytes, test.Seed = usual.Time, usual.Bytes, usual.Seed
	test.OnMismatch, test.Retries, test.Reconnect = usual.OnMismatch, usual.Retries, usual.Reconnect
	if seconds := mismatches * result.Seconds / float64(max(1, result.Mismatches)); seconds > usualSeconds {
		test.Time = settings.Duration(time.Duration(math.Ceil(seconds/60)) * time.Minute)
	}
	return search.Command()
}
