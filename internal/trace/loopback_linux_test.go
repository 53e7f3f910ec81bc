package trace

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// startReceiver offers tracing on a loopback address, as the instance "this".
func startReceiver(t *testing.T, host string, once bool) Target {
	t.Helper()
	listener, udp := listenTwice(t, host)
	address := listener.Addr().String()
	offer := Receiver{TCP: listener.(syscall.Conn), UDP: udp, Once: once}.Offer()
	acceptor := session.Acceptor[control.Request]{Token: "a token", Complain: func(error) {}}
	acceptor.Handle = func(conn *session.Conn, request *control.Request) {
		_ = session.Reply(conn, &control.Reply{Instance: "this"})
		channel := control.NewChannel(conn, request, event.Listener)
		defer channel.Abort()
		_ = channel.Serve(t.Context(), offer)
	}
	var serving sync.WaitGroup
	serving.Go(func() { acceptor.Serve(listener) })
	t.Cleanup(func() {
		_, _ = listener.Close(), udp.Close()
		serving.Wait()
	})
	dialer := session.Dialer{Token: "a token", Transport: transport.TCP(address), Timeout: time.Minute}
	return Target{Address: address, Dialer: dialer, Test: settings.Default(), Pinned: true}
}

// listenTwice finds a port that is free for both TCP and UDP.
func listenTwice(t *testing.T, host string) (transport.Listener, *net.UDPConn) {
	t.Helper()
	for {
		listener, err := transport.ListenTCP(t.Context(), net.JoinHostPort(host, "0"))
		if err != nil {
			t.Skip(err)
		}
		udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(listener.Addr().String())))
		if err == nil {
			return listener, udp
		} else if _ = listener.Close(); !errors.Is(err, syscall.EADDRINUSE) {
			t.Fatal(err)
		}
	}
}

// sourcePort lies below those that Linux gives out, which other programs' connections may take or share at any time.
func sourcePort(t *testing.T) int {
	t.Helper()
	for port := 7000 + os.Getpid()%2000; port < 10000; port++ {
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port}); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// closedFlow is a damaged connection that the target's receiver once had.
func closedFlow(t *testing.T, target Target, direction event.Direction) event.Flow {
	t.Helper()
	receiver := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(target.Address))
	conn, err := net.DialTCP("tcp", &net.TCPAddr{Port: sourcePort(t)}, receiver)
	if err != nil {
		t.Fatal(err)
	}
	// A reset leaves the port free at once.
	_, _ = conn.SetLinger(0), conn.Close()
	own, port := conn.LocalAddr().String(), conn.LocalAddr().(*net.TCPAddr).Port
	flow := event.Flow{Direction: direction, Connection: 1, Mismatches: 1, SourcePort: port}
	flow.Sender, flow.Receiver = event.Orient(direction,
		event.Socket{Local: own, Remote: target.Address}, event.Socket{Local: target.Address, Remote: own})
	return flow
}

func TestARouteOnLoopbackIsItsDestination(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		for _, direction := range []event.Direction{event.Forward, event.Reverse} {
			t.Run(host+" "+string(direction), func(t *testing.T) {
				target := startReceiver(t, host, false)
				for _, datagram := range []bool{false, true} {
					flow := closedFlow(t, target, direction)
					flow.Datagram = datagram
					pair := event.Pair{Direction: direction, Sender: event.Node{Name: "sender"}}
					s := &event.Summary{Flows: []event.Flow{flow}, Pairs: []event.Pair{pair}}
					AddRoutes(s, func(flows []event.Flow) ([]event.TracedFlow, error) {
						return Routes(t.Context(), target, flows)
					})
					if len(s.Routes) != 1 || len(s.Routes[0].Hops) != 1 {
						t.Fatalf("the routes are %+v, and the notes %q", s.Routes, s.Notes)
					}
					if r := s.Routes[0]; *r.Hops[0] != host || !r.Damaged || r.Sender != pair.Sender {
						t.Errorf("the route is %+v, to %s", r, *r.Hops[0])
					}
				}
			})
		}
	}
}

func TestATracerProbesFromEitherEnd(t *testing.T) {
	target := startReceiver(t, "127.0.0.1", false)
	tracer, err := Open(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	probes := []Probe{{Port: closedFlow(t, target, event.Forward).SourcePort, TTL: 1, Filled: true}}
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		if answers, err := tracer.Probe(t.Context(), direction, probes); err != nil || !answers[0].Arrived {
			t.Errorf("%s: got %+v and %v", direction, answers, err)
		}
	}
	probes[0].TTL = 0
	if _, err := tracer.Probe(t.Context(), event.Reverse, probes); err == nil {
		t.Error("the receiver sent a probe that is out of range")
	}
	if damaged := tracer.Close(); damaged != 0 {
		t.Errorf("%d messages were damaged", damaged)
	}
}

func TestATracerSaysWhyItCannotOpen(t *testing.T) {
	another := startReceiver(t, "127.0.0.1", false)
	another.Instance = "another"
	for cause, target := range map[string]Target{
		"is not the receiver that was tested": another, "--once": startReceiver(t, "127.0.0.1", true),
	} {
		if _, err := Open(t.Context(), target); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
