package launch

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/evidence"
	"wireproof/internal/session"
	"wireproof/internal/transport"
)

// message is one JSON line on the streams of ssh. One field is set, or none in a heartbeat.
//
//	here                         node
//	Setup            ->
//	                 <-          Ready, or Failure
//
// The node now receives, until the link ends. One of two things may follow:
//
//	Handover         <->         the streams become a mesh's channel to its agent
//
//	Task, Stop       ->
//	                 <-          Events; each Fault is answered with Stored
//	                 <-          Summary, or Failure
type message struct {
	Setup    *setup           `json:",omitempty"`
	Ready    *ready           `json:",omitempty"`
	Handover bool             `json:",omitempty"`
	Task     *Task            `json:",omitempty"`
	Stop     bool             `json:",omitempty"`
	Event    json.RawMessage  `json:",omitempty"`
	Fault    *evidence.Packed `json:",omitempty"`
	Stored   *stored          `json:",omitempty"`
	Summary  *event.Summary   `json:",omitempty"`
	Failure  *failure         `json:",omitempty"`
}

type setup struct {
	Token  session.Token
	Name   string
	Labels event.Labels
	// Listen is false for a node that only dials. Port 0 is the usual one, or else any.
	Listen bool
	Port   int
	// Timeout is how long the link may be silent.
	Timeout time.Duration
	// Temporary says that the program was copied for this one use.
	Temporary bool
}

type ready struct {
	Port    int
	Machine machine
	// Arrival is the address that ssh came to.
	Arrival netip.Addr
}

// stored has the event as the store left it, with the dump's path.
type stored struct {
	Kept  bool
	Event event.Mismatch
}

type failure struct{ Cause, Hint string }

// channel carries messages. Each end gives up on a silent one, as sshd may take
// hours to notice that a laptop has gone.
type channel struct {
	conn    transport.Conn
	lines   *bufio.Reader
	timeout time.Duration

	mu         sync.Mutex
	handedOver bool
}

func newChannel(conn transport.Conn, timeout time.Duration) *channel {
	c := &channel{conn: conn, timeout: timeout}
	c.lines = bufio.NewReaderSize(timedReader{c}, 64<<10)
	return c
}

// timedReader waits for ever if the link has no timeout.
type timedReader struct{ *channel }

func (r timedReader) Read(buffer []byte) (int, error) {
	var deadline time.Time
	if r.timeout > 0 {
		deadline = time.Now().Add(r.timeout)
	}
	_ = r.conn.SetReadDeadline(deadline)
	n, err := r.conn.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("it was silent for %v", r.timeout)
	}
	return n, err
}

var errHandedOver = errors.New("the link is an agent's channel now")

func (c *channel) send(m message) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handedOver {
		return errHandedOver
	}
	c.handedOver = m.Handover
	_, err = c.conn.Write(append(line, '\n'))
	return err
}

// beat sends heartbeats until the link ends.
func (c *channel) beat() {
	for c.send(message{}) == nil {
		time.Sleep(min(time.Second, c.timeout/4))
	}
}

// receive skips heartbeats.
func (c *channel) receive() (m message, err error) {
	for {
		line, err := c.lines.ReadBytes('\n')
		if err != nil {
			return m, err
		} else if string(line) != "{}\n" {
			return m, json.Unmarshal(line, &m)
		}
	}
}

// handOver returns the connection, after both ends have sent Handover.
func (c *channel) handOver() transport.Conn { return handedOver{c.conn, c.lines} }

type handedOver struct {
	transport.Conn
	early *bufio.Reader
}

func (c handedOver) Read(buffer []byte) (int, error) {
	if c.early.Buffered() > 0 {
		return c.early.Read(buffer)
	}
	return c.Conn.Read(buffer)
}
