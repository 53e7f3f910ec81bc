package run

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
)

func TestACleanRunIsIntactAndItsIntervalsAddUp(t *testing.T) {
	for _, flags := range []string{"-b 8M", "-b 8M -R --shape churn", "-b 8M --bidir --shape all", "-n 3M --mirror"} {
		inLab(t, func(l *lab) {
			s, _ := l.send("-P 3 "+flags, event.Intact)
			l.agrees(s)
			var verified int64
			for _, interval := range all[*event.Interval](&l.near) {
				verified += interval.BytesVerified
			}
			if verified != s.BytesVerified || verified != s.BytesSent || s.Via != "" {
				l.Errorf("%s: intervals have %d bytes of %+v", flags, verified, s)
			}
		})
	}
}

func TestEachStreamIsItemised(t *testing.T) {
	inLab(t, func(l *lab) {
		l.only(1, after(5000, flipping), faithfully)
		job, streams, sum := l.job("-P 1 --bidir -n 400K -l 10K --on-mismatch continue"), 0, FlowResult{}
		job.OnStream = func(r FlowResult) {
			streams++
			sum.BytesVerified, sum.Mismatches = sum.BytesVerified+r.BytesVerified, sum.Mismatches+r.Mismatches
		}
		s, err := l.dial(l.Context(), job)
		if err != nil || streams != 2 || sum.BytesVerified != s.BytesVerified || sum.Mismatches != s.Mismatches {
			l.Errorf("%v: %d streams add up to %+v in %+v", err, streams, sum, s)
		}
	})
}

func TestAStallTakesItsTimeoutAndAnIdleStreamIsNone(t *testing.T) {
	inLab(t, func(l *lab) {
		l.only(2, after(50_000, swallowing), faithfully)
		s, took := l.send("-P 3 -t 0 -b 8M --stall-timeout 20", event.Incomplete)
		if !mentions(s.Reasons, "stalled") || took < 20*time.Second || took > 25*time.Second {
			l.Errorf("after %v: %q", took, s.Reasons)
		}
		l.agrees(s)
	})
	inLab(t, func(l *lab) {
		// Each connection waits half a minute for its turn.
		l.send("-P 4 -t 2m -b 1k --stall-timeout 2", event.Intact)
	})
}

func TestALostControlConnectionIsIncomplete(t *testing.T) {
	for reason, way := range map[string]copier{"no heartbeat for 5s": swallowing, "connection reset": resetting} {
		inLab(t, func(l *lab) {
			l.only(0, faithfully, after(9000, way))
			if s, _ := l.send("-P 2 -t 0 -b 1M --stall-timeout 5", event.Incomplete); !mentions(s.Reasons[:1], reason) {
				l.Errorf("want %q first: %q", reason, s.Reasons)
			}
		})
	}
}

func TestEitherEndDrainsAtASignal(t *testing.T) {
	inLab(t, func(l *lab) {
		time.AfterFunc(3*time.Second, l.stopServer)
		s, took := l.send("-t 0 -b 8M --bidir --shape churn", event.Intact)
		<-l.served
		l.agrees(s)
		if !mentions(s.Notes, "far was told to stop") || took > 4*time.Second {
			l.Errorf("after %v: %q", took, s.Notes)
		}
	})
	inLab(t, func(l *lab) {
		ctx, stop := context.WithTimeout(l.Context(), 3*time.Second)
		defer stop()
		s, err := l.dial(ctx, l.job("-t 0 -b 8M"))
		if err != nil || s.Verdict != event.Intact || s.Notes != nil {
			l.Fatalf("%v, %+v", err, s)
		}
		l.agrees(s)
		if !mentions(all[*event.Summary](&l.far)[0].Notes, "near was told to stop") {
			l.Error("the server does not say who stopped")
		}
	})
}

