package core

import (
	"context"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/receiver"
	"wireproof/receiver/evidence"
	"wireproof/sender"
)

// Plan is what one stream carries, be that a connection or the body of a request.
type Plan struct {
	ID        frame.StreamID
	Direction event.Direction
	Shape     settings.Shape
	// First is the place of the first frame, and Bytes the payload of all.
	First wire.Mark `json:",omitzero"`
	Bytes int64
	// Earlier is the damage that a retry's frame had at its last attempt.
	Earlier Signature `json:",omitzero"`
}

// Sending describes a planned stream to its sender.
func (r *Run) Sending(plan Plan, format wire.Format) (sender.Config, error) {
	pool, err := r.Payloads.forSending()
	return sender.Config{
		Stream: r.Payloads.Stream(format, plan.ID.Connection), First: plan.First, Bytes: plan.Bytes, Shape: plan.Shape,
		Pool: pool, Pacer: r.Payloads.Pacer, Buffers: r.Payloads.buffers,
		Turn: r.Test.Turn(), Mode: r.Test.Write, WriteSize: r.Test.LargestWrite(),
	}, err
}

// Verify reads a planned stream to its end, or until damaged returns an error.
// A slow reader speeds up when ctx ends.
func (r *Run) Verify(
	ctx context.Context, from io.Reader, plan Plan, stream frame.Stream, tally *receiver.Tally,
	damaged func(*frame.Damage) error,
) error {
	if plan.Shape == settings.SlowReader {
		from = receiver.Slowly(ctx, from)
	}
	reader := frame.NewReader(from, stream.Format, plan.First, r.Payloads.buffers, r.Test.Turn())
	return receiver.Verify(reader, stream, tally, damaged)
}

// Describe says where in the run a fault lies, from its stream and the place of its first frame.
func (r *Run) Describe(f *evidence.Fault, plan Plan, stream frame.Stream, at wire.Mark) {
	m := &f.Mismatch
	m.Direction, m.Connection, m.Attempt = plan.Direction, plan.ID.Connection, plan.ID.Attempt
	_, stamped := stream.Source.(*payload.Generator)
	m.Shape, m.Pattern, m.Stamped = string(plan.Shape), patternName(stream.PatternAt(at)), stamped
	if plan.Earlier.Known && plan.Earlier == SignatureOf(f) {
		m.Notes = append(m.Notes,
			"The same damage came back at the same place in this frame: it depends on the content.")
	}
}
