package udp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/packet"
	"wireproof/internal/settings"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// The dialler takes the listener through three steps.
var (
	opening = control.Method[flowRange, control.None]{Name: "open flows"}
	// sendingAll is answered when the listener has sent its own datagrams, and ending when its counts are final.
	sendingAll = control.Method[control.None, control.None]{Name: "send flows"}
	ending     = control.Method[control.None, control.None]{Name: "end flows"}
)

// flowRange is Parallel source ports for each of the test's directions, numbered as connections from First.
type flowRange struct {
	First    uint32
	Parallel int
}

const (
	// shareConnect is how long flows may take to open beside streams.
	shareConnect = 1500 * time.Millisecond
	// shareBitrate bounds what they send, since a datagram costs far more than a segment.
	shareBitrate = 100e6
)

// Config is what the carrier needs of a run.
type Config struct {
	Run       *core.Run
	Peer      *core.Peer
	Channel   *control.Channel
	Recording *capture.Recording
	Token     session.Token
	// Share says how much payload this end may send beside the streams, in all. It is nil if none may go.
	Share func() int64
}

// Carrier is one end's datagrams: all the data under -u, and otherwise a share
// beside the streams. It has at most one Session. Any goroutine may call it.
type Carrier struct {
	Config
	// port is the listener's, as this end knows it.
	port int
	// lifetime ends sending.
	lifetime context.Context
	stop     context.CancelFunc
	senders  sync.WaitGroup

	mu      sync.Mutex
	session *Session
	closed  bool
}

func newCarrier(config Config, port netip.AddrPort) *Carrier {
	c := &Carrier{Config: config, port: int(port.Port())}
	c.lifetime, c.stop = context.WithCancel(c.Run.Stopping)
	c.Peer.Include(c.addTo)
	return c
}

// NewListener returns the listener's carrier. The port is nil if it has no IP address.
func NewListener(config Config, port *Port) *Carrier {
	c := newCarrier(config, transport.AddrPort(config.Channel.Conn.LocalAddr()))
	opening.Handle(
		c.Channel,
		func(wanted flowRange) (control.None, error) { return control.None{}, c.accept(port, wanted) },
	)
	sendingAll.Handle(c.Channel, func(control.None) (control.None, error) {
		c.send()
		return control.None{}, nil
	})
	ending.Handle(c.Channel, func(control.None) (control.None, error) {
		c.Close()
		return control.None{}, nil
	})
	return c
}

func (c *Carrier) accept(port *Port, wanted flowRange) error {
	switch {
	case port == nil:
		return errors.New("it does not listen on an IP address")
	case !c.Run.Test.UDP && c.Share == nil:
		return errors.New("it takes none beside these connections")
	case wanted.Parallel < 1 || wanted.Parallel > settings.MaxFlows:
		return errors.New("the flows are malformed")
	}
	s, err := port.Accept(c.sessionConfig(wanted))
	if err != nil {
		return err
	}
	return c.adopt(s)
}

func (c *Carrier) sessionConfig(wanted flowRange) SessionConfig {
	test, ways := c.Run.Test, int64(len(c.Run.Test.Directions()))
	config := SessionConfig{
		Token: string(c.Token), Secret: c.Channel.Secret,
		Parallel: wanted.Parallel, Directions: test.Directions(), First: wanted.First,
		Frames: c.frames(), Longest: test.MSS, Bytes: math.MaxInt64, Bitrate: int64(test.Bitrate) / ways,
		ConnectTimeout: test.ConnectTimeout.Std(), StallTimeout: test.StallTimeout.Std(),
		Options: transport.Options{Bind: test.Bind, Device: test.BindDevice, Tuning: core.Tuning(test)},
		Damaged: c.report, Routed: c.record,
	}
	switch {
	case !test.UDP:
		config.Bitrate, config.Allowance = min(cmp.Or(config.Bitrate, shareBitrate), shareBitrate), c.Share
		config.Sending, config.Delivered = c.Run.Payloads.Pacer.Charge, c.Run.Deliver
		config.ConnectTimeout = min(config.ConnectTimeout, shareConnect)
	case test.Bytes > 0 && c.Run.Outward() == event.Forward:
		config.Bytes = int64(test.Bytes)/ways + int64(test.Bytes)%ways
	case test.Bytes > 0:
		config.Bytes = int64(test.Bytes) / ways
	}
	return config
}

