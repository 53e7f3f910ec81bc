package http

import (
	"net/http"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// maxUses lets a proxy retry a request, and bounds what a recording gets while its run is open.
const maxUses = 3

// maxSlices is the most requests that one use may be divided into.
const maxSlices = 1024

// numbers remembers the latest requests.
type numbers [1 << 14]seen

// seen is one request.
type seen struct {
	number uint64
	uses   float32
	// writtenTo is the connection that took the whole of a download.
	writtenTo *connOutcome
}

func (n *numbers) slot(number uint64) *seen { return &n[number%uint64(len(n))] }

// use counts a request for some share of its body, since a cache may fetch one in slices.
// A request that is too old to be counted is spent.
func (n *numbers) use(number uint64, share float32) (first, spent bool) {
	slot := n.slot(number)
	if slot.number > number {
		return false, true
	} else if first = slot.number < number; first {
		*slot = seen{number: number}
	}
	slot.uses, slot.writtenTo = slot.uses+max(share, 1.0/maxSlices), nil
	return first, slot.uses > maxUses
}

// serve calls progress before each read and write of a body.
func (s *served) serve(x *exchange, progress func()) {
	if x.Frames != nil {
		defer x.endWith(s.Connected)()
	}
	body, err := decompress(x.r.Header, readerFunc(func(buffer []byte) (int, error) {
		progress()
		return x.r.Body.Read(buffer)
	}))
	switch {
	case x.Frames != nil && !x.Frames.isSound(s.Test.Format()):
		http.Error(x.w, "the body is too large for its kind of request", http.StatusBadRequest)
	case x.Frames != nil && x.Frames.Direction == event.Reverse:
		s.download(x, progress)
	case err != nil:
		x.drain()
		x.reply(&reply{Damaged: true, Result: &verified{Lost: transport.Ending(err)}})
	case x.Frames != nil:
		s.upload(x, body, progress)
	case x.Note != nil:
		raw, err := x.Note.read(body)
		if err != nil {
			x.reply(&reply{Damaged: true})
			return
		}
		told, fault := decode[note](raw, x.Note)
		x.reply(s.take(x, told, fault))
	}
}

func (s *served) upload(x *exchange, body *decoded, progress func()) {
	damaged := false
	answer := &reply{Result: s.verify(s.Stopping, x.request, x.Frames.Part, body, func(fault *evidence.Fault) {
		damaged = true
		s.reportIn(x.request, x.r.Header, s.peer, transport.Describe(x.conn.Conn), fault)
	})}
	s.mu.Lock()
	s.verified.Add(core.Counts{Verified: answer.Result.Counts.Verified})
	s.mu.Unlock()
	if damaged {
		answer.Faults = s.faultsOf(x.Number)
		progress()
	}
	x.reply(answer)
}

func (s *served) keepForReply(_ *core.Peer, fault *evidence.Fault) {
	packed := s.Payloads.Pack(fault)
	s.mu.Lock()
	defer s.mu.Unlock()
	if number := fault.Mismatch.Request; len(s.found[number]) < maxUnsent {
		s.found[number] = append(s.found[number], packed)
	}
}

// faultsOf waits until a request's faults are stored.
func (s *served) faultsOf(number uint64) []*evidence.Packed {
	s.Faults.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.found, number)
	return s.found[number]
}
