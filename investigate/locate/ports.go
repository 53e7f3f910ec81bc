package locate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"wireproof/fleet"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
)

// firstPort is past the ports that Linux gives out by itself, so that no other
// connection takes one between two rounds.
const firstPort = 61000

// ports gives out source ports that are free on the runner, upward from a start.
type ports struct {
	runner fleet.Runner
	// free are the next ones to give, and from is where the search for more goes on.
	free []int
	from int
}

func newPorts(runner fleet.Runner, test settings.Test) *ports {
	// Another start brings other routes, and leaves room for both directions.
	room := 2 * max(maxFlows, test.Parallel)
	from := min(firstPort+rand.IntN(3000), math.MaxUint16-room) + 1
	return &ports{runner: runner, from: cmp.Or(test.ClientPort, from)}
}

func (p *ports) next(ctx context.Context) (port int, err error) {
	if len(p.free) == 0 {
		// A runner may be far away, so it is asked for many at once. The round will notice an interruption.
		p.free, err = p.runner.FreePorts(context.WithoutCancel(ctx), p.from, UsualParallel)
	}
	if err != nil {
		return 0, err
	} else if len(p.free) == 0 {
		return 0, hint.With(errors.New("the source ports ran out"), "give a lower --cport")
	}
	port, p.free, p.from = p.free[0], p.free[1:], p.free[0]+1
	return port, nil
}
