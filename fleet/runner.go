package fleet

import (
	"context"
	"math"
	"net"

	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/run"
)

// Runner is a host that dials receivers: this one, or a node. An investigation stays in
// the user's process, and only single runs and traces happen on its runners.
type Runner interface {
	// Run is run.Dial on that host.
	Run(context.Context, run.End, run.Job) (*event.Summary, error)
	// Routes traces closed connections that the job had there, all of one direction and protocol.
	Routes(context.Context, run.End, run.Job, []event.Flow) ([]event.TracedFlow, error)
	// Trace opens a tracer to the job's receiver. The caller must close it.
	Trace(context.Context, run.End, run.Job) (Tracer, error)
	// FreePorts lists count TCP ports that are free there, upward from first; or fewer, if the ports run out.
	FreePorts(ctx context.Context, first, count int) ([]int, error)
}

// Tracer probes any flow between a runner and one receiver.
type Tracer interface {
	Ends() trace.Ends
	// Probe sends probes from the end that sends a direction's data.
	Probe(context.Context, event.Direction, []trace.Probe) ([]trace.Answer, error)
	// Close returns how many messages between the two were damaged.
	Close() (damaged int64)
}

// Local is this process as a Runner.
type Local struct{}

// Run implements Runner.
func (Local) Run(ctx context.Context, end run.End, job run.Job) (*event.Summary, error) {
	return run.Dial(ctx, end, job)
}

// Routes implements Runner.
func (Local) Routes(ctx context.Context, end run.End, job run.Job, flows []event.Flow) ([]event.TracedFlow, error) {
	return trace.Routes(ctx, job.Target(end.Token), flows)
}

// Trace implements Runner.
func (Local) Trace(ctx context.Context, end run.End, job run.Job) (Tracer, error) {
	opened, err := trace.Open(ctx, job.Target(end.Token))
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// FreePorts implements Runner.
func (Local) FreePorts(_ context.Context, first, count int) (free []int, _ error) {
	for port := max(1, first); port <= math.MaxUint16 && len(free) < count; port++ {
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port}); err == nil && listener.Close() == nil {
			free = append(free, port)
		}
	}
	return free, nil
}
