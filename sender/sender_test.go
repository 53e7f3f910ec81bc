package sender

import (
	"bytes"
	"errors"
	"io"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func connected(t *testing.T) (near, far transport.Conn) {
	t.Helper()
	listener, err := transport.ListenTCP(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	near, err = transport.TCP(listener.Addr().String()).Dial(t.Context(), transport.Options{})
	if err == nil {
		far, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func newStream(t *testing.T, mode settings.WriteMode, shape settings.Shape) Config {
	t.Helper()
	if err := Supports(mode); err != nil {
		t.Skip(err)
	}
	format := wire.Format{Key: 9, Checksum: wire.XXH3, Mirror: true, Length: 40_960}
	s := Config{
		Stream:  frame.Stream{Format: format, Connection: 2},
		Buffers: &wire.Buffers{Size: 2 * format.FrameSize(format.Length)},
		Turn:    1 << 20,
		Shape:   shape,
		Mode:    mode,
	}
	s.Source = payload.NewGenerator(payload.Mixed, 1, format.Length, nil)
	if mode.LendsPages() {
		replay := payload.NewReplay(s.Source, format.Length, 0)
		pool, err := NewPool(replay, format.Checksum, mode)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = pool.Close() })
		s.Source, s.Pool = replay, pool
	}
	return s
}

func TestEveryModeSendsWhatItsSourceRebuilds(t *testing.T) {
	for _, mode := range settings.WriteModes() {
		t.Run(string(mode), func(t *testing.T) {
			stream, progress, sent := newStream(t, mode, settings.Sizes), &Progress{}, make(chan error)
			stream.Bytes = 5_000_123
			near, far := connected(t)
			go func() {
				_, err := Send(t.Context(), near, stream, progress)
				sent <- errors.Join(err, AwaitClose(near))
			}()
			reader := frame.NewReader(far, stream.Format, wire.Mark{}, stream.Buffers, stream.Turn)
			var verified int64
			for frame, damage, err := reader.Next(); !errors.Is(err, io.EOF); frame, damage, err = reader.Next() {
				rebuilt := make([]byte, len(frame.Payload))
				stream.Source.Fill(rebuilt, payload.PlaceOf(2, frame.Mark))
				if damage != nil || string(rebuilt) != string(frame.Payload) {
					t.Errorf("frame %d differs", frame.Frame)
				}
				verified += int64(len(frame.Payload))
			}
			_ = far.Close()
			if err := <-sent; err != nil || verified != stream.Bytes || progress.Payload.Load() != verified {
				t.Errorf("%d bytes verified: %v", verified, err)
			}
		})
	}
}

func TestAMirroredPayloadIsWrittenTwiceFromOnePlace(t *testing.T) {
	stream := newStream(t, settings.Write, settings.Saturate)
	length := stream.Format.Length
	stream.Bytes, stream.Buffers.Size = 3*int64(length), stream.Format.FrameSize(length)
	var got recorder
	if _, err := Send(t.Context(), &got, stream, &Progress{}); err != nil {
		t.Fatal(err)
	}
	var want []byte
	for n, size := range []int{length, length, length, 0} {
		sent, _ := stream.Rebuild(stream.Format.MarkOf(uint64(n)), size, nil)
		want = append(want, sent...)
	}
	if !bytes.Equal(got.Bytes(), want) || len(got.ends) != 7 || got.ends[0] != got.ends[1] {
		t.Errorf("%d bytes of %d, in writes that end at %v", got.Len(), len(want), got.ends)
	}
}

// recorder also keeps the address of each write's last byte.
type recorder struct {
	bytes.Buffer
	ends []*byte
}

func (r *recorder) Write(data []byte) (int, error) {
	r.ends = append(r.ends, &data[len(data)-1])
	return r.Buffer.Write(data)
}

func TestNoAllocationPerFrame(t *testing.T) {
	for _, mode := range settings.WriteModes() {
		t.Run(string(mode), func(t *testing.T) {
			stream := newStream(t, mode, settings.Saturate)
			stream.Bytes = math.MaxInt64
			near, far := connected(t)
			go func() { _, _ = io.Copy(io.Discard, far) }()
			w, err := newWriter(mode, near, stream.Pool)
			if err != nil {
				t.Fatal(err)
			}
			defer w.release()
			s := newSending(t.Context(), stream, w, &Progress{})
			ctx := t.Context()
			for range payload.Designs {
				err = errors.Join(err, s.sendBatch(ctx)) // each pattern is made when first used
			}
			if allocations := testing.AllocsPerRun(200,
				func() { err = errors.Join(err, s.sendBatch(ctx)) }); allocations != 0 ||
				err != nil {
				t.Errorf("%v allocations a batch: %v", allocations, err)
			}
		})
	}
}

func TestPacerHoldsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := settings.Default()
		test.Bitrate, test.Bidir = 16e6, true
		pacer, began := NewPacer(test), time.Now()
		for range 10_000 {
			pacer.wait(t.Context(), 1000)
		}
		// Each direction gets half: a million bytes a second. The clock is simulated.
		if took := time.Since(began).Round(100 * time.Millisecond); took != 10*time.Second {
			t.Errorf("took %v", took)
		}
	})
}
