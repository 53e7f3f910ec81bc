package mesh

import (
	"context"
	"errors"
	"sync"
	"time"

	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/run"
)

// remote is the coordinator's side of one agent's channel.
type remote struct {
	*control.Dialled
	// greeting is what the agent said about itself.
	greeting control.Greeting
	ended    chan struct{}

	mu      sync.Mutex
	tasks   uint64
	pending map[uint64]chan *control.Update
	lost    error
}

func dial(ctx context.Context, token session.Token, job run.Job) (*control.Dialled, error) {
	dialer := job.Dialer(token)
	// --bind-dev names an interface of the nodes.
	dialer.Options.Device = ""
	return control.Dial(ctx, dialer, job.Test.StallTimeout.Std())
}

// enrol has the receiver agree to run the job's test, for the mesh job.Parent. The caller must close it.
func enrol(ctx context.Context, channel *control.Dialled, job run.Job) (r *remote, err error) {
	r = &remote{Dialled: channel, ended: make(chan struct{}), pending: map[uint64]chan *control.Update{}}
	proposal := &control.Open{Run: job.Parent, Test: job.Test, FileSize: len(job.File)}
	r.greeting, err = control.Enrolling.Propose(ctx, channel, *proposal)
	if err != nil {
		return nil, err
	}
	go r.listen()
	return r, nil
}

// isLocal says whether the agent is on the coordinator's own host.
func (r *remote) isLocal() bool {
	address := transport.AddrPort(r.Conn.RemoteAddr()).Addr()
	return address.IsLoopback() || address == transport.AddrPort(r.Conn.LocalAddr()).Addr()
}

func (r *remote) listen() {
	defer close(r.ended)
	err := r.ListenLegacy(func(m *control.Legacy) {
		if m.Update != nil {
			r.deliver(m.Update)
		}
	})
	if errors.Is(err, control.ErrClosed) {
		err = errors.New("it was told to stop")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = err
	for _, updates := range r.pending {
		close(updates)
	}
}

func (r *remote) deliver(update *control.Update) {
	last := update.Summary != nil || update.Traced != nil || update.Failure != ""
	r.mu.Lock()
	updates := r.pending[update.Task]
	if last {
		delete(r.pending, update.Task)
	}
	r.mu.Unlock()
	if updates == nil {
		return
	}
	updates <- update
	if last {
		close(updates)
	}
}

// assign starts a task. The caller must read its updates to the end, which comes
// without a Summary or a Failure if the agent is lost.
func (r *remote) assign(task control.Task) <-chan *control.Update {
	updates := make(chan *control.Update, 16)
	r.mu.Lock()
	if r.lost != nil {
		r.mu.Unlock()
		close(updates)
		return updates
	}
	r.tasks++
	task.Number, r.pending[r.tasks] = r.tasks, updates
	r.mu.Unlock()
	if err := r.Send(&control.Legacy{Task: &task}); err != nil {
		r.deliver(&control.Update{Task: task.Number, Failure: err.Error()})
	}
	return updates
}

// loss says why the agent takes no more tasks, or is nil while it does.
func (r *remote) loss() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost
}

// close ends the channel, and says how many of its handshakes and frames were damaged.
func (r *remote) close() int64 {
	// Only the agent's last count of damage is worth waiting for.
	damaged := r.Leave(time.Second)
	<-r.ended
	return damaged
}
