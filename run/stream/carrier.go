// Package stream carries a run's frames over connections of their own. The dialler
// opens them all. Each is a stream, which carries data one way and has one goroutine at each end.
package stream

import (
	"fmt"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/capture"
	"wireproof/run/core"
	"wireproof/sender"
)

// Plan is what one connection carries.
type Plan struct {
	core.Plan
	// Duration ends the stream before the run ends, unless it is zero.
	Duration time.Duration `json:",omitempty"`
	// Wait is how long the reader stops, or a reply is held back. It is zero under other shapes.
	Wait time.Duration `json:",omitempty"`
	// Pinned says that the source port was chosen, and must decide the route.
	Pinned bool `json:",omitempty"`
	// Repeat says that the stream only shows whether an earlier one's cut recurs.
	Repeat bool `json:",omitempty"`
}

// isFirst is false for a stream that sends something again.
func (p Plan) isFirst() bool { return p.ID.Attempt == 0 }

// The dialler says what each connection that has joined is to carry. The listener holds a
// connection until then, since its reply may have been damaged.
var (
	openingFirst = control.Method[[]Plan, control.None]{Name: "streams"}
	openedLater  = control.Message[Plan]{Name: "stream"}
	// resending asks the dialler, which alone can connect, to open a stream and carry it to its end.
	resending = control.Method[Plan, control.None]{Name: "resend"}
	// inspecting asks for the other end's view of a connection.
	inspecting = control.Method[frame.StreamID, *event.Socket]{Name: "socket"}
)

// Config is what the carrier needs of a run.
type Config struct {
	Run       *core.Run
	Peer      *core.Peer
	Channel   *control.Channel
	Recording *capture.Recording
	// Watch, if set, sees each connection before it carries. It returns what to call just before that closes.
	Watch func(Connection) (closing func())
}

// Connection is a stream, as others may watch it.
type Connection struct {
	Conn    transport.Conn
	Plan    core.Plan
	Sockets core.Sockets
}

// Carrier is one end's streams. Any goroutine may call it.
type Carrier struct {
	Config
	streams streams
	windows windows
	// A cut reply is no evidence about other cuts, nor they about it.
	cuts, replyCuts cuts
	disallowed      disallowed
	// resend has a stream opened and carried to its end.
	resend     func(Plan) error
	background sync.WaitGroup
}

// Listen returns the listener's carrier, whose connections come through Join.
func Listen(config Config) *Carrier {
	c := newCarrier(config)
	c.resend = func(plan Plan) error {
		ctx, cancel := c.Run.Within(2 * c.Run.Test.StallTimeout.Std())
		defer cancel()
		_, err := resending.Call(ctx, c.Channel, plan)
		return err
	}
	openedLater.Handle(c.Channel, c.confirm)
	openingFirst.Handle(c.Channel, func(plans []Plan) (control.None, error) {
		for _, plan := range plans {
			c.confirm(plan)
		}
		return control.None{}, nil
	})
	return c
}

func newCarrier(config Config) *Carrier {
	c := &Carrier{Config: config}
	c.streams.init()
	c.Peer.Include(c.streams.addTo)
	c.Recording.Find = func(id frame.StreamID) *capture.Tap {
		if s := c.streams.find(id); s != nil {
			return s.tap
		}
		return nil
	}
	inspecting.Handle(c.Channel, func(id frame.StreamID) (*event.Socket, error) {
		if s := c.streams.find(id); s != nil {
			return new(s.view()), nil
		}
		return nil, nil
	})
	c.serveWindows()
	c.serveCuts()
	c.serveSettlements()
	c.serveProbes()
	c.background.Go(c.reportReached)
	c.background.Go(c.watchForStalls)
	c.background.Go(func() {
		<-c.Run.Connected.Done()
		c.streams.resetAll()
	})
	return c
}

// Join replies to a data connection at the listener, and holds it until the dialler confirms it.
func (c *Carrier) Join(conn *session.Conn, join *control.Join, reply *control.Reply) error {
	if err := transport.Tune(conn.Conn, core.Tuning(c.Run.Test)); err != nil {
		return err
	}
	offered := offer{c.newSocket(join.ID, conn, join.Socket), join.Try}
	reply.Socket = transport.Describe(conn.Conn)
	return c.streams.offer(join.ID, offered, c.Run.Test.Descriptors(), func(replaced *socket) {
		if replaced != nil {
			c.Recording.Remove(join.ID, replaced.tap)
		}
		c.Recording.Add(join.ID, offered.tap)
		_ = session.Reply(conn, reply)
	})
}

// confirm carries a connection that has joined.
func (c *Carrier) confirm(plan Plan) {
	offered := c.streams.take(plan.ID)
	if offered == nil {
		c.Run.Lose(fmt.Sprintf("connection %d never reached the receiver", plan.ID.Connection))
		return
	}
	if plan.Pinned {
		_ = transport.Tune(offered.conn.Conn, transport.Tuning{Pinned: true, KeepLabel: c.Run.KeepLabels})
	}
	if s, err := c.add(plan, offered); err != nil {
		c.Run.Lose(err.Error())
	} else {
		go c.carry(s)
	}
}

// add makes a stream of a connection. The caller must carry it.
func (c *Carrier) add(plan Plan, socket *socket) (*stream, error) {
	s := &stream{Plan: plan, socket: socket, sending: plan.Direction == c.Run.Outward(), done: make(chan struct{})}
	if plan.Wait > 0 {
		s.settled = make(chan settlement, 1)
	}
	// A window would keep a stopped reader's path from filling.
	if s.sending && plan.isFirst() && plan.Shape != settings.StoppedReader {
		s.window = c.newWindow()
	}
	if err := c.streams.add(s); err != nil {
		return nil, err
	}
	if plan.isFirst() {
		c.Run.Opened(s.conn.Conn, plan.Direction)
	}
	return s, nil
}

func (c *Carrier) formatOf(id frame.StreamID) wire.Format {
	format := c.Run.Test.Format()
	format.Key = wire.NewKey(c.Channel.Secret, uint64(id.Connection), id.Frame, uint64(id.Attempt))
	if c.isWindowed() && id.Attempt == 0 && c.Run.Test.Length == 0 && format.Length > sender.ShortFrame {
		format.Short = sender.ShortFrame
	}
	return format
}

// framesOf describes a stream's frames.
func (c *Carrier) framesOf(id frame.StreamID) frame.Stream {
	return c.Run.Payloads.Stream(c.formatOf(id), id.Connection)
}

// Close waits until no stream is running, and takes no more.
func (c *Carrier) Close() { c.streams.close() }

// Wait returns once the run is no longer connected, and the carrier's goroutines have ended.
func (c *Carrier) Wait() { c.background.Wait() }
