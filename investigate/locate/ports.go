package locate

import (
	"errors"
	"math"
	"math/rand/v2"
	"net"

	"wireproof/internal/hint"
	"wireproof/internal/settings"
)

// firstPort is past the ports that Linux gives out by itself, so that no other
// connection takes one between two rounds.
const firstPort = 61000

// ports gives out free source ports, upward from a start.
type ports struct{ last int }

func newPorts(test settings.Test) ports {
	if test.ClientPort != 0 {
		return ports{test.ClientPort - 1}
	}
	// Another start brings other routes, and leaves room for both directions.
	room := 2 * max(maxFlows, test.Parallel)
	return ports{min(firstPort+rand.IntN(3000), math.MaxUint16-room)}
}

func (p *ports) next() (int, error) {
	for p.last < math.MaxUint16 {
		p.last++
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: p.last}); err == nil {
			return p.last, listener.Close()
		}
	}
	return 0, hint.With(errors.New("the source ports ran out"), "give a lower --cport")
}
