package http

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
	"wireproof/receiver"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// bodies is what both ends need to write and to verify a run's bodies of frames.
type bodies struct {
	*core.Run
	token session.Token
}

func (b bodies) formatOf(r *request) wire.Format {
	format := b.Test.Format()
	format.Key = keyOf(b.token, r)
	return format
}

// maxSurplus is how far a body that is too long is read.
const maxSurplus = 1 << 20

// verify reads a body of frames, or only a part of one, and gives found each fault that is certain.
// The result's Cut is not counted yet. A slow reader speeds up when ctx ends.
func (b bodies) verify(
	ctx context.Context, r *request, only *part, body *decoded, found func(*evidence.Fault),
) *verified {
	plan, stream, v := r.Frames.Plan, b.Payloads.Stream(b.formatOf(r), r.Frames.ID.Connection), &verified{}
	report := func(f *evidence.Fault) {
		v.Counts.AddMismatch(&f.Mismatch)
		found(f)
	}
	body.wrapper = wrapperNamed(r.Frames.Wrapper)
	from := io.LimitReader(body, r.Frames.size(stream.Format)+maxSurplus)
	var spliced *splice
	if only != nil {
		var within part
		plan, within = only.narrow(plan, stream.Format)
		sent, _ := b.Sending(plan, stream.Format)
		spliced = newSplice(sent, within, body)
		from = spliced
	}
	ending := &frame.Ending{Trailer: stream.Format.TrailerOf(plan.First, plan.Bytes), Normal: true}
	var tally receiver.Tally
	_ = b.Verify(ctx, from, plan, stream, &tally, func(damage *frame.Damage) error {
		if damage.Cause != nil && !damage.EndedCleanly() && body.broken == nil {
			v.Lost = transport.Ending(damage.Cause)
		}
		proof := stream.Examine(damage, ending)
		if proof == nil {
			return nil
		} else if spliced != nil {
			spliced.trim(proof)
		}
		f := evidence.FaultOf(proof)
		b.Describe(f, plan, stream, damage.Due)
		b.describeRequest(&f.Mismatch, r, only, body)
		if stream.OnlyCut(damage) && bytes.HasPrefix(f.Original, f.Changed) {
			v.Cut = b.Payloads.Pack(f.Clone())
			return nil
		}
		// A frame that is sent again is whole and new, so it would show nothing of a part or of a cache's copy.
		if b.Test.OnMismatch == settings.Retry && only == nil && !r.Frames.Seekable {
			v.Extents = append(v.Extents, core.ExtentOf(damage.Due, proof))
		}
		report(f)
		return nil
	})
	switch {
	case v.Counts.Mismatches() > 0:
	case body.broken != nil:
		f := body.fault()
		m := &f.Mismatch
		m.Direction, m.Connection, m.Attempt = plan.Direction, plan.ID.Connection, plan.ID.Attempt
		m.Frame = plan.First.Frame
		b.describeRequest(m, r, only, body)
		report(f)
	case body.short && v.Cut == nil:
		v.Lost = "had a " + body.form() + " body that lacked its end"
	}
	if v.Counts.Wire = body.arrived; only == nil {
		v.Counts.AddTally(&tally)
	} else if !v.isDamaged() && v.Lost == "" {
		v.Counts.Verified = only.payload(r.Frames.Plan, stream)
	}
	return v
}

// describeRequest notes the request that a mismatch was found in.
func (b bodies) describeRequest(m *event.Mismatch, r *request, only *part, body *decoded) {
	f, length := r.Frames, "a fixed length"
	if f.Chunked {
		length = "no stated length"
	}
	m.Request, m.RequestKind = r.Number, string(f.Kind)
	if f.Cacheable {
		// Several requests have these frames.
		m.Segment = int64(r.Number)
	}
	whole := part{To: f.size(b.Test.Format())}
	only = cmp.Or(only, &whole)
	note := fmt.Sprintf("This was %s request %d. Its body of %s was sent with %s, and began at stream offset %d.",
		f.method(), r.Number, phrase.Counted(only.size(), "byte"), length, f.First.Offset+only.From)
	if f.byteRange != "" {
		note += " The request had 'Range: " + f.byteRange + "'."
	}
	if form := body.form(); form != "" {
		note += " It arrived as " + form + ", and sizes and offsets are those of the frames inside."
	}
	m.Notes = append(m.Notes, note)
}

// reportIn takes a fault in a request with the given headers, which a gateway may have quoted
// among the bytes. The listener's socket is as it sees it.
func (b bodies) reportIn(r *request, header http.Header, peer *core.Peer, listener event.Socket, f *evidence.Fault) {
	f.Withhold(secret.OfHeaders(r.Withheld, header, f.Changed))
	var on core.Sockets
	if m := &f.Mismatch; m.OnControl() {
		m.Direction, m.Frame, m.Request = b.Inward(), r.Number, r.Number
	} else {
		on.Sender, on.Receiver = event.Orient(m.Direction, r.Frames.Socket, listener)
		on.Opened = r.Frames.Opened
	}
	b.Report(peer, f, on)
}

// conclude sums a run up, at either end.
func (b bodies) conclude(requests tally, untested []event.Untested) *event.Summary {
	s := b.Conclude()
	requests.addTo(s)
	s.Untested = append(s.Untested, untested...)
	if !s.Loopback && !b.Test.IgnoreDiscarded {
		s.Untested = append(s.Untested, core.DiscardsUnseen("requests do not show it", ""))
	}
	return s
}
