package run

import (
	"errors"
	"net/netip"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/receiver"
	"wireproof/sender"
)

var errNoFile = errors.New("the payload file did not arrive whole")

// source is where a run's payload comes from, for sending and for rebuilding.
type source struct {
	test      settings.Test
	fileSize  int
	addresses []netip.AddrPort
	pacer     *sender.Pacer
	buffers   *wire.Buffers

	mu    sync.Mutex
	file  []byte
	built payload.Source
	pool  *sender.Pool
}

// newSource takes both ends' views of the control connection, the client's
// first, for the addresses pattern.
func newSource(open control.Open, file []byte, views ...event.Socket) *source {
	s := &source{test: open.Test, fileSize: open.FileSize, file: file, pacer: sender.NewPacer(open.Test)}
	s.buffers = &wire.Buffers{Size: open.Test.BufferSize()}
	for _, view := range views {
		for _, text := range []string{view.Local, view.Remote} {
			if address, err := netip.ParseAddrPort(text); err == nil {
				s.addresses = append(s.addresses, address)
			}
		}
	}
	return s
}

func (s *source) receiveFile(piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file = piece
}

// payloads is nil at an end that lacks the payload file.
func (s *source) payloads() payload.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.built != nil || len(s.file) < s.fileSize {
		return s.built
	}
	length := s.test.FrameLength()
	if s.fileSize > 0 {
		s.built = payload.File{Bytes: s.file, Connections: s.test.Parallel}
	} else {
		s.built = payload.NewGenerator(s.test.Pattern, s.test.Seed, length, s.addresses)
	}
	if s.test.Write.LendsPages() {
		s.built = payload.NewReplay(s.built, length, s.fileSize)
	}
	return s.built
}

// rebuild returns the payload of a frame that the peer names, or nil.
func (s *source) rebuild(frame control.Frame) []byte {
	payloads := s.payloads()
	if payloads == nil || frame.Length <= 0 || frame.Length > s.test.FrameLength() {
		return nil
	}
	original := make([]byte, frame.Length)
	payloads.Fill(original, payload.PlaceOf(frame.Connection, frame.Mark))
	return original
}

// judge is for one connection's frames, which it rebuilds if this end has the payloads.
func (s *source) judge(format wire.Format, connection uint32) receiver.Judge {
	judge := receiver.Judge{Format: format, Basis: event.BasisSeed}
	if s.fileSize > 0 {
		judge.Basis = event.BasisFile
	}
	judge.Rebuild = func(original []byte, at wire.Mark) bool {
		return copy(original, s.rebuild(control.Frame{Connection: connection, Mark: at, Length: len(original)})) > 0
	}
	return judge
}

// forSending returns the payloads, and the pool if the write mode needs one.
func (s *source) forSending() (payload.Source, *sender.Pool, error) {
	payloads := s.payloads()
	if payloads == nil {
		return nil, nil, errNoFile
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if replay, ok := payloads.(payload.Replay); ok && s.pool == nil {
		s.pool, err = sender.NewPool(replay, s.test.Checksum, s.test.Write)
	}
	return payloads, s.pool, err
}

// repeats says whether some frames carry the same payload.
func (s *source) repeats() bool { return s.fileSize > 0 || s.test.Write.LendsPages() }

func (s *source) release() {
	if s.pool != nil {
		_ = s.pool.Close()
	}
}
