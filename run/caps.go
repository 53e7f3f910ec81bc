package run

import (
	"errors"
	"fmt"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run/core"
)

// Caps are the largest test that a receiver takes. Zero is no cap.
type Caps struct {
	MaxRate settings.Rate
	MaxTime settings.Duration
}

func (c Caps) allow(test settings.Test) error {
	switch {
	case c.MaxRate > 0 && (test.Bitrate == 0 || test.Bitrate > c.MaxRate):
		return hint.With(fmt.Errorf("its --max-rate is %v", c.MaxRate), fmt.Sprintf("give -b %v or less", c.MaxRate))
	case c.MaxTime > 0 && (test.Limit() == 0 || test.Time > c.MaxTime):
		return hint.With(fmt.Errorf("its --max-time is %v", c.MaxTime), fmt.Sprintf("give -t %v or less", c.MaxTime))
	}
	return nil
}

// maxMemory is what the buffers of all of a receiver's runs may take.
const maxMemory = 2 * settings.MaxMemory

// load is what a server's tests are using, and how those that are over came out.
type load struct {
	mu          sync.Mutex
	memory      int64
	descriptors int
	verdict     event.Verdict
}

// Reserve refuses a test that would take from the others what they need. The
// caller must release it, with its summary if it has one.
func (s *Server) Reserve(test settings.Test) (release func(*event.Summary), err error) {
	const busy = "the receiver is busy: its runs would need"
	l := &s.load
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.memory+test.Memory() > int64(maxMemory):
		return nil, fmt.Errorf("%s more than %v of buffers", busy, maxMemory)
	case l.descriptors+test.Descriptors()+spareDescriptors > transport.DescriptorLimit():
		return nil, fmt.Errorf("%s more file descriptors than 'ulimit -n' allows", busy)
	}
	l.memory, l.descriptors = l.memory+test.Memory(), l.descriptors+test.Descriptors()
	return func(summary *event.Summary) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.memory, l.descriptors = l.memory-test.Memory(), l.descriptors-test.Descriptors()
		if summary != nil {
			l.verdict = l.verdict.Worse(summary.Verdict)
		}
	}, nil
}

func (l *load) worst() event.Verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.verdict
}

// Permits says why this receiver would not dial a test for another, with a payload file of the given size.
func (s *Server) Permits(test settings.Test, parent string, fileSize int) error {
	return s.permits(core.Spec{ID: parent, Test: test, FileSize: fileSize}, event.Forward)
}

func (s *Server) permits(spec core.Spec, outward event.Direction) error {
	if err := check(spec, outward); err != nil {
		return err
	}
	return s.allow(spec.Test)
}

// admit holds a run to the caps and to --once. Unless it is refused, the caller must finish it
// with its summary, which is then emitted, or with why it never began.
func (s *Server) admit(spec core.Spec) (finish func(*event.Summary, error), _ error) {
	if err := s.permits(spec, event.Reverse); err != nil {
		return nil, err
	}
	release, err := s.Reserve(spec.Test)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stopping.Err() != nil:
		err = errors.New("the receiver is shutting down")
	case s.Once && s.open > 0:
		err = errors.New("the receiver is busy with its one run (--once)")
	default:
		s.open++
		s.serving.Add(1)
		return func(summary *event.Summary, failure error) {
			if summary != nil {
				s.Events.Emit(summary)
			}
			release(summary)
			s.dismiss(failure)
		}, nil
	}
	release(nil)
	return nil, err
}

func (s *Server) dismiss(failure error) {
	defer s.serving.Done()
	if failure != nil && !s.Once {
		s.Complain(failure)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
	if s.Once {
		s.failure = failure
		s.stop()
	}
}
