package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// ErrLost marks the error of a call to a node that is gone. It is a transport.ErrUnreachable too.
var ErrLost = errors.New("the node was lost")

// errAtNode marks an error that happened on a node.
var errAtNode = errors.New("it happened on the node")

// Remote is a Runner on another node, over a control channel to its agent. The node has its own
// name, labels and token, so only the Events and Dumps of a run.End count. Any goroutine may call it.
type Remote struct {
	channel *control.Dialled
	// link names the channel in a sentence.
	link string
	// labels are set before the first run.
	labels givenLabels
	// ended closes when the last update has been delivered.
	ended chan struct{}

	uploading sync.Mutex
	uploaded  map[string]bool

	mu      sync.Mutex
	latest  runNumber
	running map[runNumber]chan update
}

// Quota is a store that knows how many more dumps it wants. A Remote fetches no others from its node.
type Quota interface {
	evidence.Store
	DumpsLeft() int
}

// newRemote takes over a channel whose other end is an agent.
func newRemote(channel *control.Dialled, link string) *Remote {
	r := &Remote{
		channel: channel, link: link, ended: make(chan struct{}),
		uploaded: map[string]bool{}, running: map[runNumber]chan update{},
	}
	updateRun.Handle(channel.Channel, r.deliver)
	go func() {
		defer close(r.ended)
		_ = channel.Listen() // Loss has the cause
	}()
	return r
}

// Instance is the process that answers at the node's port.
func (r *Remote) Instance() string { return r.channel.Instance }

// OnThisHost says whether a node that was dialled runs on the same host as this process.
func (r *Remote) OnThisHost() bool {
	address := transport.AddrPort(r.channel.Conn.RemoteAddr()).Addr()
	return address.IsLoopback() || address == transport.AddrPort(r.channel.Conn.LocalAddr()).Addr()
}

// Loss says why the node is gone, or is nil while it is there.
func (r *Remote) Loss() error {
	err := r.channel.Err()
	if errors.Is(err, control.ErrClosed) {
		return errors.New("it was told to stop")
	}
	return err
}

// lost is Loss as the error of a call, and as the reason in a summary.
func (r *Remote) lost() error {
	err := fmt.Errorf("lost %s: %w; the counts are those that had come by then", r.link, r.Loss())
	return transport.Mark(err, ErrLost, transport.ErrUnreachable)
}

// Close ends the channel, and says how many of its handshakes and frames were damaged.
func (r *Remote) Close() (damaged int64) {
	// Only the agent's last count of damage is worth waiting for.
	damaged = r.channel.Leave(time.Second)
	<-r.ended
	return damaged
}

// ask puts a question to the agent.
func ask[Q, A any](ctx context.Context, r *Remote, method control.Method[Q, A], question Q) (A, error) {
	answer, err := method.Call(ctx, r.channel.Channel, question)
	switch {
	case err == nil:
		return answer, nil
	case !errors.Is(err, control.ErrNoAnswer):
		return answer, transport.Mark(err, errAtNode)
	case r.Loss() != nil:
		return answer, r.lost()
	default:
		return answer, ctx.Err()
	}
}

// Permits says why the node would refuse a job, as for its caps.
func (r *Remote) Permits(ctx context.Context, job run.Job) error {
	spec, err := specOf(job)
	if err == nil {
		_, err = ask(ctx, r, askPermits, spec)
	}
	return err
}

// Upload gives the node a job's payload file, unless it has one of that name. Run does this too.
func (r *Remote) Upload(ctx context.Context, job run.Job) {
	r.uploading.Lock()
	defer r.uploading.Unlock()
	name := job.Test.PayloadFile
	if len(job.File) == 0 || r.uploaded[name] {
		return
	}
	_ = announceFile.Send(r.channel.Channel, fileHeader{name, len(job.File)}) // it is small
	payloadFile.Send(ctx, r.channel.Channel, job.File)
	r.uploaded[name] = ctx.Err() == nil
}

// Run implements Runner. It calls the end and the job's callbacks from the caller's goroutine. If the
// node is lost, the summary has what had come by then; if nothing had, the error is an ErrLost.
func (r *Remote) Run(ctx context.Context, end run.End, job run.Job) (*event.Summary, error) {
	request, err := requestFor(end, job)
	if err != nil {
		return nil, err
	}
	r.Upload(ctx, job)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("stopped before the test of %s began: %w", job.Address, ctx.Err())
	}
	var updates <-chan update
	request.Number, updates = r.expect()
	defer r.forget(request.Number)
	if err := startRun.Send(r.channel.Channel, request); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stopRun.Send(r.channel.Channel, request.Number) })()

	seen := newPartial(job)
	for u, more := r.next(updates); more; u, more = r.next(updates) {
		r.labels.addTo(u, job.Address)
		passOn(u, end, job, seen)
		switch {
		case u.Failure != nil && seen.hasDamage():
			// An error would lose the damage.
			return seen.summary(u.Failure.Cause), nil
		case u.Failure != nil:
			return nil, u.Failure.err()
		case u.Summary != nil:
			u.Summary.Dumps = seen.dumps
			return u.Summary, nil
		}
	}
	if !seen.hasBegun() {
		return nil, r.lost()
	}
	return seen.summary(r.lost().Error()), nil
}

func requestFor(end run.End, job run.Job) (runRequest, error) {
	spec, err := specOf(job)
	request := runRequest{
		Job: spec, Dumps: job.Test.MaxDumps, Opened: job.OnOpened != nil, Results: job.OnStream != nil,
	}
	if quota, ok := end.Dumps.(Quota); ok {
		request.Dumps = quota.DumpsLeft()
	}
	return request, err
}

// passOn gives an update to whoever would have had it from a run in this process.
func passOn(u update, end run.End, job run.Job, seen *partial) {
	switch {
	case u.Reached && job.OnReached != nil:
		job.OnReached()
	case u.Opened != nil && job.OnOpened != nil:
		job.OnOpened(*u.Opened)
	case u.Results != nil && job.OnStream != nil:
		for _, result := range u.Results {
			job.OnStream(result)
		}
	case u.Fault != nil:
		fault := u.Fault.Unpack(nil)
		event.Stamp(&fault.Mismatch)
		seen.addFault(&fault.Mismatch)
		if end.Dumps.Keep(fault) {
			seen.dumps++
		}
		end.Events.Emit(new(fault.Mismatch))
	case u.Event != nil:
		if e, known := u.Event.unpack(); known {
			seen.add(e)
			end.Events.Emit(e)
		}
	}
}

// expect numbers a run. The caller must read its updates to the last.
func (r *Remote) expect() (runNumber, <-chan update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest++
	r.running[r.latest] = make(chan update, 16)
	return r.latest, r.running[r.latest]
}

func (r *Remote) forget(number runNumber) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, number)
}

func (r *Remote) deliver(u update) {
	r.mu.Lock()
	updates := r.running[u.Number]
	if u.isLast() {
		delete(r.running, u.Number)
	}
	r.mu.Unlock()
	if updates != nil {
		updates <- u
	}
}

// next waits for a run's next update. There is none once the node is lost, and all that it sent has been read.
func (r *Remote) next(updates <-chan update) (u update, ok bool) {
	select {
	case u = <-updates:
		return u, true
	case <-r.ended:
		if len(updates) == 0 {
			return u, false
		}
		return <-updates, true
	}
}
