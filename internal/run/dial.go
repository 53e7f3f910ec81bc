package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/phrase"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// dialler is the dialling side of a run, over all its legs.
type dialler struct {
	end     End
	address string
	file    []byte
	// connections numbers the data connections.
	connections atomic.Uint32
	// lastHeard is when the latest leg was last known to work.
	lastHeard time.Time
}

// leg is the dialling side of one control connection and its streams.
type leg struct {
	*run
	*dialler
	// peerAddress is what the control connection reached: a name with several
	// addresses must not spread the run over them.
	peerAddress string
	instance    string
	redials     *rate.Limiter
	portsTaken  atomic.Int64
}

func (d *dialler) runLeg(ctx context.Context, open opening) (*event.Summary, error) {
	l, err := d.openControl(ctx, open)
	if err != nil {
		return nil, err
	}
	l.start(ctx)
	lanes := l.lanes()
	err = l.connect(lanes)
	if err != nil && !errors.Is(err, session.ErrUnreachable) && l.stopping.Err() == nil {
		l.update(func(s *status) { s.Failure = err.Error() })
		l.sendStatus(false)
		l.control.end()
	} else {
		if err != nil && !errors.Is(err, context.Canceled) {
			l.lose(phrase.Cause(err))
		}
		l.sendFile()
		l.begin()
	}
	l.drive(lanes)
	l.await(l.peerFinal)
	l.finalise()
	summary, err := l.conclude()
	if err == nil {
		d.lastHeard = l.lastGood
	}
	return summary, err
}

// NewDialer returns the way that a test's flags say to dial a control connection.
func NewDialer(token session.Token, test settings.Test) session.Dialer {
	dialer := session.Dialer{Token: token, Network: "tcp", Bind: test.Bind, Timeout: test.ConnectTimeout.Std(), Persist: true}
	if test.IPv4 {
		dialer.Network = "tcp4"
	} else if test.IPv6 {
		dialer.Network = "tcp6"
	}
	return dialer
}

func (d *dialler) openControl(ctx context.Context, open opening) (*leg, error) {
	var watcher *host.Watcher
	open.Secret = rand.Uint64()
	dialer := NewDialer(d.end.Token, open.Test)
	if first, lanes := open.Test.ClientPort, open.Test.Lanes(); first != 0 {
		dialer.Reserved = func(port int) bool { return port >= first && port < first+lanes }
	}
	conn, told, err := propose(ctx, dialer, d.address, func(tcp *net.TCPConn) *request {
		local := session.AddrPort(tcp.LocalAddr()).Addr()
		watcher = host.Watch(local, session.AddrPort(tcp.RemoteAddr()).Addr())
		open.Dialer = d.end.greet(host.Socket(tcp), local.String(), watcher)
		return &request{Open: &open}
	})
	if err != nil {
		return nil, err
	}
	l := &leg{
		run: newRun(d.end, event.Dialer, conn, open), dialler: d,
		peerAddress: conn.RemoteAddr().String(), instance: told.Instance, redials: newRedials(),
	}
	l.self, l.peer, l.watcher = open.Dialer, told.Greeting, watcher
	l.supply = newSupply(open, d.file, l.self.Socket, l.peer.Socket)
	l.resend = l.carryRetry
	return l, nil
}

// handshakesAtOnce keeps a large -P within the receiver's accept queue.
const handshakesAtOnce = 64

// connect opens the first stream of every lane.
func (l *leg) connect(lanes []*lane) error {
	group, ctx := errgroup.WithContext(l.stopping)
	group.SetLimit(handshakesAtOnce)
	for i, lane := range lanes {
		p, port := lane.plan(l.connections.Add(1)), 0
		if l.Test.ClientPort != 0 {
			port = l.Test.ClientPort + i
		}
		group.Go(func() (err error) {
			// A handshake is never cut short: the peer would miss its stream.
			if err = ctx.Err(); err == nil {
				lane.stream, err = l.join(p, port, l.Test.ConnectTimeout.Std())
			}
			return err
		})
	}
	return group.Wait()
}

// join opens one data stream.
func (l *leg) join(p plan, port int, patience time.Duration) (*stream, error) {
	dialer := NewDialer(l.Token, l.Test)
	dialer.Port, dialer.Options, dialer.Timeout, dialer.Persist = port, socketOptions(l.Test), patience, false
	var told reply
	conn, err := session.Open(l.alive, dialer, l.peerAddress, func(tcp *net.TCPConn) *request {
		return &request{Join: &joining{Secret: l.Secret, Plan: p, Socket: host.Socket(tcp)}}
	}, &told)
	switch {
	case errors.Is(err, session.ErrWrongToken), errors.Is(err, session.ErrVersion), err == nil && told.Instance != l.instance:
		err = fmt.Errorf("connections to %s reach different receivers, as they do behind a load balancer\n"+
			"dial one receiver by its own address", l.address)
	case err == nil && told.Refusal != "":
		err = fmt.Errorf("%s refused a connection: %s", l.address, told.Refusal)
	case err == nil:
		if s := l.addStream(p, conn, told.Greeting.Socket); s != nil {
			return s, nil
		}
		err = errors.New("the run is over")
	}
	if conn != nil {
		_ = conn.Close()
	}
	return nil, err
}

// sendFile gives the payload file to a listener that must send it.
func (l *leg) sendFile() {
	if l.receives() {
		for piece := range slices.Chunk(l.file, 1<<20) {
			if l.stopping.Err() == nil {
				l.control.send(&message{File: piece})
			}
		}
	}
}

// drive runs every lane to its end.
func (l *leg) drive(lanes []*lane) {
	if limit := l.Test.Limit(); limit > 0 {
		defer time.AfterFunc(limit, l.stop).Stop()
	}
	var running sync.WaitGroup
	for _, lane := range lanes {
		running.Go(func() { l.runLane(lane) })
	}
	running.Wait()
	l.update(func(s *status) { s.Elapsed, s.Finished = l.elapsed(), true })
	l.stop()
}

// propose opens a connection that asks for a test. A refusal is an error.
func propose(ctx context.Context, dialer session.Dialer, address string, ask func(*net.TCPConn) *request) (*session.Conn, *reply, error) {
	var told reply
	conn, err := session.Open(ctx, dialer, address, ask, &told)
	if err != nil {
		return nil, nil, err
	}
	if told.Refusal != "" {
		_ = conn.Close()
		return nil, nil, fmt.Errorf("%s refused the test: %s", address, told.Refusal)
	}
	return conn, &told, nil
}
