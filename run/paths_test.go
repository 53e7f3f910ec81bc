package run

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/receiver/evidence"
	"wireproof/sender"
)

func (l *lab) over(forward, reverse copier) {
	l.through(func(int) (copier, copier) { return forward, reverse })
}

func TestASlowLinkIsFilledAndKeepsItsTime(t *testing.T) {
	for _, bitrate := range []float64{256e3, 1e6, 10e6} {
		for _, flags := range []string{"", "-R"} {
			inLab(t, func(l *lab) {
				l.over(slowLink(bitrate, nil), slowLink(bitrate, nil))
				s, took := l.send(flags, event.Intact)
				if used := float64(s.BytesVerified*8) / s.Seconds / bitrate; took > 13*time.Second || used < 0.85 {
					l.Errorf("%g bit/s %s: took %v, and used %.2f of the link", bitrate, flags, took, used)
				}
			})
		}
	}
}

func TestFramesGrowOnAFastPathAndDamageIsRebuiltOnEitherSide(t *testing.T) {
	for at, length := range map[int64]int{2000: sender.ShortFrame, 3 << 20: 127 << 10} {
		inLab(t, func(l *lab) {
			l.only(1, after(at, flipping), faithfully)
			l.send("-P 1 -b 100M", event.Corrupt)
			f := l.near.dumps[0]
			if m := f.Mismatch; len(f.Original) != length || m.Original != event.BasisSeed ||
				m.Findings[0].Kind != event.Bitflip {
				l.Errorf("at %d: %d bytes, %+v", at, len(f.Original), m.Findings)
			}
		})
	}
}

// The sender would wait for bytes to arrive that never will, and the receiver for the rest of its frame.
func TestALongDropDoesNotCloseTheWindowForGood(t *testing.T) {
	inLab(t, func(l *lab) {
		l.only(1, after(3000, func(to io.Writer, from io.Reader) error {
			_, _ = io.CopyN(io.Discard, from, 20_000)
			return faithfully(to, from)
		}), faithfully)
		s, _ := l.send("-P 1 -t 20 -b 8M --on-mismatch continue", event.Corrupt)
		if s.Reasons != nil || s.BytesVerified < 5<<20 {
			l.Errorf("%+v", s)
		}
	})
}

func TestAHeavilyDamagingPathIsCorruptSoonWithDumpsOfData(t *testing.T) {
	for name, change := range map[string]func(packet []byte){
		"a byte of each full packet": func(packet []byte) {
			if len(packet) == packetSize {
				packet[200]++
			}
		},
		"a byte of each packet over 400": func(packet []byte) {
			if len(packet) > 400-52 {
				packet[200]++
			}
		},
		"all of each packet over 400": func(packet []byte) {
			for i := 0; len(packet) > 400-52 && i < len(packet); i++ {
				packet[i] ^= byte(i) | 1
			}
		},
	} {
		for _, flags := range []string{"", "-R"} {
			inLab(t, func(l *lab) {
				l.over(slowLink(5e6, change), slowLink(5e6, change))
				s, took := l.send(flags, event.Corrupt)
				l.agrees(s)
				ofData := func(f *evidence.Fault) bool { return f.Mismatch.Connection > 0 }
				limit, most := 10*time.Second, int64(1<<20)
				if strings.HasPrefix(name, "all") {
					// These dumps differ throughout, and cross the path in chunks of 32 bytes.
					limit, most = 30*time.Second, 10<<20
				}
				if took > limit || !slices.ContainsFunc(l.near.dumps, ofData) || s.WireBytes > most {
					l.Errorf("%s %s: took %v and %d bytes, with %d dumps",
						name, flags, took, s.WireBytes, len(l.near.dumps))
				}
			})
		}
	}
}

func TestAChannelThatNeverOpensIsStillEvidence(t *testing.T) {
	inLab(t, func(l *lab) {
		l.only(0, faithfully, after(300, transporttest.Packets(50, func(packet []byte) []byte {
			packet[0]++
			return packet
		})))
		l.send("--stall-timeout 2", event.Corrupt)
		if m := all[*event.Mismatch](&l.near); len(m) != 1 || !m[0].OnControl() {
			l.Errorf("%+v", m)
		}
	})
}

// withholding never sends a stream's last bytes, once the handshake is over.
func withholding(next copier) copier {
	return after(1000, func(to io.Writer, from io.Reader) error {
		rest, err := io.ReadAll(from)
		_ = next(to, bytes.NewReader(rest[:max(0, len(rest)-5000)]))
		return err
	})
}

