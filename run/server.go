package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/internal/tracer"
	"wireproof/run/udp"
)

// Server is the listening end of any number of runs.
type Server struct {
	End
	Caps
	// Once serves one run and stops.
	Once bool
	// Offers are what it serves besides runs and tracing.
	Offers []control.Offer
	// HTTP, if set, takes the connections that speak HTTP.
	HTTP HTTPServer
	// OnStart, if set, is called once ServeMesh may be.
	OnStart func(instance string)

	instance string
	listener transport.Listener
	// port is nil unless the listener has an IP address.
	port     *udp.Port
	stopping context.Context
	stop     context.CancelFunc
	// complaints keeps a misconfigured peer from filling the log.
	complaints *rate.Limiter
	load       load

	mu      sync.Mutex
	runs    map[uint64]*run
	serving sync.WaitGroup
	failure error
}

// Serve emits every event of its runs, summaries included. When ctx ends it
// drains them, closes the listener and returns their worst verdict, which is
// empty if there were none. Only with Once is a run's failure an error.
func (s *Server) Serve(ctx context.Context, listener transport.Listener) (event.Verdict, error) {
	s.instance, s.runs, s.complaints = NewID(), map[uint64]*run{}, rate.NewLimiter(rate.Every(10*time.Second), 10)
	s.listener = listener
	if address := transport.AddrPort(listener.Addr()); address.IsValid() {
		s.port = udp.Listen(address, transport.Device(listener))
		defer s.port.Close()
	}
	s.stopping, s.stop = context.WithCancel(ctx)
	defer s.stop()
	context.AfterFunc(s.stopping, func() {
		// Once this holds the lock, admit has either counted a run or will refuse it.
		s.mu.Lock()
		open := len(s.runs) > 0
		s.mu.Unlock()
		if open {
			// A run that is draining may yet open connections.
			s.serving.Wait()
		}
		_ = listener.Close()
		if s.HTTP != nil {
			s.HTTP.Close()
		}
	})
	acceptor := session.Acceptor[control.Request]{Token: s.Token, Handle: s.handle, Complain: s.Complain}
	if s.HTTP != nil {
		acceptor.HTTP = s.HTTP.ServeConn
	}
	if s.OnStart != nil {
		s.OnStart(s.instance)
	}
	acceptor.Serve(listener)
	verdict := s.load.worst()
	if s.Once && verdict == "" && s.failure == nil {
		return "", errors.New("stopped before any run began")
	}
	return verdict, s.failure
}

// Complain tells the operator of a failure that is no run's result.
func (s *Server) Complain(err error) {
	if s.complaints.Allow() {
		s.Events.Emit(event.Stamp(&event.Notice{Message: err.Error()}))
	}
}

func (s *Server) handle(conn *session.Conn, request *control.Request) {
	if request.Join == nil {
		// A reply that fails shows as a lost peer.
		_ = session.Reply(conn, &control.Reply{Instance: s.instance})
		s.serveChannel(conn, request)
		return
	}
	if err := s.join(conn, request); err != nil {
		s.Complain(fmt.Errorf("refused %s: %w", conn.RemoteAddr(), err))
		_ = session.Reply(conn, &control.Reply{Instance: s.instance, Refusal: err.Error()})
		_ = conn.Close()
	}
}

func (s *Server) join(conn *session.Conn, request *control.Request) error {
	s.mu.Lock()
	r := s.runs[request.Secret]
	s.mu.Unlock()
	if r == nil {
		return errors.New("its run is not open at this receiver; is there a load balancer in between?")
	}
	if err := transport.Tune(conn.Conn, tuning(r.Test)); err != nil {
		return err
	}
	join := request.Join
	return r.streams.offer(join, r.newSocket(join.ID, conn, join.Socket), &control.Reply{Instance: s.instance})
}

// serveChannel waits for a proposal, and carries it out or refuses it.
func (s *Server) serveChannel(conn *session.Conn, request *control.Request) {
	request.Timeout = max(request.Timeout, 10*time.Millisecond)
	channel := control.NewChannel(conn, request, event.Listener)
	defer channel.Abort()
	tcp, _ := s.listener.(syscall.Conn)
	offers := append([]control.Offer{
		control.Running.Offer(func(_ context.Context, c *control.Channel, open control.Open, accept func(control.Greeting)) error {
			hosts := newHosts(s.End, conn.Conn, event.Listener)
			hosts.peer = open.Dialer
			return s.serveRun(setup{
				End: s.End, open: open, role: event.Listener, hosts: hosts,
				conn: conn, channel: channel, secret: request.Secret, port: s.port, maxTime: s.MaxTime,
			}, accept)
		}),
		tracer.Receiver{TCP: tcp, UDP: s.port.Socket(), Once: s.Once}.Offer(),
	}, s.Offers...)
	err := channel.Serve(s.stopping, offers...)
	if _, lost := errors.AsType[*control.Loss](err); lost {
		if damaged, _ := channel.Damaged(); damaged > 0 {
			s.Complain(fmt.Errorf("a run from %s never began: %w", conn.RemoteAddr(), err))
		}
	} else if err != nil {
		s.Complain(fmt.Errorf("refused %s: %w", conn.RemoteAddr(), err))
	}
}

// Permits says why this receiver would not dial a test for another, with a payload file of the given size.
func (s *Server) Permits(test settings.Test, parent string, fileSize int) error {
	return s.permits(control.Open{Run: parent, Test: test, FileSize: fileSize}, event.Forward)
}

// serveRun takes a run to its summary. It returns an error only to refuse.
func (s *Server) serveRun(with setup, accept func(control.Greeting)) error {
	var r *run
	finish, err := s.admit(with.open, with.secret, func() *run {
		r = newRun(with)
		r.resend = r.askToResend
		return r
	})
	if err != nil {
		return err
	}
	accept(r.hosts.self)
	r.start(s.stopping)
	r.state.await(r.state.peerFinished)
	r.finalise()
	r.state.await(r.state.peerFinal)
	summary, err := r.conclude()
	if err == nil && !r.state.begun.isOpen() && summary.Mismatches == 0 {
		summary, err = nil, errors.New(summary.Reasons[0])
	}
	if err != nil {
		err = fmt.Errorf("a run from %v never began: %w", r.hosts.peer.Host.Node, err)
	} else {
		r.events.Emit(summary)
	}
	finish(summary, err)
	return nil
}
