package capture

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"wireproof/receiver/evidence"
)

// A sighting has a few copies of the spot, and a few packets on each side of each.
const (
	maxCopies  = 3
	neighbours = 6
)

// picked is a copy of a record.
type picked struct {
	record
	// holds says that the payload covers the spot.
	holds bool
}

// Look finds a spot in the history. The receiver gives its fault too, whose
// changed half may be the only copy left of a damaged payload. A nil flow has seen nothing.
func (f *Flow) Look(spot Spot, fault *evidence.Fault) Sighting {
	if f == nil {
		return Sighting{}
	}
	f.recorder.catchUp()
	records, sent := f.pick(spot, fault)
	missed := f.recorder.Stats().Missed
	sighting := Sighting{Latest: sent.latest, LastFrame: sent.lastFrame}
	for i, r := range records {
		p, state := r.restore(sent, fault)
		sighting.Packets = append(sighting.Packets, p)
		// A copy that TCP discarded is not the one that reached the application.
		if !r.holds || r.discarded != (spot.Discarded && !r.outgoing) || r.discarded && r.seq != spot.Seq {
			continue
		}
		if at := spot.Offset - r.offset; at < int64(len(p.Payload)) {
			state = stateIf(p.Payload[at] == spot.Sent)
		}
		if !spot.Known || state == Intact && missed > 0 && !r.inOrder {
			state = Unknown
		}
		if sighting.Number == 0 || state > sighting.State {
			sighting.State, sighting.Number, sighting.Seq = state, i+1, r.seq
		}
	}
	if sighting.Number == 0 {
		return Sighting{}
	}
	return sighting
}

func stateIf(intact bool) State {
	if intact {
		return Intact
	}
	return Damaged
}

// pick copies the records around a spot out of the history.
func (f *Flow) pick(spot Spot, fault *evidence.Fault) ([]picked, *original) {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	records := slices.Collect(f.recorder.history.of(f))
	for _, r := range records {
		// A datagram whose header is damaged is known by being the fault's changed half.
		if fault != nil && fault.Mismatch.Datagram && !r.placed && r.data != nil &&
			bytes.Equal(r.data[r.headerSize:], fault.Changed) {
			r.offset, r.placed = fault.Mismatch.StreamOffset, true
		}
	}
	holds := func(r *record) bool {
		offset := f.offsetOfRecord(r)
		return f.known && r.outgoing == f.sending && offset <= spot.Offset && spot.Offset < offset+int64(r.length)
	}
	var packets []picked
	copies, next := 0, 0
	for i, r := range records {
		if !holds(r) || copies >= maxCopies && (r.discarded != spot.Discarded || copies >= 2*maxCopies) {
			continue
		}
		copies++
		for next = max(next, i-neighbours); next < min(i+neighbours+1, len(records)); next++ {
			p := picked{record: *records[next], holds: holds(records[next])}
			p.data, p.offset = slices.Clone(p.data), f.offsetOfRecord(&p.record)
			packets = append(packets, p)
		}
	}
	return packets, &original{FlowSpec: &f.FlowSpec, layout: f.layout}
}

// restore returns a record's packet, and whether its whole payload is what was sent.
func (r *picked) restore(sent *original, fault *evidence.Fault) (Packet, State) {
	p := Packet{Time: r.time, Outgoing: r.outgoing, Length: int(r.length)}
	p.Headers = r.headers[:min(r.headerSize, maxHeaders)]
	if r.data != nil {
		p.Headers, p.Payload = r.data[:r.headerSize], r.data[r.headerSize:]
	}
	if r.length == 0 {
		return p, Unknown
	}
	p.Offset = r.offset
	payload := sent.read(r.offset, p.Length)
	switch {
	case r.cut || len(payload) < p.Length:
		return p, Unknown
	case xxh3.Hash(payload) == r.hash:
		p.Payload, p.Hash = nil, r.hash
		return p, Intact
	case p.Payload == nil && fault != nil:
		at := fault.Mismatch.StreamOffset - r.offset
		to, from := min(max(at, 0), int64(len(payload))), min(max(-at, 0), int64(len(fault.Changed)))
		copy(payload[to:], fault.Changed[from:])
		if xxh3.Hash(payload) == r.hash {
			p.Payload = payload
		}
	}
	return p, Damaged
}
