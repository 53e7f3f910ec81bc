package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// This file is the far end of a login: an agent that keeps nothing on its host.

// Protocol is what 'wireproof node --protocol' prints. Two programs that print the same can work together.
var Protocol = fmt.Sprintf("%d.%d", session.Version, linkVersion)

// linkVersion covers setUpNode and the agent's calls.
const linkVersion = 4

// setUpNode is the first call to a node that has been started.
var setUpNode = control.Method[setup, readiness]{Name: "node.setup"}

// setup tells a node who it is.
type setup struct {
	Token  session.Token
	Name   string
	Labels event.Labels
	// Listen is false for a node that only dials. Port 0 is the default port, or any if that is taken.
	Listen bool
	Port   int
}

// readiness says where a node can be dialled.
type readiness struct {
	Port int
	// Instance is the process that answers there.
	Instance string
	Machine  machine
	// Arrival is the node's address on the ssh connection.
	Arrival netip.Addr
}

// machine is a host's name and its own addresses. Hosts in separate private networks may share the latter.
type machine struct {
	Name      string
	Addresses []netip.Prefix
}

// Serve is the program that a login starts. It returns when the link has ended or been
// silent for timeout, and its runs have drained. The connection is the value of SSH_CONNECTION.
func Serve(ctx context.Context, login transport.Conn, connection string, timeout time.Duration) error {
	removeSelf()
	if _, err := fmt.Fprintln(login, markNode, Protocol); err != nil {
		return err
	}
	link := control.Over(login, "the coordinator", timeout, event.Listener).Channel
	n := &node{connection: connection, server: &run.Server{End: run.End{
		Events: event.SinkFunc(func(event.Event) {}),
		// The other end keeps each dump, so they count towards --max-dumps.
		Dumps: evidence.StoreFunc((*evidence.Fault).HasHalves),
	}}}
	defer n.listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	setUpNode.Handle(link, func(s setup) (readiness, error) { return n.setUp(ctx, s) })
	newTunnels(link).serve(ctx)
	n.server.Offers = []control.Offer{enrolling.Offer(n.serveRelayed)}
	// Nobody is here to read a complaint, or to learn that the link was lost.
	_ = serveAgent(ctx, n.server, link, func(error) {})
	n.relayed.Lock()
	stop()
	n.relayed.Unlock()
	if !n.isSetUp.Load() {
		return hint.With(errors.New("no request came"), "this command is for --ssh and --kube to start")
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

// node is the state of the program that a login started.
type node struct {
	server *run.Server
	// connection has the client's address and port, and then the server's.
	connection string
	isSetUp    atomic.Bool
	listening  sync.WaitGroup
	// relayed is held while a link through another node is served. That begins before the login ends.
	relayed sync.RWMutex
}

func (n *node) serveRelayed(ctx context.Context, link *control.Channel, _ control.None, accept func(string)) error {
	n.relayed.RLock()
	defer n.relayed.RUnlock()
	accept(n.server.Name)
	_ = serveAgent(ctx, n.server, link, func(error) {})
	return nil
}

// setUp names the node, and starts its server if one is wanted.
func (n *node) setUp(ctx context.Context, s setup) (readiness, error) {
	if n.isSetUp.Swap(true) {
		return readiness{}, errors.New("the node is set up already")
	}
	n.server.Name, n.server.Labels, n.server.Token = s.Name, s.Labels, s.Token
	ready := readiness{Machine: thisMachine()}
	if fields := strings.Fields(n.connection); len(fields) == 4 {
		arrival, _ := netip.ParseAddr(fields[2])
		ready.Arrival = arrival.Unmap()
	}
	if !s.Listen {
		return ready, nil
	}
	port, err := transport.ListenTCP(ctx, fmt.Sprint(":", cmp.Or(s.Port, transport.DefaultPort)))
	if err != nil && s.Port == 0 {
		port, err = transport.ListenTCP(ctx, ":0")
	}
	if err != nil {
		return ready, errors.New(err.Error()) // its hint names a flag of receive
	}
	started := make(chan string)
	n.server.OnStart = func(instance string) { started <- instance }
	n.listening.Go(func() { _, _ = n.server.Serve(ctx, port) })
	ready.Port, ready.Instance = int(transport.AddrPort(port.Addr()).Port()), <-started
	return ready, nil
}
