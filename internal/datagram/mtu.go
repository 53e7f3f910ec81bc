package datagram

import (
	"context"
	"fmt"
	"time"

	"wireproof/internal/wire"
)

const (
	// everywhere is the UDP payload that every IPv4 host must take.
	everywhere  = 576 - 28
	ethernet    = 1500
	probeTries  = 4
	probingTime = 2 * time.Second
)

// TooLongError says that frames of the length asked for do not fit the path.
type TooLongError struct{ Length, Most int }

func (e *TooLongError) Error() string {
	return fmt.Sprintf("-l %d does not fit the path's MTU: a datagram holds at most %d", e.Length, e.Most)
}

// fit is the most payload that a datagram of a size holds.
func fit(format wire.Format, size int) int { return (size - wire.HeaderSize) / format.Copies() }

func (s *Session) chooseLength(ctx context.Context) (int, error) {
	format, want := s.config.Format, Largest
	if format.Length > 0 {
		want = min(want, format.FrameSize(format.Length))
	}
	most := fit(format, s.largestDatagram(ctx, want))
	if ctx.Err() == nil && format.Length > most {
		return 0, &TooLongError{format.Length, most}
	}
	return most, ctx.Err()
}

// largestDatagram finds the largest size up to want that crosses the path. It
// sends probes, because many paths send no ICMP.
func (s *Session) largestDatagram(ctx context.Context, want int) int {
	f := s.flows[0]
	way := f.route.Load()
	headers := overhead(way.remote.Addr())
	good, failed := min(want, everywhere), want+1
	for deadline := time.Now().Add(probingTime); good+1 < failed && ctx.Err() == nil && time.Now().Before(deadline); {
		known, size := knownMTU(way)-headers, (good+failed)/2
		switch {
		case known <= good:
			return good
		case known < failed || failed > want:
			size = min(known, want)
		case good < ethernet-headers && ethernet-headers < failed:
			size = ethernet - headers
		}
		if s.crosses(ctx, f, size) {
			good = size
		} else {
			failed = size
		}
	}
	return good
}

// crosses sends a probe and then a small hello. If only the hello is answered,
// the probe was dropped, and there is no time-out to wait for.
func (s *Session) crosses(ctx context.Context, f *flow, size int) bool {
	for range probeTries {
		if s.greet(f, size) != nil {
			return false
		}
		_ = s.greet(f, 0)
		s.mu.Lock()
		serial, timeout := f.serial, lastRetry+2*s.rtt
		s.mu.Unlock()
		crossed := false
		s.await(ctx, timeout, func() bool {
			crossed = s.probed >= size
			return crossed || f.peer.Serial >= serial
		})
		if crossed {
			return true
		}
	}
	return false
}