// frames describes those of every flow. Only -u sends a payload file, or takes the length from -l.
func (c *Carrier) frames() frame.Stream {
	test := c.Run.Test
	format := wire.Format{Checksum: test.Checksum}
	if test.UDP {
		format.Mirror, format.Length = test.Mirrored(), int(test.Length)
	}
	if test.UDP && test.PayloadFile != "" {
		// An end that lacks the file has the mirror to go by, and its reader must not wait for the peer.
		return frame.Stream{Format: format, Source: c.Run.Payloads.Stream(format, 0).Source, Basis: event.BasisFile}
	}
	return frame.Stream{Format: format, Source: c.Run.Payloads.Generator(Largest), Basis: event.BasisSeed}
}

// adopt makes a session the carrier's, or closes it.
func (c *Carrier) adopt(s *Session) error {
	c.mu.Lock()
	refused := c.closed || c.session != nil
	if !refused {
		c.session = s
	}
	c.mu.Unlock()
	if refused {
		s.Close()
		return errors.New("the run takes no more connections")
	}
	if c.Run.Test.UDP {
		c.Run.AddConnections(c.Run.Test.Connections())
	}
	return nil
}

// send returns when this end's datagrams have been sent, and have arrived or been lost.
func (c *Carrier) send() {
	c.mu.Lock()
	s, closed := c.session, c.closed
	if s == nil || closed {
		c.mu.Unlock()
		return
	}
	c.senders.Add(1)
	c.mu.Unlock()
	defer c.senders.Done()
	if !c.Run.AwaitBegin() || !c.Run.Tests(c.Run.Outward()) {
		return
	}
	// A payload file comes after the flows have opened.
	source := s.config.Frames.Source
	if source == nil {
		source = c.frames().Source
	}
	if source == nil {
		c.fail(core.ErrNoFile)
	} else if err := s.Send(c.lifetime, source); err != nil {
		c.fail(err)
	}
}

// fail ends a run under -u. Beside streams, it only records why there were no datagrams.
func (c *Carrier) fail(err error) {
	blocked := core.Blocked{Reason: err.Error()}
	if errors.Is(err, ErrBlocked) {
		blocked.Port = c.port
	}
	if !c.Run.Test.UDP {
		c.Run.SetBlocked(blocked)
		return
	}
	if blocked.Port != 0 {
		_, listener := event.Orient(c.Run.Outward(), c.Run.Local.Node(), c.Peer.Node())
		c.Run.Note(fmt.Sprintf("TCP gets through, but -u also needs UDP port %d open to %s, and its answers let back. "+
			"Proxies, and some IPv6 firewalls, pass no datagram without a checksum.", c.port, listener.Name))
	}
	c.Run.Lose(blocked.Reason)
}

// Close ends the session, and takes no other.
func (c *Carrier) Close() {
	c.mu.Lock()
	s, first := c.session, !c.closed
	c.closed = true
	c.mu.Unlock()
	c.stop()
	c.senders.Wait()
	if s == nil {
		return
	}
	if s.Close(); first && c.Run.Test.UDP {
		for _, flow := range s.results() {
			c.Run.AddFlow(flow)
		}
	}
}

// addTo leaves a share's payload out. It counts only where it takes the place of the streams'.
func (c *Carrier) addTo(account *core.Account) {
	c.mu.Lock()
	s := c.session
	c.mu.Unlock()
	if s == nil {
		return
	}
	sent, received := s.Counts()
	if !c.Run.Test.UDP {
		sent.Sent, received.Verified = 0, core.PerPattern{}
	}
	sent.Unreliable = sent.Sent
	account.Of(c.Run.Outward()).Add(sent)
	account.Of(c.Run.Inward()).Add(received)
}

