package udp

import (
	"bytes"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
)

const (
	// reportEvery is short, as a sender that is too fast loses datagrams until it is told.
	reportEvery = 5 * time.Millisecond
	// Beyond busyQueue damaged datagrams that wait, the sender gets no report, and slows down. The
	// reader never waits, as other runs share it: past maxQueue or maxHeld, damage is only counted.
	busyQueue, maxQueue = 256, 1 << 14
	maxHeld             = 16 << 20
	// A frame is missing once lateFrames later ones have come, or after lateTime and a round trip.
	lateFrames, lateTime = 256, 250 * time.Millisecond
)

// unknown is a datagram from a flow's address that has a frame's length, and
// nothing of any frame. It is damage if it came in place of a frame that is missing.
type unknown struct {
	data []byte
	at   time.Time
	// It came after the frames below from, and before those from to on. to is 0 until a later one is known of.
	from, to uint64
}

// receive verifies and counts a datagram that came from a flow's address and is no message.
func (s *Session) receive(f *flow, data []byte) {
	settled := s.format.Load()
	if settled == nil || f.outward {
		return
	}
	frames := s.config.framesOf(f, *settled)
	header, ours := frames.Format.ParseHeader(data)
	intact := ours && len(data) == frames.Format.FrameSize(header.Length) &&
		frames.Format.Intact(header, data[wire.HeaderSize:])
	if !intact {
		s.mu.Lock()
		next := f.seen.highest
		s.mu.Unlock()
		header, ours = identify(data, frames, next)
	}
	s.mu.Lock()
	switch {
	case s.closed:
	case !ours:
		s.hold(f, frames.Format, data)
	case intact:
		s.count(f, frames, header, nil)
	default:
		s.count(f, frames, header, data)
	}
	s.placeUnknown(f, false)
	often := window(f.route.Load().socket.buffer, frames.Format) / 4
	owed := s.due-s.reported.due >= often || time.Since(s.reported.at) >= reportEvery
	s.mu.Unlock()
	if owed {
		s.report(f)
	}
}

// count takes a frame, with what arrived if that is damaged. It needs mu.
func (s *Session) count(f *flow, frames frame.Stream, header wire.Header, changed []byte) {
	s.due += f.seen.advance(header.Frame + 1)
	how, mismatch := f.seen.add(header.Frame, changed != nil)
	pattern, counts := frames.PatternAt(header.Mark), &s.received
	switch how {
	case duplicate:
		counts.Datagrams.Duplicates++
	case reordered:
		if changed == nil {
			counts.Datagrams.Reordered++
		}
		fallthrough
	case inOrder:
		counts.Datagrams.Received++
		if changed == nil {
			counts.Verified[pattern] += int64(header.Length)
			f.verified += int64(header.Length)
		}
	}
	if !mismatch {
		return // a copy of a damaged frame is no new damage
	}
	counts.Datagrams.Damaged++
	if len(s.damaged) == maxQueue || s.held.Load() > maxHeld {
		counts.Damaged[pattern]++
		return
	}
	s.held.Add(int64(len(changed)))
	s.damaged <- damaged{flow: f, header: header, data: bytes.Clone(changed)}
}

// hold keeps a datagram that may stand in a frame's place. An earlier run's may still
// come before the first. It needs mu.
func (s *Session) hold(f *flow, format wire.Format, data []byte) {
	if len(data) != format.FrameSize(format.Length) || s.held.Load() > maxHeld/2 ||
		bytes.HasPrefix(data, []byte(messageMagic)) || f.seen.highest == 0 && wire.HasMagic(data) {
		return
	}
	s.held.Add(int64(len(data)))
	s.unknown++
	f.unknown = append(f.unknown, unknown{data: bytes.Clone(data), at: time.Now(), from: f.seen.highest})
}

// placeUnknown counts each held datagram as the frame that is missing where it came,
// and forgets it if none is. Unless this is the last chance, it waits for late frames. It needs mu.
func (s *Session) placeUnknown(f *flow, last bool) {
	for i := len(f.unknown) - 1; i >= 0 && f.unknown[i].to == 0 && f.seen.next > f.unknown[i].from; i-- {
		f.unknown[i].to = f.seen.next
	}
	for len(f.unknown) > 0 {
		u := f.unknown[0]
		if !last && (u.to == 0 || f.seen.highest < u.to+lateFrames && time.Since(u.at) < lateTime+s.rtt) {
			return
		}
		f.unknown, s.unknown = f.unknown[1:], s.unknown-1
		s.held.Add(-int64(len(u.data)))
		if missing, found := f.seen.firstMissing(u.from, u.to); found {
			frames := s.config.framesOf(f, *s.format.Load())
			s.count(f, frames, wire.Header{Mark: frames.Format.MarkOf(missing), Length: frames.Format.Length}, u.data)
		}
	}
}

func (s *Session) report(f *flow) {
	s.mu.Lock()
	now := progress{due: s.due, arrived: s.received.Datagrams.Received + s.unknown, at: time.Now()}
	now.verified = s.received.Verified.Total()
	s.config.deliver(f.direction, now.verified-s.reported.verified)
	s.reported = now
	s.mu.Unlock()
	if len(s.damaged) < busyQueue {
		// The next one makes up for one that fails.
		_ = s.tell(
			f,
			f.route.Load(),
			message{Kind: report, Due: now.due, Arrived: now.arrived, Verified: now.verified},
			0,
		)
	}
}

// handleMessage takes a report, or the end of a flow.
func (s *Session) handleMessage(f *flow, m message) {
	switch {
	case m.Kind == report && f.outward:
		s.mu.Lock()
		if was := s.theirs; m.Due > was.due || m.Arrived > was.arrived {
			s.theirs = progress{
				max(m.Due, was.due),
				max(m.Arrived, was.arrived),
				max(m.Verified, was.verified),
				time.Now(),
			}
			s.config.deliver(f.direction, s.theirs.verified-was.verified)
		}
		s.mu.Unlock()
		s.signal()
	case m.Kind == last && !f.outward && m.Due >= 0:
		s.mu.Lock()
		if !s.closed {
			s.due += f.seen.advance(uint64(m.Due))
			s.placeUnknown(f, false)
		}
		s.mu.Unlock()
		s.report(f)
	}
}
