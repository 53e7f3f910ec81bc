package cmd

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// blockedTime is how long a process that was terminated waits for a stream to take one chunk.
	blockedTime = 3 * time.Second
	chunkSize   = 64 << 10
)

var errBlocked = errors.New("it is blocked, and wireproof was told to stop")

// stream is a standard stream or the log. It remembers its first error, so that renderers need not.
type stream struct {
	name string
	to   io.Writer
	// terminated, if set, is closed when a write must no longer block for good.
	terminated <-chan struct{}

	mu  sync.Mutex
	err error
	// chunk is a copy of what is being written, since a write that was given up still reads it.
	chunk     []byte
	abandoned bool
}

func (s *stream) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminated == nil {
		n, err = s.to.Write(p)
	} else {
		n, err = s.writeUnlessBlocked(p)
	}
	if err != nil {
		err = fmt.Errorf("cannot write to %s: %w", s.name, err)
	}
	if s.err == nil {
		s.err = err
	}
	return n, err
}

// writeUnlessBlocked writes in another goroutine, as an inherited file has no deadlines.
func (s *stream) writeUnlessBlocked(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		if s.abandoned {
			return n, errBlocked
		}
		s.chunk = append(s.chunk[:0], chunk...)
		written := make(chan error, 1)
		go func() {
			_, err := s.to.Write(s.chunk)
			written <- err
		}()
		if err := s.await(written); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (s *stream) await(written <-chan error) error {
	select {
	case err := <-written:
		return err
	case <-s.terminated:
	}
	select {
	case err := <-written:
		return err
	case <-time.After(blockedTime):
		s.abandoned = true
		return errBlocked
	}
}

func (s *stream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func isBrokenPipe(err error) bool {
	const windowsPipeEnded, windowsPipeClosing = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsPipeEnded) || errors.Is(err, windowsPipeClosing))
}