func (c *Carrier) report(d Damage) {
	f, id := evidence.FaultOf(d.Evidence), frame.StreamID{Connection: d.Frames.Connection}
	c.Run.Describe(f, core.Plan{ID: id, Direction: c.Run.Inward()}, d.Frames, d.At)
	c.Run.Report(c.Peer, f, d.Sockets, func(f *evidence.Fault) { c.Recording.Collect(f, id) })
}

// record takes a flow before any frame can be on it, and again if NAT moves it.
func (c *Carrier) record(local, remote netip.AddrPort, frames frame.Stream) {
	if !c.Run.Test.Capture {
		return
	}
	if frames.Source == nil {
		frames = c.Run.Payloads.Stream(frames.Format, frames.Connection)
	}
	c.Recording.Add(frame.StreamID{Connection: frames.Connection}, &capture.Tap{FlowSpec: capture.FlowSpec{
		Local: local.String(), Remote: remote.String(), Protocol: packet.UDP, Stream: frames,
	}})
}

// Dialer is the dialler's carrier. It implements core.Carrier, for -u.
type Dialer struct {
	*Carrier
	remote netip.AddrPort
	ports  []int
	inject Injector
}

// NewDialer takes the source port of each flow, or nil, and an Injector, or nil.
func NewDialer(config Config, ports []int, inject Injector) *Dialer {
	remote := transport.AddrPort(config.Channel.Conn.RemoteAddr())
	return &Dialer{Carrier: newCarrier(config, remote), remote: remote, ports: ports, inject: inject}
}

// Open opens a flow for each of the test's connections.
func (d *Dialer) Open() error {
	err := d.open(d.Run.Stopping, d.Run.Test.Parallel)
	if _, tooLong := errors.AsType[*TooLongError](err); tooLong {
		return hint.With(err, "leave -l out to fill the MTU")
	} else if errors.Is(err, ErrBlocked) {
		d.fail(err)
		return transport.Mark(err, transport.ErrUnreachable)
	}
	return err
}

func (d *Dialer) open(ctx context.Context, parallel int) error {
	if !d.remote.IsValid() {
		return errors.New("datagrams need a receiver with an IP address")
	} else if Available != nil {
		return Available
	}
	count := parallel * len(d.Run.Test.Directions())
	wanted := flowRange{First: d.Run.Number(uint32(count)), Parallel: parallel}
	if _, err := opening.Call(ctx, d.Channel, wanted); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s cannot take datagrams: %w", d.Run.Address, err))
	}
	config := d.sessionConfig(wanted)
	config.Ports, config.Inject = d.ports, d.inject
	s, err := Dial(ctx, d.remote, config)
	if err != nil {
		return err
	}
	return d.adopt(s)
}

// Carry returns when both ends have sent their datagrams. A loss shows on the channel.
func (d *Dialer) Carry() {
	d.mu.Lock()
	opened := d.session != nil
	d.mu.Unlock()
	if opened {
		var theirs sync.WaitGroup
		theirs.Go(func() { _, _ = sendingAll.Call(d.Run.Connected, d.Channel, control.None{}) })
		d.send()
		theirs.Wait()
	}
}

// Share carries datagrams beside the streams until ctx ends, on some flows each way.
func (d *Dialer) Share(ctx context.Context, parallel int) {
	if d.ports != nil {
		// The user has chosen the ports, perhaps to choose the route.
		parallel = min(parallel, d.Run.Test.Parallel)
	}
	if err := d.open(ctx, parallel); err != nil {
		if ctx.Err() == nil {
			d.fail(err)
		}
		return
	}
	var carrying sync.WaitGroup
	carrying.Go(d.Carry)
	<-ctx.Done()
	d.stop()
	d.senders.Wait()
	_, _ = ending.Call(d.Run.Connected, d.Channel, control.None{})
	carrying.Wait()
}
