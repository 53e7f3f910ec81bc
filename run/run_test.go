package run

import (
	"context"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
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
		job, streams, sum := l.job("-P 1 --bidir -n 400K -l 10K --on-mismatch continue"), 0, control.StreamResult{}
		job.OnStream = func(r control.StreamResult) {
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

func TestRetries(t *testing.T) {
	for _, way := range []string{"", "-R"} {
		flags := "-P 1 -n 40K -l 10K --on-mismatch retry --retries 2 " + way
		damaging := func(l *lab, connections int) {
			l.through(func(n int) (copier, copier) {
				if n == 0 || n > connections {
					return faithfully, faithfully
				}
				return after(5000, flipping), after(5000, flipping)
			})
		}
		for connections, want := range map[int]event.Retries{1: {Recovered: 1}, 3: {Failed: 1}} {
			inLab(t, func(l *lab) {
				damaging(l, connections)
				s, _ := l.send(flags, event.Corrupt)
				// Handshakes differ in length, so the same place may or may not be struck again.
				s.Retries.ContentDependent = 0
				l.agrees(s)
				if *s.Retries != want || s.Mismatches != int64(connections) {
					l.Errorf("%q, %d damaged: %+v and %d mismatches", way, connections, s.Retries, s.Mismatches)
				}
			})
		}
	}
}

func TestRetriesStopSoonAfterTheRun(t *testing.T) {
	inLab(t, func(l *lab) {
		damaging := link(1e6, func(packet []byte) {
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
		if s.Retries.Unfinished == 0 || took > 3*time.Second+2*retryGrace {
			l.Errorf("after %v: %+v", took, s.Retries)
		}
	})
}
