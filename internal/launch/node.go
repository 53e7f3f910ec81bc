package launch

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
	"wireproof/internal/evidence"
	"wireproof/internal/hint"
	"wireproof/internal/mesh"
	"wireproof/internal/run"
	"wireproof/internal/session"
	"wireproof/internal/transport"
)

// This file is the far end of ssh. It keeps nothing on its host.

// Protocol is what 'wireproof node --protocol' prints. Two programs that print the same can work together.
var Protocol = fmt.Sprintf("%d.%d", session.Version, linkVersion)

// linkVersion covers the messages in link.go.
const linkVersion = 1

// node is the state of the program that ssh started.
type node struct {
	*channel
	end  run.End
	stop context.CancelFunc
	// keeping lets one fault at a time wait for its answer, which comes on stored.
	keeping sync.Mutex
	stored  chan *stored
	working sync.WaitGroup
}

// Serve is the program that ssh starts. It returns when the link has ended, and its runs have drained.
func Serve(ctx context.Context, in, out *os.File) error {
	streams := transport.NewStreams(in, out, "ssh")
	defer func() { _ = streams.Close() }()
	n := &node{channel: newChannel(streams, time.Minute), stored: make(chan *stored, 1)}
	if _, err := fmt.Fprintln(streams, markNode, Protocol); err != nil {
		return err
	}
	first, err := n.receive()
	if err != nil || first.Setup == nil {
		return hint.With(errors.New("no request came"), "this command is for --ssh to start")
	}
	if first.Setup.Temporary {
		removeSelf()
	}
	n.timeout = first.Setup.Timeout
	go n.beat()
	ctx, n.stop = context.WithCancel(ctx)
	defer n.stop()
	n.end = run.End{
		Name: first.Setup.Name, Labels: first.Setup.Labels, Token: first.Setup.Token,
		Events: event.SinkFunc(func(event.Event) {}),
		Dumps:  evidence.StoreFunc(func(*evidence.Fault) bool { return false }),
	}
	listener, err := n.listen(ctx, first.Setup)
	if err != nil {
		n.fail(err)
	}
	if n.serve(ctx, listener) {
		listener.Add(n.handOver())
		select {
		case <-streams.Closed():
		case <-ctx.Done():
		}
	}
	n.stop()
	n.working.Wait()
	return nil
}

// removeSelf leaves nothing behind, however this process ends.
func removeSelf() {
	path, err := os.Executable()
	if dir := filepath.Dir(path); err == nil && strings.HasPrefix(filepath.Base(dir), temporaryPrefix) {
		_, _ = os.Remove(path), os.Remove(dir)
	}
}

// listen starts the receiver, if one is wanted, and says that the node is ready.
func (n *node) listen(ctx context.Context, s *setup) (listener *joinedListener, err error) {
	answer := &ready{Machine: thisMachine()}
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
			return nil, errors.New(err.Error()) // its hint names a flag of receive
		}
		answer.Port, listener = int(transport.AddrPort(port.Addr()).Port()), newJoinedListener(port)
		server := &run.Server{End: n.end, Agent: mesh.Serve}
		n.working.Go(func() { _, _ = server.Serve(ctx, listener) })
	}
	return listener, n.send(message{Ready: answer})
}

// serve returns when the link has ended, or says that it was handed over.
func (n *node) serve(ctx context.Context, listener *joinedListener) (handedOver bool) {
	defer close(n.stored)
	for {
		m, err := n.receive()
		switch {
		case err != nil:
			_ = n.conn.Close()
			return false
		case m.Handover:
			return listener != nil && n.send(message{Handover: true}) == nil
		case m.Task != nil:
			n.working.Go(func() { n.perform(ctx, *m.Task) })
		case m.Stop:
			n.stop()
		case m.Stored != nil:
			n.stored <- m.Stored
		}
	}
}

func (n *node) perform(ctx context.Context, task Task) {
	end := n.end
	end.Events, end.Dumps = n, n
	summary, err := task.run(ctx, end)
	if err == nil {
		err = n.send(message{Summary: summary})
	}
	if err != nil {
		n.fail(err)
	}
}

func (n *node) fail(err error) { _ = n.send(message{Failure: &failure{err.Error(), hint.Of(err)}}) }

// Emit implements event.Sink. A link that fails shows in serve.
func (n *node) Emit(e event.Event) {
	if text, err := json.Marshal(e); err == nil {
		_ = n.send(message{Event: text})
	}
}

// Keep implements evidence.Store, with the store at the other end.
func (n *node) Keep(f *evidence.Fault) bool {
	n.keeping.Lock()
	defer n.keeping.Unlock()
	if !f.HasHalves() || n.send(message{Fault: f.Pack(false)}) != nil {
		return false
	}
	answer := <-n.stored
	if answer == nil {
		return false
	}
	f.Mismatch = answer.Event
	return answer.Kept
}
