package run

import (
	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
)

// answer runs in a goroutine of its own, and may take its time.
func (r *run) answer(q *control.Question) *control.Answer {
	a := &control.Answer{}
	switch {
	case q.Inspect != nil:
		a.Host = new(r.facts())
		if s := r.streams.find(*q.Inspect); s != nil {
			a.Socket = new(s.view())
		}
	case q.Look != nil:
		a.Sighting = r.recording.Look(q.Look)
	case q.Cut != nil:
		a.TimedOut = r.mayHaveTimedOut(q.Cut)
	case q.Ending != nil:
		a.Ending = r.endingOf(*q.Ending)
	case q.Probe != nil:
		for _, id := range q.Probe {
			a.Offered = append(a.Offered, offeredOn(r.streams.find(id)))
		}
	case q.Original != nil:
		a.Payload = r.source.rebuild(*q.Original)
	case q.Capture:
		a = r.captureForFollowUp()
	case q.ChecksumErrors:
		a.ChecksumErrors = r.checksumErrors()
	case (q.OpenFlows != nil || q.SendFlows || q.EndFlows) && r.role == event.Listener:
		a = r.datagrams.Answer(q)
	case q.Resend != nil && r.role == event.Dialer:
		if err := r.resend(*q.Resend); err != nil {
			a.Error = err.Error()
		}
	}
	return a
}

// rebuilder writes the payload that was sent at a place of a connection. An end
// that lacks the payload file asks the other for it.
func (r *run) rebuilder(connection uint32) func([]byte, wire.Mark) bool {
	return func(original []byte, at wire.Mark) bool {
		if payloads := r.source.payloads(); payloads != nil {
			payloads.Fill(original, payload.PlaceOf(connection, at))
			return true
		}
		wanted := &control.Frame{Connection: connection, Mark: at, Length: len(original)}
		told := r.channel.Ask(control.Question{Original: wanted}, r.Test.StallTimeout.Std())
		return copy(original, told.Payload) == len(original)
	}
}
