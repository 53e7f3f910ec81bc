package udp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

const (
	// A batch is at most batchBytes, and at most batchTime at the current rate.
	batchBytes = 256 << 10
	batchTime  = time.Millisecond
	// Timers are coarse, so a sender makes up for some lateness: more at a fixed
	// rate than in a search, which a burst would mislead, or beside streams that fill the queues.
	catchUpFixed     = 50 * time.Millisecond
	catchUpSearching = 3 * time.Millisecond
	// With no report for this long beyond the round trip, what is in flight counts as lost.
	reportPatience = 100 * time.Millisecond
	drainPatience  = time.Second
	// unlucky is how many datagrams in a row a slow run may lose by chance.
	unlucky = 16
)

// window is how many frames fill half of a receive buffer, in which the kernel
// charges up to twice their size.
func window(buffer int, format wire.Format) int64 {
	return int64(max(2, buffer/2/(2*format.FrameSize(format.Length)+512)))
}

// sending is the state of the one goroutine that sends. Rates are in datagrams a second.
type sending struct {
	*Session
	format  wire.Format
	source  payload.Source
	outward []*flow
	turn    int
	writers *writers
	// most is the number of frames in a full batch.
	most    int
	limiter *rate.Limiter
	search  *search // nil at a fixed rate
	outage  outage
	// left is the payload still to send, and writtenOff the frames no longer waited for.
	left, total, writtenOff int64
}

// outage is the datagrams that have gone since one last arrived.
type outage struct {
	// arrived is the peer's count then.
	arrived, frames int64
	first, last     time.Time
}

// update takes the peer's count of arrivals, and the frames that have just been sent.
func (o *outage) update(arrived, frames int64) {
	if arrived > o.arrived {
		*o = outage{arrived: arrived}
	}
	if frames > 0 {
		o.frames, o.last = o.frames+frames, time.Now()
		o.first = cmp.Or(o.first, o.last)
	}
}

// exceeds says whether datagrams were sent in vain for longer than a limit.
func (o *outage) exceeds(limit time.Duration) bool {
	return o.frames > unlucky && o.last.Sub(o.first) > limit
}