func TestACutStreamIsDamageOnlyIfNoTimeoutExplainsIt(t *testing.T) {
	const flags = "-P 1 -n 200K -l 10K"
	for _, bitrate := range []float64{1e9, 200e3} {
		inLab(t, func(l *lab) {
			l.through(func(n int) (copier, copier) {
				if n == 0 {
					return faithfully, faithfully
				}
				return withholding(slowLink(bitrate, nil)), faithfully
			})
			l.send(flags, event.Corrupt)
			if m := all[*event.Mismatch](&l.near)[0]; m.Findings[0].Kind != event.Truncated {
				l.Errorf("%+v", m.Findings)
			}
		})
	}
	inLab(t, func(l *lab) {
		// This proxy closes both sides after 2 s, with bytes still in its buffer.
		l.network.Path = func(number int, dialler, listener transport.Conn) {
			way := faithfully
			if number == 1 {
				way = after(50_000, func(_ io.Writer, from io.Reader) error {
					_ = swallowing(nil, from)
					time.Sleep(2 * time.Second)
					return dialler.CloseWrite()
				})
			}
			transporttest.Relay(dialler, listener, way, faithfully)
		}
		if s, _ := l.send(flags, event.Incomplete); !mentions(s.Reasons, "time-out") {
			l.Errorf("%q", s.Reasons)
		}
	})
}

func TestAConnectionThatTimedOutBeforeTheRunBeganIsNotTruncated(t *testing.T) {
	inLab(t, func(l *lab) {
		l.network.Path = func(number int, dialler, listener transport.Conn) {
			switch number {
			case 1:
				time.AfterFunc(2*time.Second, func() { _, _ = dialler.CloseWrite(), listener.CloseWrite() })
				go func() { _ = faithfully(dialler, listener) }()
				_, _ = faithfully(listener, dialler), swallowing(nil, dialler)
				_, _ = dialler.Close(), listener.Close()
				return
			case 2:
				time.Sleep(3 * time.Second)
			}
			transporttest.Relay(dialler, listener, faithfully, faithfully)
		}
		if s, _ := l.send("-P 2 -n 2K", event.Incomplete); !mentions(s.Reasons, "time-out") {
			l.Errorf("%q", s.Reasons)
		}
	})
}

func TestASlowDiskHoldsUpNoHeartbeat(t *testing.T) {
	inLab(t, func(l *lab) {
		l.near.keepTakes, l.far.keepTakes = 20*time.Second, 20*time.Second
		l.only(1, after(50_000, flipping), faithfully)
		s, _ := l.send("-P 1 -t 5 -b 1M --stall-timeout 1 --on-mismatch continue", event.Corrupt)
		l.agrees(s)
		if s.Reasons != nil || s.Dumps != 1 || s.Seconds > 6 {
			l.Errorf("%+v", s)
		}
	})
}

func TestACutThatDoesNotRecurIsALoss(t *testing.T) {
	for _, way := range []string{"", "-R"} {
		for _, sessions := range []int{1, 2} {
			inLab(t, func(l *lab) {
				l.through(func(n int) (copier, copier) {
					if n == 0 || n > sessions {
						return faithfully, faithfully
					}
					return withholding(faithfully), withholding(faithfully)
				})
				s, _ := l.send("-P 4 -n 800K -l 10K "+way, event.Incomplete)
				l.agrees(s)
				if !mentions(s.Reasons, "without its last 5,000 bytes") || s.BytesVerified >= s.BytesSent {
					l.Errorf("%q, %d cut: %+v", way, sessions, s)
				}
			})
		}
	}
}

func TestARareCutRecursAmongShortConnections(t *testing.T) {
	inLab(t, func(l *lab) {
		l.through(func(n int) (copier, copier) {
			if n%50 == 10 {
				return withholding(faithfully), faithfully
			}
			return faithfully, faithfully
		})
		l.send("-P 1 -b 100M --shape churn", event.Corrupt)
	})
}

func TestBytesDroppedFromTheControlStreamHoldNoRunUp(t *testing.T) {
	dropping := func(to io.Writer, from io.Reader) error {
		_, _ = io.CopyN(io.Discard, from, 8)
		return faithfully(to, from)
	}
	for at := int64(0); at < 9000; at += 397 {
		for _, ways := range [][2]copier{{after(at, dropping), faithfully}, {faithfully, after(at, dropping)}} {
			inLab(t, func(l *lab) {
				l.only(0, ways[0], ways[1])
				began := time.Now()
				s, err := l.dial(l.Context(), l.job("-P 1 -t 1 -b 1M --stall-timeout 1"))
				if took := time.Since(began); took > 6*time.Second {
					l.Errorf("at %d: took %v: %v, %+v", at, took, err, s)
				}
			})
		}
	}
}

func TestAHandshakeThatAlwaysLosesBytesIsGivenUpSoon(t *testing.T) {
	inLab(t, func(l *lab) {
		l.over(after(20, func(to io.Writer, from io.Reader) error {
			_, _ = io.CopyN(io.Discard, from, 8)
			return faithfully(to, from)
		}), faithfully)
		began := time.Now()
		_, err := l.dial(l.Context(), l.job("--stall-timeout 1"))
		if took := time.Since(began); err == nil || took > 7*time.Second {
			l.Errorf("after %v: %v", took, err)
		}
	})
}
