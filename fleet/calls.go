package fleet

import (
	"encoding/json"
	"errors"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// enrolling asks a running receiver to serve a Remote. It answers with its name.
var enrolling = control.Service[control.None, string]{Name: "agent"}

// The messages of runs. They share a queue, so that a run follows its file, and its stop follows the run.
var (
	announceFile = control.Message[fileHeader]{Name: "agent.file", Bulk: true}
	payloadFile  = control.Upload{Name: "agent.file-piece"}
	startRun     = control.Message[runRequest]{Name: "agent.run", Bulk: true}
	stopRun      = control.Message[runNumber]{Name: "agent.stop", Bulk: true}
	updateRun    = control.Message[update]{Name: "agent.update", Bulk: true}
)

// The questions that an agent answers.
var (
	askPermits  = control.Method[jobSpec, control.None]{Name: "agent.permits"}
	askTested   = control.Method[testedPath, event.Flow]{Name: "agent.tested"}
	askRoutes   = control.Method[routesRequest, []event.TracedFlow]{Name: "agent.routes"}
	askPorts    = control.Method[portsRequest, []int]{Name: "agent.ports"}
	openTracer  = control.Method[jobSpec, openedTracer]{Name: "agent.open-tracer"}
	sendProbes  = control.Method[probeRequest, []trace.Answer]{Name: "agent.probe"}
	closeTracer = control.Method[tracerNumber, int64]{Name: "agent.close-tracer"}
)

// These name a run and a tracer within their channel.
type (
	runNumber    uint64
	tracerNumber uint64
)

// jobSpec is what can travel of a run.Job. A node dials over TCP only.
type jobSpec struct {
	Address string
	// TCP is the job's Transport, if it has one.
	TCP                        transport.TCP `json:",omitempty"`
	Test                       settings.Test
	FileSize                   int      `json:",omitempty"`
	Parent, Instance, Injected string   `json:",omitempty"`
	Words                      []string `json:",omitempty"`
	Ports                      []int    `json:",omitempty"`
	FastPath, KeepLabels       bool     `json:",omitempty"`
}

func specOf(job run.Job) (jobSpec, error) {
	tcp, isTCP := job.Transport.(transport.TCP)
	if !isTCP && job.Transport != nil || job.Inject != nil {
		return jobSpec{}, fmt.Errorf("another host can dial %s over plain TCP only", job.Address)
	}
	if job.Permits != nil {
		if err := job.Permits(job.Test); err != nil {
			return jobSpec{}, err
		}
	}
	return jobSpec{
		Address: job.Address, TCP: tcp, Test: job.Test, FileSize: len(job.File),
		Parent: job.Parent, Instance: job.Instance, Injected: job.Injected,
		Words: job.Words, Ports: job.Ports, FastPath: job.FastPath, KeepLabels: job.KeepLabels,
	}, nil
}

// job lacks the payload file and the callbacks.
func (s jobSpec) job() run.Job {
	job := run.Job{
		Address: s.Address, Test: s.Test, Parent: s.Parent, Instance: s.Instance, Injected: s.Injected,
		Words: s.Words, Ports: s.Ports, FastPath: s.FastPath, KeepLabels: s.KeepLabels,
	}
	if s.TCP != "" {
		job.Transport = s.TCP
	}
	return job
}

// fileHeader comes before the pieces of a payload file. Its Name is that of Test.PayloadFile.
type fileHeader struct {
	Name string
	Size int
}

type runRequest struct {
	Number runNumber
	Job    jobSpec
	// Dumps is how many faults should come with their halves.
	Dumps int
	// Opened and Results say that the job has OnOpened and OnStream.
	Opened, Results bool `json:",omitempty"`
}

// update is one piece of news of a run. A Summary or a Failure is the last.
type update struct {
	Number  runNumber
	Reached bool        `json:",omitempty"`
	Opened  *event.Flow `json:",omitempty"`
	// Event is any but a mismatch, which comes in its Fault.
	Event *packedEvent     `json:",omitempty"`
	Fault *evidence.Packed `json:",omitempty"`

	Summary *event.Summary   `json:",omitempty"`
	Results []run.FlowResult `json:",omitempty"`
	Failure *runFailure      `json:",omitempty"`
}

func (u update) isLast() bool { return u.Summary != nil || u.Failure != nil }

// packedEvent is an event of any kind.
type packedEvent struct {
	Name string
	JSON json.RawMessage
}

// unpack is false for an event that this build does not know.
func (p *packedEvent) unpack() (event.Event, bool) {
	e := event.New(p.Name)
	return e, e != nil && json.Unmarshal(p.JSON, e) == nil
}

// runFailure is the error of a run that could not begin.
type runFailure struct {
	control.Failure
	Unreachable bool `json:",omitempty"`
}

func runFailureOf(err error) *runFailure {
	return &runFailure{*control.FailureOf(err), errors.Is(err, transport.ErrUnreachable)}
}

func (f *runFailure) err() error {
	if f.Unreachable {
		return transport.Mark(f.Err(), errAtNode, transport.ErrUnreachable)
	}
	return transport.Mark(f.Err(), errAtNode)
}

// testedPath is one direction between an agent and the receiver at an address.
type testedPath struct {
	Address   string
	Direction event.Direction
}

type routesRequest struct {
	Job   jobSpec
	Flows []event.Flow
}

type portsRequest struct{ First, Count int }

type openedTracer struct {
	Number tracerNumber
	Ends   trace.Ends
}

type probeRequest struct {
	Tracer    tracerNumber
	Direction event.Direction
	Probes    []trace.Probe
}
