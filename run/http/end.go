package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/receiver"
	"wireproof/receiver/evidence"
	"wireproof/run"
	"wireproof/sender"
)

const (
	forward = event.Forward
	reverse = event.Reverse
)

// end is what the dialler and a receiver both have of a run.
type end struct {
	control.Open
	node     run.End
	role     event.Role
	local    run.Local
	frames   run.Frames
	faults   *evidence.Pipeline
	progress run.Progress
	// shared says that this is one of several receivers, which need not get both directions.
	shared bool
}

// Emit implements event.Sink.
func (e *end) Emit(told event.Event) {
	told.Head().Run, told.Head().Parent = e.Run, e.Parent
	e.node.Events.Emit(event.Stamp(told))
}

func (e *end) formatOf(r *request) wire.Format {
	format := e.Test.Format()
	format.Key = keyOf(e.node.Token, r)
	return format
}

// streamOf describes a request's body to its sender.
func (e *end) streamOf(r *request) (sender.Config, error) {
	stream, err := e.frames.Stream()
	stream.Format, stream.Connection, stream.Shape = e.formatOf(r), r.Frames.Connection, r.Frames.Shape
	stream.First, stream.Bytes = r.Frames.First, r.Frames.Bytes
	return stream, err
}

// maxSurplus is how far a body that is too long is read.
const maxSurplus = 1 << 20

// verify reads a body of frames, and gives found each fault that is certain.
// The body must end in io.EOF only where HTTP says that it is whole. The
// result's Cut is not counted yet.
func (e *end) verify(ctx context.Context, r *request, body io.Reader, found func(*evidence.Fault)) *verified {
	f, format, v := r.Frames, e.formatOf(r), &verified{}
	body = io.LimitReader(body, f.size(format)+maxSurplus)
	if f.Shape == settings.SlowReader {
		body = receiver.Slowly(ctx, body)
	}
	reader := receiver.NewReader(body, format, f.First, e.frames.Buffers(), e.Test.Turn())
	judge, ending := e.frames.Judge(format, f.Connection), &receiver.Ending{Trailer: f.trailer(format), Normal: true}
	for {
		frame, damage, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return v
		} else if damage == nil {
			pattern, _ := e.frames.PatternAt(f.Connection, frame.Mark)
			v.Verified[pattern] += int64(len(frame.Payload))
			continue
		}
		if damage.Cause != nil && !damage.EndedCleanly() {
			v.Lost = transport.Ending(damage.Cause)
		}
		proof := judge.Examine(damage, ending)
		if proof == nil {
			continue
		}
		pattern := e.describe(&proof.Mismatch, r, damage.Due)
		if onlyCut(judge, damage) {
			v.Cut = e.frames.Pack(proof.Clone())
			continue
		}
		v.Damaged[pattern] += proof.Mismatch.Frames
		if e.Test.OnMismatch == settings.Retry {
			v.Extents = append(v.Extents, extent{damage.Due, proof.PayloadBytes, run.Signature(&proof.Fault)})
		}
		found(&proof.Fault)
	}
}

// onlyCut says whether all that is wrong with a body may be that it ended early.
func onlyCut(judge receiver.Judge, damage *receiver.Damage) bool {
	// A header's first bytes are known without its payload.
	const known = 24
	var due [wire.HeaderSize]byte
	judge.Format.PutHeader(due[:], wire.Header{Mark: damage.Due})
	begun := damage.Received[:min(known, len(damage.Received))]
	return damage.Cause != nil && bytes.HasPrefix(due[:], begun) && judge.Examine(damage, nil) == nil
}

// describe says where in the run a mismatch lies, and returns its pattern's index.
func (e *end) describe(m *event.Mismatch, r *request, at wire.Mark) (pattern int) {
	f := r.Frames
	pattern, m.Pattern = e.frames.PatternAt(f.Connection, at)
	m.Direction, m.Connection, m.Attempt, m.Shape = f.Direction, f.Connection, f.Attempt, string(f.Shape)
	m.Stamped, m.Request = e.FileSize == 0, r.Number
	m.Notes = append(m.Notes, inRequest(r.Number, f.method(), f.size(e.Test.Format()), f.First.Offset, f.Chunked))
	return pattern
}

// submit says whose a fault is, and hands it to the pipeline. The listener's socket is as it sees it.
func (e *end) submit(fault *evidence.Fault, r *request, listener control.Greeting) {
	m := &fault.Mismatch
	run.Attribute(m, e.Open, e.Dialer.Host, listener.Host)
	hosts, command := m.Hosts, m.Command
	m.Hosts, m.Command = nil, ""
	e.faults.Submit(fault, func(fault *evidence.Fault) {
		m := &fault.Mismatch
		m.Hosts, m.Command = hosts, command
		if r.Frames != nil && m.Connection != 0 {
			from, to := event.Orient(m.Direction, r.Frames.Socket, listener.Socket)
			m.SetFlow(from, to, r.Frames.Opened)
		}
	})
}

// inRequest notes the request that a mismatch was found in.
func inRequest(number uint64, method string, size, from int64, chunked bool) string {
	length := "a fixed length"
	if chunked {
		length = "no stated length"
	}
	return fmt.Sprintf("This was %s request %d. Its body of %s was sent with %s, and began at stream offset %d.",
		method, number, phrase.Counted(size, "byte"), length, from)
}
