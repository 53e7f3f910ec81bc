package run

import (
	"errors"
	"net/netip"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/settings"
	"wireproof/internal/wire"
	"wireproof/sender"
)

// supply is where a run's payload comes from, for sending and for rebuilding.
type supply struct {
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

// newSupply takes both ends' views of the control connection, the dialler's
// first, for the addresses pattern.
func newSupply(open opening, file []byte, views ...event.Socket) *supply {
	s := &supply{test: open.Test, fileSize: open.FileSize, file: file, pacer: sender.NewPacer(open.Test)}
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

func (s *supply) receiveFile(piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file = make([]byte, 0, s.fileSize)
	}
	if len(s.file)+len(piece) <= s.fileSize {
		s.file = append(s.file, piece...)
	}
}

// source is nil at an end that lacks the payload file.
func (s *supply) source() payload.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.built != nil || len(s.file) < s.fileSize {
		return s.built
	}
	length := s.test.FrameLength()
	if s.fileSize > 0 {
		s.built = payload.File{Bytes: s.file, Length: length, Lanes: s.test.Parallel}
	} else {
		s.built = payload.NewGenerator(s.test.Pattern, s.test.Seed, length, s.addresses)
	}
	if s.test.Write.LendsPages() {
		s.built = payload.NewReplay(s.built, length, s.fileSize)
	}
	return s.built
}

// forSending returns the source, and the pool if the write mode needs one.
func (s *supply) forSending() (payload.Source, *sender.Pool, error) {
	source := s.source()
	if source == nil {
		return nil, nil, errors.New("the payload file did not arrive whole")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if replay, ok := source.(payload.Replay); ok && s.pool == nil {
		s.pool, err = sender.NewPool(replay, s.test.Checksum, s.test.Write)
	}
	return source, s.pool, err
}

// repeats says whether some frames carry the same payload.
func (s *supply) repeats() bool { return s.fileSize > 0 || s.test.Write.LendsPages() }

func (s *supply) release() {
	if s.pool != nil {
		_ = s.pool.Close()
	}
}
