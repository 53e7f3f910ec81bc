package investigate

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"wireproof/fleet"
	"wireproof/internal/hint"
)

// The source ports lie above those that Linux gives out by itself, and then below
// them, so that no other connection takes one between two rounds.
const highPorts, lowPorts = 61000, 10000

const portsAtOnce = 32

// ports gives out source ports that are free on the runner, upward from a start.
type ports struct {
	runner fleet.Runner
	// free are the next ones to give, and from is where the search for more goes on.
	free []int
	from int
	// mayWrap says that the low ports are still to come.
	mayWrap bool
}

// newPorts begins at the first port, or with 0 at a random one, which brings other routes than last time.
func newPorts(runner fleet.Runner, first int) *ports {
	return &ports{runner: runner, from: cmp.Or(first, highPorts+1+rand.IntN(3000)), mayWrap: first == 0}
}

func (p *ports) next(ctx context.Context) (port int, err error) {
	if len(p.free) == 0 {
		// A runner may be far away, so it is asked for many at once. The round will notice an interruption.
		p.free, err = p.runner.FreePorts(context.WithoutCancel(ctx), p.from, portsAtOnce)
	}
	switch {
	case err != nil:
		return 0, err
	case len(p.free) == 0 && p.mayWrap:
		p.from, p.mayWrap = lowPorts, false
		return p.next(ctx)
	case len(p.free) == 0:
		return 0, hint.With(errors.New("the source ports ran out"), "give a lower --cport")
	}
	port, p.free, p.from = p.free[0], p.free[1:], p.free[0]+1
	return port, nil
}
