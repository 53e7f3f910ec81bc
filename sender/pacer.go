package sender

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/settings"
)

// Pacer holds all of one end's connections to a rate. Nil is no limit.
type Pacer struct {
	limiter *rate.Limiter
}

// catchUp is how much lateness a pacer makes up for, as timers are coarse.
const catchUp = 50 * time.Millisecond

// NewPacer returns nil for a test without a rate.
func NewPacer(test settings.Test) *Pacer {
	if test.Bitrate == 0 {
		return nil
	}
	perSecond := float64(test.Bitrate) / 8 / float64(len(test.Directions()))
	spare := int(perSecond * catchUp.Seconds())
	limiter := rate.NewLimiter(rate.Limit(perSecond), test.BufferSize()+spare)
	// Only the first batch goes at once.
	limiter.AllowN(time.Now(), spare)
	return &Pacer{limiter}
}

// Charge takes bytes that went by another way out of the rate.
func (p *Pacer) Charge(bytes int) {
	for ; p != nil && bytes > 0; bytes -= p.limiter.Burst() {
		p.limiter.ReserveN(time.Now(), min(bytes, p.limiter.Burst()))
	}
}

// wait returns false if ctx ended before the bytes were due.
func (p *Pacer) wait(ctx context.Context, bytes int) bool {
	if p == nil {
		return ctx.Err() == nil
	}
	return p.limiter.WaitN(ctx, bytes) == nil
}
