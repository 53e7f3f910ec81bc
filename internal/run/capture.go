package run

import (
	"sync"

	"wireproof/internal/capture"
	"wireproof/internal/control"
	"wireproof/internal/event"
	"wireproof/internal/evidence"
	"wireproof/internal/packet"
	"wireproof/internal/settings"
	"wireproof/internal/transport"
	"wireproof/internal/wire"
	"wireproof/report/say"
)

// recording is this end's packet capture, which may start at any time. Any goroutine may call it.
type recording struct {
	run *run

	mu       sync.Mutex
	recorder *capture.Recorder
	failure  error
	finished bool
	// open holds the connections to record, whether or not a capture has started.
	open      map[*socket]control.StreamID
	datagrams map[uint32]datagramFlow
	// The control connection's two directions.
	controlIn, controlOut *capture.Flow
}

func newRecording(r *run) *recording {
	return &recording{run: r, open: map[*socket]control.StreamID{}, datagrams: map[uint32]datagramFlow{}}
}

// startCapture records the run's connections from now on, and reports the segments that TCP discards as mismatches.
func (r *run) startCapture() error {
	c := r.capture
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recorder != nil || c.failure != nil || c.finished {
		return c.failure
	}
	c.recorder, c.failure = capture.Start()
	if c.failure != nil {
		return c.failure
	}
	in, out := r.channel.Formats()
	c.controlIn = c.watchTCP(capture.FlowSpec{Format: in, Way: capture.Incoming}, r.hosts.self.Socket)
	c.controlOut = c.watchTCP(capture.FlowSpec{Format: out, Way: capture.Outgoing}, r.hosts.self.Socket)
	for s, id := range c.open {
		c.record(id, s)
	}
	return nil
}

// captureIfAsked carries out --capture. An end that cannot says so, and the run goes on.
func (r *run) captureIfAsked() {
	if !r.Test.Capture {
		return
	}
	if err := r.startCapture(); err != nil {
		sentence := say.CannotCapture(r.hosts.self.Host.Node, err)
		r.state.note(sentence)
		r.events.Emit(&event.Notice{Message: sentence})
	}
}

// add takes a data connection before any frame can be on it.
func (c *recording) add(id control.StreamID, s *socket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.open[s]; known {
		return
	}
	c.open[s] = id
	if c.recorder != nil {
		c.record(id, s)
	}
}

// remove takes a connection that has ended.
func (c *recording) remove(s *socket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, s)
	if flow := s.captured.Load(); flow != nil {
		flow.Close()
	}
}

func (c *recording) record(id control.StreamID, s *socket) {
	r := c.run
	if _, bare := transport.Raw(s.conn.Conn); !bare {
		return // its packets do not hold the frames as they are
	}
	stream := r.framesOf(id)
	if !r.Test.IgnoreDiscarded {
		stream.OnDiscard = func(f *evidence.Fault, at wire.Mark) { r.reportDiscarded(f, at, id, s) }
	}
	s.captured.Store(c.watchTCP(stream, s.view()))
}

// framesOf says how to rebuild a stream. The control connection cannot be rebuilt.
func (r *run) framesOf(id control.StreamID) capture.FlowSpec {
	if id.Connection == 0 {
		return capture.FlowSpec{}
	}
	return capture.FlowSpec{
		Format: r.streams.formatOf(id), Lone: id.Attempt > 0,
		Rebuild: func(payload []byte, at wire.Mark) bool { return r.rebuild(payload, id.Connection, at) },
	}
}

func (c *recording) watchTCP(stream capture.FlowSpec, view event.Socket) *capture.Flow {
	stream.Local, stream.Remote, stream.Protocol = view.Local, view.Remote, packet.TCP
	return c.watch(stream)
}

func (c *recording) watch(stream capture.FlowSpec) *capture.Flow {
	flow, err := c.recorder.Watch(stream)
	if err != nil {
		c.run.state.note(say.CannotCapture(c.run.hosts.self.Host.Node, err))
	}
	return flow
}

func (c *recording) current() *capture.Recorder {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recorder
}

// stats is zero without a capture.
func (c *recording) stats() capture.Stats {
	if recorder := c.current(); recorder != nil {
		return recorder.Stats()
	}
	return capture.Stats{}
}

// finish reports the last discarded segments, and says what the capture could not see.
func (c *recording) finish() {
	c.mu.Lock()
	c.finished = true
	c.mu.Unlock()
	recorder := c.current()
	if recorder == nil {
		return
	}
	recorder.Finish()
	r, stats := c.run, c.stats()
	node, counts := r.hosts.self.Host.Node, r.counts()
	if stats.Missed > 0 {
		r.state.note(say.CaptureMissed(node, stats.Missed, stats.Packets))
	}
	if stats.Unexplained > 0 {
		r.state.note(say.CaptureUnexplained(node, stats.Unexplained))
	}
	if r.Test.Capture && !stats.SawFrames && counts.Sent+counts.Verified.Total() > 0 {
		r.state.note(say.CaptureBlind(node))
	}
}

func (c *recording) close() {
	if recorder := c.current(); recorder != nil {
		recorder.Close()
	}
}

// reportDiscarded takes a damaged segment that never reached the stream's reader.
func (r *run) reportDiscarded(f *evidence.Fault, at wire.Mark, id control.StreamID, s *socket) {
	if r.Test.IgnoreDiscarded {
		return
	}
	c := carrier{r.streams.find(id), r}
	if c.stream == nil {
		c.stream = &stream{Plan: control.Plan{ID: id}} // the segment came before the dialler's word on its stream
	}
	m, pattern := &f.Mismatch, c.patternAt(r.source.payloads(), at)
	m.Attempt, m.Shape, m.Pattern = id.Attempt, string(c.Shape), patternName(pattern)
	m.Stamped, m.Original = !r.source.repeats(), c.judge().Basis
	r.streams.count(func(counts *control.Counts) {
		counts.Damaged[pattern]++
		counts.Discarded++
	})
	c.discarded.Add(1)
	if r.Test.OnMismatch == settings.Abort {
		r.state.stop()
	}
	r.submit(f, flow{id: id, opened: s.opened, ours: s.view(), theirs: s.peerView})
}
