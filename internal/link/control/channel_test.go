package control

import (
	"bytes"
	"context"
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
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport/transporttest"
)

const timeout = 30 * time.Second

var (
	piece  = Message[[]byte]{Name: "piece", Bulk: true}
	count  = Message[uint64]{Name: "count"}
	double = Method[float64, float64]{Name: "double"}
)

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
			listening.Go(func() {
				for range far.FirstDamage() {
					faults++
				}
			})
			count.Handle(far, func(number uint64) { asked = append(asked, number) })
			piece.Handle(far, func(bytes []byte) { got = append(got, bytes...) })
			listening.Go(func() { _ = far.Listen() })
			for number := range uint64(20) {
				next := make([]byte, 1+random.IntN(1<<random.IntN(15)))
				_, _ = rand.NewChaCha8([32]byte{byte(number)}).Read(next)
				sent = append(sent, next...)
				_, _ = piece.Send(near, next), count.Send(near, number)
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
		file, received, began := make([]byte, 2*readWindow), 0, time.Now()
		_, _ = rand.NewChaCha8([32]byte{}).Read(file)
		var running sync.WaitGroup
		running.Go(func() { _ = near.Listen() })
		double.Handle(far, func(x float64) (float64, error) { return 2 * x, nil })
		piece.Handle(far, func(bytes []byte) {
			time.Sleep(2 * timeout)
			received += len(bytes)
		})
		running.Go(func() {
			if err := far.Listen(); !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		})
		running.Go(func() {
			Upload{Name: piece.Name}.Send(t.Context(), near, file)
			near.Close()
		})
		time.Sleep(3 * timeout)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if got, err := double.Call(ctx, near, 2); got != 4 || err != nil {
			t.Error(got, err)
		}
		// The time limit covers the wait for room in a full queue.
		queued := Method[float64, float64]{Name: double.Name, BulkQuestion: true}
		if _, err := queued.Call(ctx, near, 2); !errors.Is(err, ErrNoAnswer) || time.Since(began) > 4*timeout {
			t.Error(err, time.Since(began))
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
		_, err := double.Call(t.Context(), near, math.NaN())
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
				return bytes.ReplaceAll(packet, []byte("count"), []byte("mount"))
			})
		})
		defer far.Abort()
		defer near.Abort()
		_ = count.Send(near, 1)
		if err := near.Listen(); !strings.Contains(err.Error(), "damaged each time") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnIdleChannelLivesOnFewHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(clean)
		defer far.Abort()
		defer near.Abort()
		go func() { _ = far.Listen() }()
		ended := make(chan error, 1)
		go func() { ended <- near.Listen() }()
		time.Sleep(Heartbeat + time.Millisecond)
		one := near.Written()
		time.Sleep(100 * timeout)
		if beats := near.Written() / one; beats < 800 || beats > 820 || len(ended) > 0 {
			t.Errorf("%d heartbeats, and %d ends", beats, len(ended))
		}
	})
}

func TestAnErrorComesBackWithItsHint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(clean)
		defer far.Abort()
		defer near.Abort()
		double.Handle(far, func(float64) (float64, error) { return 0, hint.With(errors.New("too large"), "halve it") })
		go func() { _ = far.Listen() }()
		go func() { _ = near.Listen() }()
		if _, err := double.Call(t.Context(), near, 1); err == nil || hint.Text(err) != "too large\nhalve it" {
			t.Errorf("got %v", err)
		}
		_, err := Method[None, None]{Name: "other"}.Call(t.Context(), near, None{})
		if err == nil || err.Error() != errUnknown.Error() {
			t.Errorf("got %v", err)
		}
	})
}