func TestReconnectRunsItsFullTimeAndListsEachGap(t *testing.T) {
	inLab(t, func(l *lab) {
		// With -P 1, every other connection is a data connection.
		l.through(func(n int) (copier, copier) {
			if n == 1 || n == 3 {
				return after(200_000, resetting), faithfully
			}
			return faithfully, faithfully
		})
		s, took := l.send("-P 1 -t 20 -b 1M --reconnect", event.Incomplete)
		if len(s.Gaps) != 2 || s.Connections != 3 || took.Round(time.Second) != 20*time.Second {
			l.Errorf("after %v: %+v", took, s)
		}
		l.stopServer()
		<-l.served
		for _, s := range append(all[*event.Summary](&l.far), s) {
			if mentions(s.Notes, "early") {
				l.Errorf("the %s says %q", s.Role, s.Notes)
			}
		}
		if starts := all[*event.Start](&l.near); len(starts) != 1 {
			l.Errorf("%d starts", len(starts))
		}
	})
	inLab(t, func(l *lab) {
		time.AfterFunc(time.Second, func() { _ = l.network.Close() })
		l.only(1, after(200_000, resetting), faithfully)
		s, took := l.send("-P 1 -t 20 -b 1M --reconnect", event.Incomplete)
		if len(s.Gaps) != 1 || s.Gaps[0].To.Sub(s.Gaps[0].From) < 18*time.Second || took > 21*time.Second {
			l.Errorf("a receiver that never came back, after %v: %+v", took, s.Gaps)
		}
	})
}

// flippingPayload flips a bit at a place in a stream's first frame.
func flippingPayload(at int64) copier {
	return func(to io.Writer, from io.Reader) error {
		var seen []byte
		for b := make([]byte, 1); !wire.HasMagic(seen); seen = append(seen[max(0, len(seen)-7):], b[0]) {
			if _, err := io.ReadFull(from, b); err != nil {
				return faithfully(to, from)
			}
			_, _ = to.Write(b)
		}
		return after(wire.HeaderSize+at, flipping)(to, from)
	}
}

func TestRetries(t *testing.T) {
	for _, way := range []string{"", "-R"} {
		for _, c := range []struct {
			// places has where each connection in turn is damaged.
			places []int64
			want   event.Retries
		}{
			{[]int64{500}, event.Retries{Recovered: 1}},
			{[]int64{500, 600, 700}, event.Retries{Failed: 1}},
			{[]int64{500, 500, 500}, event.Retries{Failed: 1, ContentDependent: 1}},
		} {
			inLab(t, func(l *lab) {
				l.through(func(n int) (copier, copier) {
					if n == 0 || n > len(c.places) {
						return faithfully, faithfully
					}
					return flippingPayload(c.places[n-1]), flippingPayload(c.places[n-1])
				})
				s, _ := l.send("-P 1 -n 40K -l 10K --on-mismatch retry --retries 2 "+way, event.Corrupt)
				l.agrees(s)
				last := all[*event.Mismatch](&l.near)[len(c.places)-1]
				if *s.Retries != c.want || s.Mismatches != int64(len(c.places)) ||
					mentions(last.Notes, "depends on the content") != (c.want.ContentDependent > 0) {
					l.Errorf("%q, %v: %+v, %d mismatches, %q", way, c.places, s.Retries, s.Mismatches, last.Notes)
				}
			})
		}
	}
}

func TestRetriesStopSoonAfterTheRun(t *testing.T) {
	inLab(t, func(l *lab) {
		damaging := slowLink(1e6, func(packet []byte) {
			if len(packet) == packetSize {
				packet[700]++
			}
		})
		l.through(func(n int) (copier, copier) {
			if n == 0 {
				return faithfully, faithfully
			}
			return damaging, faithfully
		})
		s, took := l.send("-P 4 -t 2 -l 16K --on-mismatch retry --retries 100", event.Corrupt)
		if s.Retries.Unfinished == 0 || took > 3*time.Second+10*time.Second {
			l.Errorf("after %v: %+v", took, s.Retries)
		}
	})
}

func TestTheOtherDirectionIsUntested(t *testing.T) {
	for flags, want := range map[string]string{"": "reverse", "-R": "forward", "--bidir": ""} {
		inLab(t, func(l *lab) {
			s, _ := l.send("-P 1 -n 1K --ignore-discarded "+flags, event.Intact)
			var got string
			for _, untested := range s.Untested {
				got += string(untested.Kind)
				if strings.Contains(untested.Command, "-R") != (flags == "") {
					l.Errorf("%q: %s", flags, untested.Command)
				}
			}
			if got != want {
				l.Errorf("%q: %+v", flags, s.Untested)
			}
		})
	}
}
