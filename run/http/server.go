package http

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/core"
)

const (
	// strangerTimeout bounds a request until it has proved to be of an open run.
	strangerTimeout = 30 * time.Second
	// idleTimeout outlasts that of most load balancers, which answer 502 if the backend closes first.
	idleTimeout = 11 * time.Minute
	ticketLife  = 30 * time.Second
	maxTickets  = 4096
	// maxDrained is how much of a refused body is read, since a proxy takes an early close for a failure.
	maxDrained = 40 << 20
)

// Receiver is what a Server needs of the process that it is part of.
type Receiver struct {
	core.End
	// Stopping ends when runs should drain.
	Stopping context.Context
	// Admit refuses a run, or returns what must be called with its summary.
	Admit func(core.Spec) (finish func(*event.Summary, error), refusal error)
	// Complain tells the operator of a failure that is no run's result.
	Complain func(error)
}

// Server is a receiver's HTTP side.
type Server struct {
	receiver Receiver
	instance string
	http     *http.Server
	listener *handover

	mu      sync.Mutex
	runs    map[string]*served
	tickets map[string]ticket
}

// ticket lets one run open once.
type ticket struct {
	value  string
	issued time.Time
}

// NewServer serves runs under the receiver's token and caps, until Close.
func NewServer(receiver Receiver) *Server {
	s := &Server{
		receiver: receiver, instance: core.NewID(), listener: newHandover(),
		runs: map[string]*served{}, tickets: map[string]ticket{},
	}
	s.http = &http.Server{
		Handler: s, Protocols: new(http.Protocols), ConnContext: withConn, ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: strangerTimeout, WriteTimeout: strangerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 32 << 10,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 100, MaxReadFrameSize: 64 << 10},
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = s.http.Serve(s.listener) }()
	return s
}

func (s *Server) stopping() bool { return s.receiver.Stopping.Err() != nil }

// ServeConn is a session.HTTPHandler.
func (s *Server) ServeConn(conn transport.Conn, proved func()) { s.listener.serve(conn, proved) }

// Close lets the last answers go out.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	_ = s.listener.Close()
}

// ServeHTTP takes any path prefix, as a proxy may keep the user's or remove it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	asked, err := unseal[request](s.receiver.Token, requestHeader, r.Header.Get(requestHeader))
	if err != nil {
		s.serveStranger(w, r, err)
		return
	}
	x := &exchange{server: s, w: w, r: r, request: asked, conn: connOf(r)}
	s.mu.Lock()
	open := s.runs[asked.Run]
	s.mu.Unlock()
	switch {
	case open != nil && open.enter(x):
	case asked.Note != nil:
		s.serveOpening(x)
	default:
		x.decline(answer{Ticket: s.ticketFor(asked.Run)})
	}
}

func (s *Server) serveStranger(w http.ResponseWriter, r *http.Request, cause error) {
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	switch health := path.Base(r.URL.Path) == "healthz"; {
	case health && s.stopping():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
		return
	case health:
		_, _ = io.WriteString(w, "ok\n")
		return
	case errors.Is(cause, errNoHeader) && !strings.Contains(r.URL.Path, pathElement):
		http.NotFound(w, r)
		return
	}
	s.receiver.Complain(fmt.Errorf("turned away %s: %w", r.RemoteAddr, cause))
	for name, refusal := range refusals {
		if errors.Is(cause, refusal) {
			w.Header().Set(refusalHeader, name)
		}
	}
	http.Error(w, cause.Error(), http.StatusForbidden)
}

// ticketFor gives a run the same ticket until that is used, or old.
func (s *Server) ticketFor(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, ok := s.tickets[id]; ok && time.Since(t.issued) < ticketLife {
		return t.value
	}
	maps.DeleteFunc(s.tickets, func(_ string, t ticket) bool {
		return time.Since(t.issued) >= ticketLife || len(s.tickets) >= maxTickets
	})
	s.tickets[id] = ticket{rand.Text(), time.Now()}
	return s.tickets[id].value
}

// maxOpening bounds the note of a run that is not open, which may be a recording.
const maxOpening = 1 << 20

// serveOpening serves a note of a run that is not open here.
func (s *Server) serveOpening(x *exchange) {
	body, _ := io.ReadAll(io.LimitReader(x.r.Body, min(maxOpening, 4*int64(x.Note.Length))))
	told, fault := decode[note](body, x.Note)
	open, err := s.open(x, told)
	switch {
	case err != nil:
		s.receiver.Complain(fmt.Errorf("refused %s: %w", x.r.RemoteAddr, err))
		x.reply(&reply{Refusal: control.FailureOf(err)})
	case open == nil:
		x.decline(answer{Ticket: s.ticketFor(x.Run), Damaged: told == nil || fault != nil})
	default:
		x.conn.proved()
		x.node = open.Local.Node()
		x.reply(open.take(x, told, fault))
	}
}

// open returns nil unless the note has the ticket, or another has just opened the run.
func (s *Server) open(x *exchange, told *note) (*served, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if told != nil && told.Status != nil && told.Status.Final != nil {
		// The run is over, so a recording must not be able to use its ticket.
		delete(s.tickets, x.Run)
	}
	if told == nil || told.Open == nil || told.Open.ID != x.Run {
		return nil, nil
	}
	if open := s.runs[x.Run]; open != nil {
		return open, nil
	}
	t, ok := s.tickets[x.Run]
	if !ok || time.Since(t.issued) >= 2*ticketLife || !slices.Contains(told.Tickets, t.value) {
		return nil, nil
	}
	// A refused run must not open later from a recording, either.
	delete(s.tickets, x.Run)
	finish, err := s.receiver.Admit(*told.Open)
	if err != nil {
		return nil, err
	}
	s.runs[x.Run] = newServed(s, *told.Open, x.conn, finish)
	return s.runs[x.Run], nil
}

func (s *Server) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, id)
}
