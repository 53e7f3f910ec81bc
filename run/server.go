package run

import (
	"cmp"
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
	"wireproof/internal/trace"
	"wireproof/run/core"
	"wireproof/run/http"
	"wireproof/run/stream"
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

	mu sync.Mutex
	// open counts the runs, and streams has the carrier of each by its channel's secret.
	open    int
	streams map[uint64]*stream.Carrier
	serving sync.WaitGroup
	failure error
}

// Serve emits every event of its runs, summaries included. When ctx ends it
// drains them, closes the listener and returns their worst verdict, which is
// empty if there were none. Only with Once is a run's failure an error.
func (s *Server) Serve(ctx context.Context, listener transport.Listener) (event.Verdict, error) {
	s.instance, s.complaints = NewID(), rate.NewLimiter(rate.Every(10*time.Second), 10)
	s.listener, s.streams = listener, map[uint64]*stream.Carrier{}
	if address := transport.AddrPort(listener.Addr()); address.IsValid() {
		s.port = udp.Listen(address, transport.Device(listener))
		defer s.port.Close()
	}
	s.stopping, s.stop = context.WithCancel(ctx)
	defer s.stop()
	requests := http.NewServer(http.Receiver{End: s.End, Stopping: s.stopping, Admit: s.admit, Complain: s.Complain})
	context.AfterFunc(s.stopping, func() {
		// Once this holds the lock, admit has either counted a run or will refuse it.
		s.mu.Lock()
		open := s.open > 0
		s.mu.Unlock()
		if open {
			// A run that is draining may yet open connections.
			s.serving.Wait()
		}
		_ = listener.Close()
		requests.Close()
	})
	acceptor := session.Acceptor[control.Request]{Token: s.Token, Handle: s.handle, Complain: s.Complain}
	acceptor.HTTP = requests.ServeConn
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
	streams := s.streams[request.Secret]
	s.mu.Unlock()
	if streams == nil {
		return errors.New("its run is not open at this receiver; is there a load balancer in between?")
	}
	return streams.Join(conn, request.Join, &control.Reply{Instance: s.instance})
}

// serveChannel waits for a proposal, and carries it out or refuses it.
func (s *Server) serveChannel(conn *session.Conn, request *control.Request) {
	request.Timeout = max(request.Timeout, 10*time.Millisecond)
	channel := control.NewChannel(conn, request, event.Listener)
	defer channel.Abort()
	tcp, _ := s.listener.(syscall.Conn)
	offers := append([]control.Offer{
		running.Offer(s.serveRun),
		trace.Receiver{TCP: tcp, UDP: s.port.Socket(), Once: s.Once}.Offer(),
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

// serveRun takes a run to its summary. It returns an error only to refuse.
func (s *Server) serveRun(ctx context.Context, c *control.Channel, spec core.Spec, accept func(core.Greeting)) error {
	finish, err := s.admit(spec)
	if err != nil {
		return err
	}
	r := core.New(s.End, spec, core.NewLocal(s.End, c.Conn.Conn, event.Listener), nil, transport.Describe(c.Conn.Conn))
	l := newLink(r, r.AddPeer(spec.Dialer), c)
	streams, datagrams := l.carrierConfigs(s.Token)
	if l.datagrams = udp.NewListener(datagrams, s.port); !spec.Test.UDP {
		l.streams = stream.Listen(streams)
		defer s.takeJoins(c.Secret, l.streams)()
	}
	file.Handle(c, spec.FileSize, r.Payloads.SetFile)
	begin := sync.OnceFunc(r.Begin)
	beginning.Handle(c, func(control.None) { begin() })
	accept(r.Local.Greeting)
	l.start(ctx)
	l.Await(r.Connected, func(now core.Snapshot) bool { return now.Theirs.Finished })
	l.finalise()
	l.awaitPeerFinal()
	summary := l.conclude()
	if now := r.Snapshot(); now.Began.IsZero() && summary.Mismatches == 0 {
		finish(
			nil,
			fmt.Errorf("a run from %v never began: %s", l.peer.Node(), cmp.Or(now.Failure(), summary.Reasons[0])),
		)
	} else {
		finish(summary, nil)
	}
	return nil
}

// takeJoins lets connections join a channel, until the result is called.
func (s *Server) takeJoins(secret uint64, streams *stream.Carrier) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[secret] = streams
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, secret)
	}
}
