package udp

import (
	"bytes"
	"time"

	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

// reportEvery is short, as a sender that is too fast loses datagrams until it hears.
const reportEvery = 5 * time.Millisecond

// receive verifies and counts a datagram that came from a flow's address and is no message.
func (s *Session) receive(f *flow, data []byte) {
	settled := s.format.Load()
	s.receiving.RLock()
	defer s.receiving.RUnlock()
	if settled == nil || f.outward || s.closed {
		return
	}
	format := f.keyed(*settled)
	header, ok := format.ParseHeader(data)
	if ok && len(data) == format.FrameSize(header.Length) && format.Intact(header, data[wire.HeaderSize:]) {
		s.count(f, format, header, false)
		return
	}
	s.mu.Lock()
	next := f.seen.highest
	s.mu.Unlock()
	header, ours := identify(data, format, s.config.Source, f.connection, next)
	if ours && s.count(f, format, header, true) {
		s.damaged <- damaged{flow: f, header: header, data: bytes.Clone(data)}
	}
}

// count says whether a frame is a new mismatch: a copy of a damaged one is not.
func (s *Session) count(f *flow, format wire.Format, header wire.Header, damaged bool) bool {
	pattern, now := payload.PatternOf(s.config.Source, f.connection, header.Mark), time.Now()
	often := window(f.route.Load().socket.buffer, format) / 4
	s.mu.Lock()
	s.due += f.seen.advance(header.Frame + 1)
	how, mismatch := f.seen.add(header.Frame, damaged)
	switch how {
	case duplicate:
		s.counts.Datagrams.Duplicates++
	case reordered:
		s.counts.Datagrams.Reordered++
		fallthrough
	case inOrder:
		s.counts.Datagrams.Received++
		if !damaged {
			s.counts.Verified[pattern] += int64(header.Length)
			f.verified += int64(header.Length)
		}
	}
	if mismatch {
		s.counts.Datagrams.Damaged++
		f.damaged++
	}
	owed := s.due-s.reported.due >= often || now.Sub(s.reported.at) >= reportEvery
	s.mu.Unlock()
	if owed {
		s.report(f)
	}
	return mismatch
}

func (s *Session) report(f *flow) {
	s.mu.Lock()
	s.reported = progress{due: s.due, arrived: s.counts.Datagrams.Received, at: time.Now()}
	m := message{Kind: report, Due: s.due, Arrived: s.counts.Datagrams.Received}
	s.mu.Unlock()
	_ = s.tell(f, f.route.Load(), m, 0) // the next one makes up for it
}

// hear takes a report, or the end of a flow.
func (s *Session) hear(f *flow, m message) {
	switch {
	case m.Kind == report && f.outward:
		s.mu.Lock()
		if m.Due > s.heard.due || m.Arrived > s.heard.arrived {
			s.heard = progress{due: max(m.Due, s.heard.due), arrived: max(m.Arrived, s.heard.arrived), at: time.Now()}
		}
		s.mu.Unlock()
		s.signal()
	case m.Kind == last && !f.outward && m.Due >= 0:
		s.mu.Lock()
		s.due += f.seen.advance(uint64(m.Due))
		s.mu.Unlock()
		s.report(f)
	}
}
