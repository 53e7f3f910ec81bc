package http

import (
	"net/http"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/sender"
)

// maxUses lets a proxy retry a request, and bounds what a recording gets while its run is open.
const maxUses = 3

// numbers remembers the latest requests.
type numbers [1 << 14]seen

// seen is one request.
type seen struct {
	number uint64
	uses   uint8
	// writtenTo is the connection that took the whole of a download.
	writtenTo *connOutcome
}

func (n *numbers) slot(number uint64) *seen { return &n[number%uint64(len(n))] }

// use returns more than maxUses for a request that is too old to be counted.
func (n *numbers) use(number uint64) uint8 {
	slot := n.slot(number)
	switch {
	case slot.number > number:
		return maxUses + 1
	case slot.number < number:
		*slot = seen{number: number}
	}
	slot.uses, slot.writtenTo = min(slot.uses, maxUses)+1, nil
	return slot.uses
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
	answer := &reply{Result: s.verify(s.Stopping, x.request, body, func(fault *evidence.Fault) {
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

func (s *served) download(x *exchange, progress func()) {
	stream, err := s.Sending(x.Frames.Plan, s.formatOf(x.request))
	if err != nil {
		http.Error(x.w, err.Error(), http.StatusBadRequest)
		return
	}
	length, controller := x.Frames.size(stream.Format), http.NewResponseController(x.w)
	// HTTP/1.0, which nginx speaks by default, ends a body of no stated length by
	// closing. A receiver that is killed would then pass for a truncation.
	if x.Frames.Chunked && x.r.ProtoAtLeast(1, 1) {
		length = -1
	}
	if x.r.Close {
		// The body may still be in the socket's buffer when net/http closes, and a reset would go unseen.
		x.conn.linger.Store(int64(s.Test.StallTimeout))
	}
	x.begin(http.StatusOK, answer{}, length)
	// Otherwise net/http joins small writes, and states the length of a small body.
	flush := stream.Shape == settings.Trickle || stream.Shape == settings.Sizes || stream.WriteSize > 0 || length < 0
	err = writeBody(stream, func(data []byte) (int, error) {
		progress()
		n, err := x.w.Write(data)
		if err == nil && flush {
			err = controller.Flush()
		}
		return n, err
	})
	if err != nil {
		// Returning would end the body as if it were whole.
		panic(http.ErrAbortHandler)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot := s.numbers.slot(x.Number); slot.number == x.Number {
		slot.writtenTo = x.conn.outcome
	}
}

// delivered says whether this end wrote all of a download, to a connection that did not then fail.
func (s *served) delivered(number uint64) bool {
	s.mu.Lock()
	slot := *s.numbers.slot(number)
	s.mu.Unlock()
	wait := min(sender.ShortestTimeout, s.Test.StallTimeout.Std()/2)
	return slot.number == number && slot.writtenTo != nil && slot.writtenTo.survived(wait)
}
