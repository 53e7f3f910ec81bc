package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/investigate/mesh"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// This file is the far end of ssh. It keeps nothing on its host.

// Protocol is what 'wireproof node --protocol' prints. Two programs that print the same can work together.
var Protocol = fmt.Sprintf("%d.%d", session.Version, linkVersion)

// linkVersion covers control.Launch.
const linkVersion = 2

// node is the state of the program that ssh started.
type node struct {
	channel *control.Channel
	end     run.End
	stop    context.CancelFunc
	// keeping lets one fault at a time wait for its answer, which comes on stored.
	keeping sync.Mutex
	stored  chan *control.Stored
	working sync.WaitGroup
}

// Serve is the program that ssh starts. It returns when the link has ended or been
// silent for timeout, and its runs have drained.
func Serve(ctx context.Context, in, out *os.File, timeout time.Duration) error {
	removeSelf()
	pipes := transport.NewPipes(in, out, "ssh")
	if _, err := fmt.Fprintln(pipes, markNode, Protocol); err != nil {
		return err
	}
	link := control.Over(pipes, "ssh", timeout, event.Listener)
	n := &node{channel: link.Channel, stored: make(chan *control.Stored, 1)}
	defer n.working.Wait()
	defer link.Abort()
	first, err := receive(n.channel)
	if err != nil || first.Setup == nil {
		return hint.With(errors.New("no request came"), "this command is for --ssh to start")
	}
	ctx, n.stop = context.WithCancel(ctx)
	defer n.stop()
	n.end = run.End{
		Name: first.Setup.Name, Labels: first.Setup.Labels, Token: first.Setup.Token,
		Events: event.SinkFunc(func(event.Event) {}),
		Dumps:  evidence.StoreFunc(func(*evidence.Fault) bool { return false }),
	}
	server := &run.Server{End: n.end}
	server.Offers = []control.Offer{mesh.Offer(server)}
	if err := n.listen(ctx, server, first.Setup); err != nil {
		n.fail(err)
	}
	if enrol := n.serve(ctx); enrol != nil {
		_ = n.channel.Serve(ctx, server.Offers...)
	}
	return nil
}

// removeSelf deletes a copied program, so that nothing is left however this process ends.
func removeSelf() {
	path, err := os.Executable()
	if dir := filepath.Dir(path); err == nil && strings.HasPrefix(filepath.Base(dir), temporaryPrefix) {
		_, _ = os.Remove(path), os.Remove(dir)
	}
}

// listen starts the server, if one is wanted, and says that the node is ready.
func (n *node) listen(ctx context.Context, server *run.Server, s *control.Setup) error {
	answer := &control.Ready{Machine: thisMachine()}
	// The variable holds the client's address and port, and then the server's.
	if fields := strings.Fields(os.Getenv("SSH_CONNECTION")); len(fields) == 4 {
		arrival, _ := netip.ParseAddr(fields[2])
		answer.Arrival = arrival.Unmap()
	}
	if s.Listen {
		port, err := transport.ListenTCP(ctx, fmt.Sprint(":", cmp.Or(s.Port, transport.DefaultPort)))
		if err != nil && s.Port == 0 {
			port, err = transport.ListenTCP(ctx, ":0")
		}
		if err != nil {
			return errors.New(err.Error()) // its hint names a flag of receive
		}
		started := make(chan string)
		server.OnStart = func(instance string) { started <- instance }
		n.working.Go(func() { _, _ = server.Serve(ctx, port) })
		answer.Port, answer.Instance = int(transport.AddrPort(port.Addr()).Port()), <-started
	}
	return send(n.channel, control.Launch{Ready: answer})
}

// serve takes messages until a mesh enrols the node. It returns nil if the link ends first.
func (n *node) serve(ctx context.Context) *control.Open {
	defer close(n.stored)
	for {
		outer, err := n.channel.Receive()
		if err != nil {
			return nil
		}
		switch m := outer.Launch; {
		case m == nil:
			return outer.Enrol
		case m.Task != nil:
			n.working.Go(func() { n.perform(ctx, *m.Task) })
		case m.Stop:
			n.stop()
		case m.Stored != nil:
			n.stored <- m.Stored
		}
	}
}

func (n *node) perform(ctx context.Context, task control.CommandLine) {
	end := n.end
	end.Events, end.Dumps = n, n
	summary, err := Perform(ctx, end, jobOf(task), task)
	if err == nil {
		err = send(n.channel, control.Launch{Summary: summary})
	}
	if err != nil {
		n.fail(err)
	}
}

func (n *node) fail(err error) {
	_ = send(n.channel, control.Launch{Failure: &control.Failure{Cause: err.Error(), Hint: hint.Of(err)}})
}

// Emit implements event.Sink. A link that fails shows in serve.
func (n *node) Emit(e event.Event) {
	if text, err := json.Marshal(e); err == nil {
		_ = send(n.channel, control.Launch{Event: text})
	}
}

// Keep implements evidence.Store, with the store at the other end.
func (n *node) Keep(f *evidence.Fault) bool {
	n.keeping.Lock()
	defer n.keeping.Unlock()
	if !f.HasHalves() || send(n.channel, control.Launch{Fault: f.Pack(false)}) != nil {
		return false
	}
	answer := <-n.stored
	if answer == nil {
		return false
	}
	f.Mismatch = answer.Event
	return answer.Kept
}
