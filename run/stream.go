package run

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/receiver"
	"wireproof/receiver/recording"
	"wireproof/sender"
)

// stream is this end of one data connection.
type stream struct {
	control.Plan
	*socket
	format  wire.Format
	sending bool
	window  *sender.Window
	sent    sender.Progress
	read    reception
	// arriving reads the connection, at the end that receives.
	arriving io.Reader
	// discarded counts the damaged segments that a capture found.
	discarded atomic.Int64

	done latch
	// The stream's goroutine owns its outcome until done opens.
	outcome
}

// reception is how far a receiving stream has got. Any goroutine may read it.
type reception struct {
	// arrived counts bytes. due is the next frame's offset, which is larger once bytes were lost.
	arrived, due atomic.Int64
	waiting      atomic.Bool
	verified     [payload.NotGenerated + 1]atomic.Int64
}

type outcome struct {
	endedAt time.Time
	ending  *receiver.Ending
	// carried counts the payload of all the frames, damaged ones included.
	carried    int64
	mismatches int64
	// damage is where the stream's latest damage lay, if it had any.
	damage *signature
}

// Read lets the watchdog see whether bytes arrive while they are waited for.
func (s *stream) Read(buffer []byte) (int, error) {
	s.read.waiting.Store(true)
	n, err := s.arriving.Read(buffer)
	s.read.arrived.Add(int64(n))
	s.read.waiting.Store(false)
	s.tap.KeepUp()
	return n, err
}

// addTo counts the stream's progress.
func (s *stream) addTo(counts *control.Counts) {
	counts.Wire += s.sent.Written.Load() + s.conn.Written
	if s.ID.Attempt == 0 {
		counts.Sent += s.sent.Payload.Load()
	}
	for pattern := range s.read.verified {
		counts.Verified[pattern] += s.read.verified[pattern].Load()
	}
}

func (s *stream) bytesVerified() int64 {
	var counts control.Counts
	s.addTo(&counts)
	return counts.Verified.Total()
}

// flow describes a stream as the dialler sees it.
func (s *stream) flow() event.Flow {
	flow := event.Flow{Direction: s.Direction, Connection: s.ID.Connection}
	flow.Sender, flow.Receiver = event.Orient(s.Direction, s.view(), s.peerView)
	flow.SourcePort = event.SourcePort(s.Direction, flow.Sender, flow.Receiver)
	return flow
}

// socket is a data connection that can still be described once it is closed.
type socket struct {
	conn   *session.Conn
	opened time.Time
	// peerView is the other end's socket, as of the handshake.
	peerView event.Socket
	// abandoned says that this end gave the connection up, and has said why.
	abandoned atomic.Bool
	tap       *recording.Tap

	mu       sync.Mutex
	lastView *event.Socket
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

// end closes the connection in the given way, unless it is closed already.
func (s *socket) end(how func(transport.Conn) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastView == nil {
		s.lastView = new(transport.Describe(s.conn.Conn))
		_ = how(s.conn.Conn)
	}
}

func (s *socket) reset() {
	s.abandoned.Store(true)
	s.end(transport.Conn.Reset)
}
