package control

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/receiver/evidence"
)

const timeout = 30 * time.Second

// connect joins two channels through a path that does the same to both directions.
func connect(way func() transporttest.Copier) (near, far *Channel) {
	dialler, front := transporttest.Pipe()
	back, listener := transporttest.Pipe()
	go transporttest.Relay(front, back, way(), way())
	request := &Request{Secret: 1, Timeout: timeout}
	return NewChannel(&session.Conn{Conn: dialler}, request, event.Dialer),
		NewChannel(&session.Conn{Conn: listener}, request, event.Listener)
}

func clean() transporttest.Copier { return transporttest.Faithfully }

// noisy changes, drops from, adds to or repeats one packet in three.
func noisy(random *rand.Rand) transporttest.Copier {
	return transporttest.Packets(1448, func(packet []byte) []byte {
		from := random.IntN(len(packet))
		to := from + random.IntN(min(40, len(packet)-from)+1)
		switch random.IntN(12) {
		case 0:
			packet[from]++
		case 1:
			return slices.Delete(packet, from, to)
		case 2:
			return slices.Insert(packet, from, make([]byte, to-from)...)
		case 3:
			return slices.Concat(packet, packet)
		}
		return packet
	})
}

func TestMessagesArriveWholeAndInOrderOverANoisyPath(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			near, far := connect(
				func() transporttest.Copier { return noisy(rand.New(rand.NewPCG(seed, random.Uint64()))) },
			)
			var (
				sent, got []byte
				asked     []uint64
				faults    int
				listening sync.WaitGroup
			)
			far.OnFault(func(*evidence.Fault) { faults++ })
			listening.Go(func() {
				_ = far.Listen(func(m *Message) {
					if m.Question != nil {
						asked = append(asked, m.Question.Number)
					} else {
						got = append(got, m.File...)
					}
				})
			})
			for number := range uint64(20) {
				piece := make([]byte, 1+random.IntN(1<<random.IntN(15)))
				_, _ = rand.NewChaCha8([32]byte{byte(number)}).Read(piece)
				sent = append(sent, piece...)
				_, _ = near.Send(&Message{File: piece}), near.Send(&Message{Question: &Question{Number: number}})
			}
			near.Close()
			far.Close()
			listening.Wait()
			if !bytes.Equal(got, sent) || len(asked) != 20 || !slices.IsSorted(asked) || faults != 1 {
				t.Errorf("seed %d: %d of %d bytes, questions %v, %d faults: %v", seed, len(got), len(sent), asked,
					faults, near.Err())
			}
		})
	}
}

func TestAReaderThatIsBusyHoldsUpOnlyItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(clean)
		file, received := make([]byte, 2*readWindow), 0
		_, _ = rand.NewChaCha8([32]byte{}).Read(file)
		var running sync.WaitGroup
		running.Go(func() { _ = near.Listen(func(*Message) {}) })
		running.Go(func() {
			err := far.Listen(func(m *Message) {
				if m.Question != nil {
					far.Answer(m.Question, &Answer{})
					return
				}
				time.Sleep(2 * timeout)
				received += len(m.File)
			})
			if !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		})
		running.Go(func() {
			_ = near.SendFile(t.Context(), file)
			near.Close()
		})
		time.Sleep(3 * timeout)
		if told := near.Ask(Question{}, time.Millisecond); told.Error != "" {
			t.Error(told.Error)
		}
		running.Wait()
		far.Close()
		if here, there := near.Damaged(); received != len(file) || here+there != 0 {
			t.Errorf("%d bytes came, and %d frames were damaged", received, here+there)
		}
	})
}

func TestAMessageThatCannotBeSentIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(clean)
		defer far.Abort()
		defer near.Abort()
		err := near.Send(&Message{Update: &Update{Summary: &event.Summary{Seconds: math.NaN()}}})
		if err == nil || !strings.Contains(err.Error(), "cannot be encoded") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAPathThatDestroysEveryChunkIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(func() transporttest.Copier {
			return transporttest.Packets(1448, func(packet []byte) []byte {
				time.Sleep(time.Millisecond)
				return bytes.ReplaceAll(packet, []byte("Dismiss"), []byte("dismiss"))
			})
		})
		defer far.Abort()
		defer near.Abort()
		_ = near.Send(&Message{Dismiss: true})
		if err := near.Listen(func(*Message) {}); !strings.Contains(err.Error(), "damaged each time") {
			t.Errorf("got %v", err)
		}
	})
}
