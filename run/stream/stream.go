package stream

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/receiver"
	"wireproof/receiver/capture"
	"wireproof/run/core"
	"wireproof/sender"
)

// stream is this end of one data connection.
type stream struct {
	Plan
	*socket
	sending bool
	window  *sender.Window
	sent    sender.Progress
	tally   receiver.Tally
	// arriving reads the connection, at the end that receives. arrived counts
	// its bytes, and waiting says that it is being read.
	arriving io.Reader
	arrived  atomic.Int64
	waiting  atomic.Bool
	// settled gets the receiver's word on a stream with a wait.
	settled chan settlement

	// The stream's goroutine owns the rest until done is closed.
	done    chan struct{}
	endedAt time.Time
	ending  *frame.Ending
	// carried counts the payload of all the frames, damaged ones included.
	carried int64
	attempt core.Attempt
	// cutShort says, at the receiver, that the path ended a stream with a wait, and that this is no damage.
	cutShort bool
}

// Read lets the watchdog see whether bytes arrive while they are waited for.
func (s *stream) Read(buffer []byte) (int, error) {
	s.waiting.Store(true)
	n, err := s.arriving.Read(buffer)
	s.arrived.Add(int64(n))
	s.waiting.Store(false)
	s.tap.KeepUp()
	return n, err
}

func (s *stream) isDone() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// addTo counts the stream's progress.
func (s *stream) addTo(account *core.Account) {
	outward := s.Direction
	if !s.sending {
		outward = outward.Opposite()
	}
	account.Of(outward).Wire += s.sent.Written.Load() + s.conn.Written
	if s.isFirst() && s.Wait == 0 {
		account.Of(outward).Sent += s.sent.Payload.Load()
	}
	if !s.Repeat {
		account.Of(s.Direction).AddTally(&s.tally)
	}
}

func (s *stream) verified() int64 {
	var counts core.Counts
	counts.AddTally(&s.tally)
	return counts.Verified.Total()
}

// socket is a data connection that can still be described once it is closed.
type socket struct {
	conn   *session.Conn
	opened time.Time
	// peerView is the other end's socket, as of the handshake.
	peerView event.Socket
	// peerLabel is its IPv6 flow label, where the run keeps those.
	peerLabel uint32
	// abandoned says that this end gave the connection up, and has said why.
	abandoned atomic.Bool
	tap       *capture.Tap

	mu       sync.Mutex
	lastView *event.Socket
	closing  func()
}

// view describes this end of the connection, as it is or as it was last.
func (s *socket) view() event.Socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastView != nil {
		return *s.lastView
	}
	return transport.Describe(s.conn.Conn)
}

func (s *socket) sockets(sending bool) core.Sockets {
	both := core.Sockets{Sender: s.peerView, Receiver: s.view(), Opened: s.opened, EndToEnd: true}
	if sending {
		both.Sender, both.Receiver = both.Receiver, both.Sender
	}
	return both
}

// beforeEnd has a function called just before the connection closes, or now if it has.
func (s *socket) beforeEnd(closing func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing = closing; s.lastView != nil {
		closing()
	}
}

// end closes the connection in the given way, unless it is closed already.
func (s *socket) end(how func(transport.Conn) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastView != nil {
		return
	}
	if s.lastView = new(transport.Describe(s.conn.Conn)); s.closing != nil {
		s.closing()
	}
	_ = how(s.conn.Conn)
}

func (s *socket) reset() {
	s.abandoned.Store(true)
	s.end(transport.Conn.Reset)
}