// Send sends this end's frames until SessionConfig.Bytes are sent or ctx ends, and
// waits for the last of them to arrive.
func (s *Session) Send(ctx context.Context, source payload.Source) error {
	outward := s.flowsWhere(func(f *flow) bool { return f.outward })
	if len(outward) == 0 {
		return nil
	}
	if err := s.awaitFlows(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	w := s.newSending(outward, source)
	defer w.writers.stop()
	for ; w.left > 0 && ctx.Err() == nil; w.turn = (w.turn + 1) % len(outward) {
		if err := w.sendBatch(ctx, outward[w.turn]); err != nil {
			return err
		}
	}
	return w.drain(context.WithoutCancel(ctx))
}

func (s *Session) newSending(outward []*flow, source payload.Source) *sending {
	w := &sending{Session: s, outward: outward, left: s.config.Bytes}
	w.format, w.source = *s.format.Load(), source
	size := w.format.FrameSize(w.format.Length)
	w.most = min(maxBatch, batchBytes/size)
	w.writers = startWriters(len(outward), w.most, size)
	perSecond := float64(s.config.Bitrate) / 8 / float64(size)
	if perSecond == 0 {
		w.search = newSearch()
		perSecond = w.search.rate
	}
	// Only the first datagram goes at once.
	w.limiter = rate.NewLimiter(rate.Limit(perSecond), 1)
	w.setRate(perSecond)
	return w
}

func (w *sending) setRate(perSecond float64) {
	catchUp := catchUpFixed
	if w.search != nil || w.config.Allowance != nil {
		catchUp = catchUpSearching
	}
	w.limiter.SetLimit(rate.Limit(perSecond))
	w.limiter.SetBurst(1 + int(min(perSecond*catchUp.Seconds(), math.MaxInt32-1)))
}

func (w *sending) sendBatch(ctx context.Context, f *flow) error {
	allowed := w.awaitAllowance(ctx)
	room, err := w.awaitRoom(ctx)
	if err != nil || ctx.Err() != nil {
		return err
	}
	length := int64(w.format.Length)
	// A short run still uses every flow.
	share := w.left / length / int64(len(w.outward))
	paced := int64(float64(w.limiter.Limit()) * batchTime.Seconds())
	frames := int(max(1, min(int64(w.most), room, allowed, share, paced)))
	if w.limiter.WaitN(ctx, frames) != nil {
		<-ctx.Done() // the batch would be due after its deadline
		return nil
	}
	next := w.writers.take(f, frames)
	bytes, wireBytes := w.fill(f, next)
	if w.config.Sending != nil {
		w.config.Sending(int(wireBytes))
	}
	w.mu.Lock()
	w.sent.Datagrams.Sent += int64(frames)
	w.sent.Sent += bytes
	w.sent.Wire += wireBytes
	w.outage.update(w.theirs.arrived, int64(frames))
	w.mu.Unlock()
	w.writers.write(next)
	if w.writers.tooLarge.Load() {
		return errors.New("the path's MTU fell below the size of a datagram")
	}
	return nil
}

func (w *sending) fill(f *flow, b *batch) (bytes, wireBytes int64) {
	frames := w.config.framesOf(f, w.format)
	frames.Source = w.source
	format := frames.Format
	for i, m := range b.messages {
		length, at := int(min(w.left, int64(format.Length))), format.MarkOf(f.sent)
		datagram := b.memory[i*format.FrameSize(format.Length):][:format.FrameSize(length)]
		frames.Fill(datagram, at, length)
		m.Buffers[0] = w.config.injected(f, datagram)
		f.sent, w.total, w.left = f.sent+1, w.total+1, w.left-int64(length)
		bytes, wireBytes = bytes+int64(length), wireBytes+int64(len(datagram))
	}
	return bytes, wireBytes
}

// awaitAllowance returns how many more frames may go, once that is one or ctx has ended.
func (w *sending) awaitAllowance(ctx context.Context) int64 {
	for pause := time.Millisecond; w.config.Allowance != nil; pause = min(2*pause, reportPatience) {
		if frames := w.config.Allowance()/int64(w.format.Length) - w.total; frames > 0 {
			return frames
		}
		select {
		case <-ctx.Done():
			return 0
		case <-time.After(pause):
		}
	}
	return math.MaxInt64
}

// awaitRoom keeps the receiver's buffer from overflowing, and returns how many
// frames may go. It also passes the reports on to the search.
func (w *sending) awaitRoom(ctx context.Context) (int64, error) {
	var room int64
	var theirs progress
	var rtt time.Duration
	hasRoom := func() bool {
		theirs, rtt = w.theirs, w.rtt
		w.writtenOff = max(0, min(w.writtenOff, w.total-theirs.due))
		onPath := int64(float64(w.limiter.Limit()) * rtt.Seconds())
		room = window(w.peerBuffer, w.format) + onPath
		if w.search != nil {
			room = min(room, w.search.window(rtt))
		}
		room -= w.total - theirs.due - w.writtenOff
		return room > 0
	}
	if !w.await(ctx, 0, hasRoom) && !w.await(ctx, reportEvery+rtt, hasRoom) {
		// The latest frames may be lost, or have arrived just after a report.
		w.askForReport(min(len(w.outward), maxBatch))
		if !w.await(ctx, reportPatience+rtt, hasRoom) {
			w.writtenOff = w.total - theirs.due
		}
	}
	if w.search != nil && w.search.observe(theirs, w.total, rtt) {
		w.setRate(w.search.rate)
	}
	if w.outage.update(theirs.arrived, 0); w.outage.exceeds(w.config.StallTimeout) {
		return 0, fmt.Errorf("%w: no datagram arrived for %v", ErrBlocked, w.config.StallTimeout)
	}
	return room, nil
}

// askForReport says how far the flows that had the latest turns have got.
func (w *sending) askForReport(flows int) {
	w.writers.flush()
	for back := flows; back > 0; back-- {
		f := w.outward[(w.turn+len(w.outward)-back)%len(w.outward)]
		_ = w.tell(f, f.route.Load(), message{Kind: last, Due: int64(f.sent)}, 0)
	}
}

// drain waits until each frame has arrived or been overtaken, or the receiver is silent.
func (w *sending) drain(ctx context.Context) error {
	var theirs progress
	var rtt time.Duration
	drained := func() bool {
		theirs, rtt = w.theirs, w.rtt
		return theirs.due >= w.total
	}
	patience := drainPatience
	if w.config.Allowance != nil {
		// A share must not hold its run up.
		patience = reportPatience
	}
	for began := time.Now(); w.total > 0 && min(time.Since(began), time.Since(theirs.at)) < patience+2*rtt; {
		w.askForReport(len(w.outward))
		if w.await(ctx, reportPatience/2+rtt, drained) {
			break
		}
	}
	switch w.outage.update(theirs.arrived, 0); {
	case w.total > 0 && theirs.arrived == 0:
		return fmt.Errorf("%w: none of %d datagrams arrived", ErrBlocked, w.total)
	case w.outage.exceeds(drainPatience + 2*rtt):
		return fmt.Errorf("the path stopped delivering datagrams of %d bytes, and none of the last %v arrived",
			w.format.FrameSize(w.format.Length), w.outage.last.Sub(w.outage.first).Round(100*time.Millisecond))
	case w.total > unlucky && 2*theirs.arrived < w.total:
		return fmt.Errorf("only %d of %d datagrams arrived", theirs.arrived, w.total)
	}
	return nil
}
