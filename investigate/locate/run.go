// Package locate finds where damage happens, between two hosts or in a cluster. It tests
// flows, traces the damaged ones and some others, and stops when package blame is sure.
package locate

import (
	"fmt"
	"math/rand/v2"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/investigate"
)

// The defaults of -t and of -P, which in a cluster is MinFlows.
const (
	UsualTime     = 30 * time.Second
	UsualParallel = 32
)

// locator is what the searches of one command share.
type locator struct {
	*investigate.Driver
	test settings.Test
}

func check(test settings.Test) error {
	if test.Shape == settings.Churn || test.Shape == settings.AllShapes {
		err := fmt.Errorf("locate holds each flow to one source port, and --shape %s keeps changing them", test.Shape)
		return hint.With(err, "give another shape, or none")
	}
	return nil
}

// command is the shell line of a search, given the words that choose its hosts.
func command(words []string, test settings.Test, parallel int) string {
	usual := settings.Default()
	usual.Parallel, usual.Time = parallel, settings.Duration(UsualTime)
	return printable.Command(append(append([]string{"wireproof", "locate"}, words...), test.ArgsSince(usual)...)...)
}

// limitsOf shares -t and -n among some searches. It keeps some time back for the last round to drain.
func limitsOf(test settings.Test, searches int64) Limits {
	limit := test.Limit()
	return Limits{
		Parallel: max(MinFlows, test.Parallel), Time: (limit - min(time.Second, limit/10)) / time.Duration(searches),
		Bytes: (int64(test.Bytes) + searches - 1) / searches, Seed: rand.Uint64(),
	}
}

// search runs one. If only datagrams are damaged, TCP discards the damage unseen, and it begins again with those.
func (l locator) search(
	limits Limits, network func(settings.Test) investigate.Network, run func(*search) error,
) (*search, error) {
	l.DatagramsDamaged.Store(false)
	s := newSearch(network(l.test), limits)
	s.abandon = func() bool { return l.DatagramsDamaged.Load() && len(s.flows.bad()) == 0 }
	if err := run(s); err != nil || !s.abandon() || s.left() <= 0 || s.sent >= s.allowed {
		return s, err
	}
	l.Notify("TCP discards this damage, and datagrams show it; searching with -u")
	test, usual := l.test, settings.Default()
	test.UDP, test.Shape, test.Write, test.Nagle = true, usual.Shape, usual.Write, false
	test.WriteSize, test.Length, test.MSS, test.Congestion = 0, 0, 0, ""
	again := newSearch(network(test), limits)
	again.began, again.sent = s.began, s.sent
	return again, run(again)
}
