//go:build lab

package lab

import (
	"testing"
	"time"

	"wireproof/internal/event"
)

func TestWireThatChangesNothingIsIntact(t *testing.T) {
	alpha, beta, wire := wired(New(t), Faults{Damage: Harmless})
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-n 8M").Exits(0)
	p.Want(wire.Segments().Struck > 0, wire.Segments().Changed == 0, wire.Passed() == 0)
}

func TestWireThatGoesBadDuringARun(t *testing.T) {
	slow := Faults{Delay: 50 * time.Millisecond}
	alpha, beta, wire := wired(New(t), slow)
	beta.Receive()
	p := alpha.Wireproof("send", beta.IP, "-t 1m -b 10M -i 0.1")
	p.Want(Find(p, func(i *event.Interval) bool { return i.BytesVerified > 0 }).Mismatches == 0)
	wire.Set(Faults{Damage: Words})
	p.Exits(1)

	wire.Set(slow)
	p = alpha.Wireproof("send", beta.IP, "-n 1M").Exits(0)
	p.Want(p.Summary().Seconds > 2*slow.Delay.Seconds())
}

// Under default settings, damage below TCP gets past the kernel and is caught.
func TestDamagePassesTCP(t *testing.T) {
	percent := map[string]int{"shift": 20, "stale": 30, "foreign": 20, "words": 99}
	Each(t, []string{"shift", "stale", "foreign", "words"}, func(l *Lab, name string) {
		faults := Faults{Damage: FaultsByName[name]}
		alpha, beta, wire := wired(l, faults)
		beta.Receive()
		p := alpha.Wireproof("send", beta.IP, "-n 64M --on-mismatch continue --ignore-discarded").Exits(1)
		counts, passed := wire.Segments(), wire.Passed()
		l.Logf("%d passed TCP of %+v", passed, counts)
		p.Want(counts.Changed >= 500, 100*passed >= percent[name]*counts.Changed)
		// The kernel agrees with the wire's arithmetic.
		p.Want(passed >= counts.Neutral, 100*(passed-counts.Neutral) <= counts.Changed)
		p.Want(passed == counts.Changed || checksumErrors(p.Summary(), beta) > 0)

		p = alpha.Wireproof("send", beta.IP).Exits(1)
		p.Want(p.Summary().Seconds <= 2, len(p.Summary().Pairs) == 1)
		Equal(p, Pairs(p.Summary(), event.Corrupt), []string{"alpha>beta"})
	})
}
