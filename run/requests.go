package run

import (
	"context"
	"math/rand/v2"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/receiver"
	"wireproof/receiver/evidence"
	"wireproof/sender"
)

// This file lends the parts of a run to package web, whose frames travel in
// requests and not in streams.

// Runner is a Job's Transport that carries a run in its own way.
type Runner interface {
	Run(ctx context.Context, end End, job Job, open control.Open) (*event.Summary, error)
}

// HTTPServer serves the connections to a Server that speak HTTP.
type HTTPServer interface {
	// ServeConn is a session.HTTPHandler.
	ServeConn(conn transport.Conn, proved func())
	// Close is called once every run has ended.
	Close()
}

// Admit holds a run to the server's caps and to --once. Unless it is refused,
// the caller must finish it with its summary, which is then emitted.
func (s *Server) Admit(open control.Open) (finish func(*event.Summary), err error) {
	leave, err := s.admit(open, rand.Uint64(), func() *run { return nil })
	return func(summary *event.Summary) {
		s.Events.Emit(summary)
		leave(summary, nil)
	}, err
}

// Stopping says whether the server wants its runs to drain.
func (s *Server) Stopping() bool { return s.stopping.Err() != nil }

// Tuning is what the job's flags set on a data socket.
func (j Job) Tuning() transport.Tuning { return tuning(j.Test) }

// Local describes this end of a run.
type Local struct{ hosts *hosts }

// NewLocal takes the run's first connection.
func NewLocal(end End, conn transport.Conn, role event.Role) Local {
	return Local{newHosts(end, conn, role)}
}

// Greeting is this end's account of itself.
func (l Local) Greeting() control.Greeting { return l.hosts.self }

// Facts describes this host, with what its counters have gained.
func (l Local) Facts() event.Host { return l.hosts.facts() }

// Path says whether the data stays on one host, and whether the dialler reached the listener's own address.
func Path(dialer, listener control.Greeting) (loopback, direct bool) {
	both := hosts{self: dialer, peer: listener}
	return both.onLoopback(), both.direct(event.Dialer)
}

// Attribute says which run and which hosts a mismatch of known direction is of.
func Attribute(m *event.Mismatch, open control.Open, dialer, listener event.Host) {
	event.Stamp(m)
	m.Run, m.Parent, m.Seed, m.Command = open.Run, open.Parent, event.Hex64(open.Test.Seed), open.Command
	from, to := event.Orient(m.Direction, dialer, listener)
	m.Hosts, m.Sender, m.Receiver = []event.Host{from, to}, from.Node, to.Node
}

// Frames makes a run's frames, and rebuilds them as evidence.
type Frames struct{ source *source }

// NewFrames takes the payload file at the end that has it.
func NewFrames(open control.Open, file []byte) Frames {
	return Frames{newSource(open, file, open.Dialer.Socket)}
}

// Stream returns a stream that lacks only its format, place, length and shape.
func (f Frames) Stream() (sender.Config, error) {
	s := f.source
	payloads, _, err := s.forSending()
	return sender.Config{
		Source: payloads, Pacer: s.pacer, Buffers: s.buffers, Turn: s.test.Turn(),
		Mode: s.test.Write, WriteSize: s.test.LargestWrite(),
	}, err
}

// Buffers are for the run's readers.
func (f Frames) Buffers() *wire.Buffers { return f.source.buffers }

// Judge is for one connection's frames.
func (f Frames) Judge(format wire.Format, connection uint32) receiver.Judge {
	return f.source.judge(format, connection)
}

// PatternAt returns a frame's index in a control.PerPattern, and its pattern's name.
func (f Frames) PatternAt(connection uint32, at wire.Mark) (int, string) {
	index := payload.PatternOf(f.source.payloads(), connection, at)
	return index, patternName(index)
}

// Pack makes a fault small, for the other end's Unpack.
func (f Frames) Pack(fault *evidence.Fault) *evidence.Packed { return f.source.pack(fault) }

// Unpack gives a fault its halves again.
func (f Frames) Unpack(packed *evidence.Packed) *evidence.Fault {
	return packed.Unpack(f.source.originalOf)
}

// Signature is equal for two faults whose damage begins alike, and zero for one whose halves are equal.
func Signature(f *evidence.Fault) uint64 {
	if s := signatureOf(f); s != nil {
		return uint64(s.offset+1)<<8 | uint64(s.arrived)
	}
	return 0
}
