package udp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"wireproof/internal/frame/wire"
)

const (
	// everywhere is the UDP payload that every IPv4 host must take.
	everywhere  = 576 - 28
	ethernet    = 1500
	probeTries  = 4
	probingTime = 2 * time.Second
	// probedFlows take nearly every route. Their probes go out probeBurst bytes at a time.
	probedFlows, probeBurst = 256, 64 << 10
)

// TooLongError says that frames of the length asked for do not fit the path.
type TooLongError struct{ Length, Most int }

func (e *TooLongError) Error() string {
	return fmt.Sprintf("-l %d does not fit the path's MTU: a datagram holds at most %d", e.Length, e.Most)
}

// fit is the most payload that a datagram of a size holds.
func fit(format wire.Format, size int) int { return (size - wire.HeaderSize) / format.Copies() }

func (s *Session) chooseLength(ctx context.Context) (int, error) {
	format, want := s.config.Frames.Format, cmp.Or(s.config.Longest, Largest)
	if format.Length > 0 {
		want = min(want, format.FrameSize(format.Length))
	}
	most := fit(format, s.largestDatagram(ctx, want))
	if ctx.Err() == nil && format.Length > most {
		return 0, &TooLongError{format.Length, most}
	}
	return most, ctx.Err()
}

// largestDatagram finds the largest size up to want that crosses on every flow, as their
// routes may differ. It sends probes, because many paths send no ICMP.
func (s *Session) largestDatagram(ctx context.Context, want int) int {
	flows, deadline := s.flows[:min(len(s.flows), probedFlows)], time.Now().Add(probingTime)
	for len(flows) > 0 && want > everywhere && ctx.Err() == nil && time.Now().Before(deadline) {
		want = s.largestOn(ctx, flows[0], want, deadline)
		// The others try that size together, and only those that fail are searched.
		end := min(len(flows), 1+probeBurst/want)
		flows = slices.Concat(s.probe(ctx, flows[1:end], want), flows[end:])
	}
	return want
}

func (s *Session) largestOn(ctx context.Context, f *flow, want int, deadline time.Time) int {
	way := f.route.Load()
	headers := overhead(way.remote.Addr())
	good, failed := min(want, everywhere), want+1
	for good+1 < failed && ctx.Err() == nil {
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
		if time.Now().After(deadline) {
			break
		}
	}
	return good
}

func (s *Session) crosses(ctx context.Context, f *flow, size int) bool {
	for range probeTries {
		if len(s.probe(ctx, []*flow{f}, size)) == 0 {
			return true
		}
	}
	return false
}

// probe returns the flows on which a size did not cross. A small hello follows each probe. If only
// the hello is answered, the probe was dropped, and there is no time-out to wait for.
func (s *Session) probe(ctx context.Context, flows []*flow, size int) (failed []*flow) {
	for _, f := range flows {
		_ = s.greet(f, size)
		_ = s.greet(f, 0)
	}
	s.mu.Lock()
	timeout := lastRetry + 2*s.rtt
	s.mu.Unlock()
	answering := true
	for _, f := range flows {
		crossed := false
		// On a slow link the answers come one by one, so each gets the whole time-out, until one is missing.
		answering = s.await(ctx, timeout, func() bool {
			crossed = f.probed >= size
			return crossed || f.peer.Serial >= f.serial || !answering
		}) && answering
		if !crossed {
			failed = append(failed, f)
		}
	}
	return failed
}
