package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/phrase"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// Server is the listening side of any number of runs.
type Server struct {
	End
	Caps
	// Once serves one run and stops.
	Once bool

	instance string
	stopping context.Context
	// complaints keeps a misconfigured peer from filling the log.
	complaints *rate.Limiter

	mu      sync.Mutex
	runs    map[uint64]*run
	orders  []*relay
	closing bool
	stop    context.CancelFunc
	serving sync.WaitGroup
	verdict event.Verdict
	failure error
}

// Serve emits every event of its runs, summaries included. When ctx ends it
// drains them, closes the listener and returns their worst verdict, which is
// empty if there were none. Only with Once is a run's failure an error.
func (s *Server) Serve(ctx context.Context, listener *net.TCPListener) (event.Verdict, error) {
	s.instance, s.runs, s.complaints = NewID(), map[uint64]*run{}, rate.NewLimiter(rate.Every(10*time.Second), 10)
	s.stopping, s.stop = context.WithCancel(ctx)
	defer s.stop()
	context.AfterFunc(s.stopping, func() {
		s.mu.Lock()
		s.closing = true
		s.mu.Unlock()
		// Draining runs may yet open connections.
		s.serving.Wait()
		_ = listener.Close()
	})
	acceptor := session.Acceptor[request]{Token: s.Token, Handle: s.handle, Complain: s.complain}
	acceptor.Serve(listener)
	if s.Once && s.verdict == "" && s.failure == nil {
		return "", errors.New("stopped before any run began")
	}
	return s.verdict, s.failure
}

func (s *Server) complain(err error) {
	if s.complaints.Allow() {
		s.Events.Emit(event.Stamp(&event.Notice{Message: phrase.Cause(err)}))
	}
}

func (s *Server) handle(conn *session.Conn, asked *request) {
	var refusal error
	switch {
	case asked.Open != nil:
		refusal = s.serveRun(conn, *asked.Open)
	case asked.Join != nil:
		refusal = s.serveStream(conn, *asked.Join)
	case asked.Enlist != nil:
		refusal = s.serveMesh(conn, *asked.Enlist)
	case asked.Identify:
		_ = session.Reply(conn, &reply{Instance: s.instance})
		_ = conn.Close()
	default:
		refusal = errors.New("this receiver does not know that request")
	}
	if refusal != nil {
		s.complain(fmt.Errorf("refused %s: %w", conn.RemoteAddr(), refusal))
		_ = session.Reply(conn, &reply{Instance: s.instance, Refusal: refusal.Error()})
		_ = conn.Close()
	}
}

// serveRun returns only a refusal, and only before it has replied.
func (s *Server) serveRun(conn *session.Conn, open opening) error {
	if err := open.check(event.Reverse); err != nil {
		return err
	}
	if err := s.allow(open.Test); err != nil {
		return err
	}
	r := newRun(s.End, event.Listener, conn, open)
	local := session.AddrPort(conn.LocalAddr())
	r.watcher = host.Watch(local.Addr(), session.AddrPort(conn.RemoteAddr()).Addr())
	r.self, r.peer = s.greet(host.Socket(conn.TCPConn), local.String(), r.watcher), open.Dialer
	r.supply = newSupply(open, nil, r.peer.Socket, r.self.Socket)
	r.resend = r.askToResend
	if err := s.admit(r); err != nil {
		return err
	}
	// A reply that fails shows as a lost peer.
	_ = session.Reply(conn, &reply{Instance: s.instance, Greeting: r.self})
	r.start(s.stopping)
	r.await(r.peerFinished)
	r.finalise()
	r.await(r.peerFinal)
	r.control.end()
	summary, err := r.conclude()
	s.dismiss(r, summary, err)
	return nil
}

func (s *Server) admit(r *run) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closing:
		return errors.New("the receiver is shutting down")
	case s.Once && len(s.runs) > 0:
		return errors.New("the receiver is busy with its one run (--once)")
	case s.runs[r.Secret] != nil:
		return errors.New("the run is open already")
	}
	if err := s.hasRoomFor(r.Test); err != nil {
		return err
	}
	s.runs[r.Secret] = r
	s.serving.Add(1)
	return nil
}

// hasRoomFor needs the caller to hold mu.
func (s *Server) hasRoomFor(test settings.Test) error {
	tests := []settings.Test{test}
	for _, other := range s.runs {
		tests = append(tests, other.Test)
	}
	for _, order := range s.orders {
		tests = append(tests, order.Test)
	}
	return fitTogether(tests)
}

func (s *Server) dismiss(r *run, summary *event.Summary, err error) {
	defer s.serving.Done()
	if err == nil && !r.begun.isOpen() && summary.Mismatches == 0 {
		err = errors.New(summary.Reasons[0])
	}
	if err != nil {
		err = fmt.Errorf("a run from %s never began: %w", describe(r.peer.Host.Node), err)
	} else {
		r.emit(summary)
	}
	s.mu.Lock()
	delete(s.runs, r.Secret)
	if err == nil {
		s.verdict = s.verdict.Worse(summary.Verdict)
	}
	if s.Once {
		s.closing, s.failure = true, err
		s.stop()
	}
	s.mu.Unlock()
	if err != nil && !s.Once {
		s.complain(err)
	}
}

func (s *Server) serveStream(conn *session.Conn, join joining) error {
	s.mu.Lock()
	r := s.runs[join.Secret]
	s.mu.Unlock()
	if r == nil {
		return errors.New("its run is not open at this receiver; is there a load balancer in between?")
	}
	if err := conn.Tune(socketOptions(r.Test)); err != nil {
		return err
	}
	stream := r.addStream(join.Plan, conn, join.Socket)
	if stream == nil {
		return errors.New("its run takes no more connections")
	}
	_ = session.Reply(conn, &reply{Instance: s.instance, Greeting: greeting{Socket: stream.socket()}})
	r.carry(stream)
	return nil
}
