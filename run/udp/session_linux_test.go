package udp

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wireproof/internal/event"
)

func TestACleanPathVerifiesEveryByteBothWays(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			config := testConfig(event.Forward, event.Reverse)
			config.Bytes += 7
			o, err := exchange(t, host, config, nil)
			for _, end := range []counts{o.dialer, o.listener} {
				if err != nil || end.verified != config.Bytes || end.Received != testFrames+1 || end.Damaged != 0 {
					t.Errorf("got %+v, %v", end, err)
				}
			}
		})
	}
}

func TestLossReorderingAndDuplicatesAreCountedAndNoDamage(t *testing.T) {
	config := testConfig(event.Forward)
	config.Parallel = 1
	var held []byte
	o := mustExchange(t, config, frames(func(n int, frame []byte) [][]byte {
		switch n % 40 {
		case 3:
			return [][]byte{frame, frame}
		case 10:
			held = frame
			return nil
		case 11:
			return [][]byte{frame, held}
		case 39:
			return nil
		}
		return [][]byte{frame}
	}))
	got := o.listener
	if got.Received != 390 || got.Reordered != 10 || got.Duplicates != 10 || got.Damaged != 0 || len(o.damage) != 0 {
		t.Errorf("got %+v and %d mismatches", got, len(o.damage))
	}
}

func TestEachDamagedDatagramIsOneMismatchWithBothHalves(t *testing.T) {
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		var mu sync.Mutex
		sent := map[string][]byte{}
		o := mustExchange(t, testConfig(direction), frames(func(n int, frame []byte) [][]byte {
			if n%4 != 0 {
				return [][]byte{frame}
			}
			mu.Lock()
			defer mu.Unlock()
			changed := slices.Clone(frame)
			changed[n/4] ^= 0x20 // each byte of the header, and then payload
			sent[string(changed)], sent[string(changed[64:])] = frame, frame[64:]
			return [][]byte{changed, changed}
		}))
		if len(o.damage) != testFrames/4 {
			t.Errorf("%s: %d mismatches, want %d", direction, len(o.damage), testFrames/4)
		}
		mu.Lock()
		for _, d := range o.damage {
			if !bytes.Equal(d.Original, sent[string(d.Changed)]) || d.Mismatch.Original != event.BasisSeed {
				t.Errorf("%s: the halves of %+v are not what was sent and what arrived", direction, d.Mismatch)
			}
		}
		mu.Unlock()
	}
}

func TestDatagramsFillThePathsMTU(t *testing.T) {
	const room = 1391
	narrow := func(data []byte) [][]byte {
		if len(data) > room {
			return nil
		}
		if len(data) > 500 && !isFrame(data) {
			data[20]++ // damage must not pass for a smaller MTU
		}
		return [][]byte{data}
	}
	config := testConfig(event.Reverse)
	config.Frames.Format.Length = 0
	if o := mustExchange(t, config, narrow); o.length != room-64 || o.dialer.verified != config.Bytes {
		t.Errorf("the length is %d, and %d bytes were verified", o.length, o.dialer.verified)
	}
	config.Frames.Format.Length = room
	_, err := exchange(t, "127.0.0.1", config, narrow)
	if tooLong, ok := errors.AsType[*TooLongError](err); !ok || tooLong.Most != room-64 {
		t.Errorf("a length beyond the MTU gave %v", err)
	}
}

func TestAPathThatDeliversNothingIsBlocked(t *testing.T) {
	config := testConfig(event.Forward)
	_, err := exchange(t, "127.0.0.1", config, frames(func(int, []byte) [][]byte { return nil }))
	if !errors.Is(err, ErrBlocked) {
		t.Errorf("with no frames: %v", err)
	}
	config.ConnectTimeout = 50 * time.Millisecond
	_, err = exchange(t, "127.0.0.1", config, func([]byte) [][]byte { return nil })
	if !errors.Is(err, ErrBlocked) {
		t.Errorf("with no messages: %v", err)
	}
}

func TestOnlyAnAddressThatProvedTheTokenGetsDatagrams(t *testing.T) {
	config := testConfig(event.Reverse)
	config.Parallel = 1
	port, address := listen(t, "127.0.0.1")
	s, err := port.Accept(config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	send := func(from *net.UDPConn, data []byte) { _, _ = from.WriteToUDPAddrPort(data, address) }
	next := func(at *net.UDPConn, timeout time.Duration) (message, error) {
		buffer := make([]byte, 1<<16)
		_ = at.SetReadDeadline(time.Now().Add(timeout))
		n, err := at.Read(buffer)
		m, _ := openMessage(buffer[:n], func(sessionID) *Session { return s })
		return m, err
	}
	member, stranger := bind(t), bind(t)
	first := message{Session: s.id, Kind: hello, Serial: 1, Length: testLength}
	send(member, s.key.seal(first, 0))
	reply, err := next(member, time.Minute)
	if err != nil || reply.Proved || s.flows[0].route.Load() != nil {
		t.Fatalf("a hello without the cookie got %+v, %v", reply, err)
	}
	second := first
	second.Serial, second.Cookie = 2, reply.Cookie
	send(stranger, s.key.seal(first, 0))
	send(stranger, key("another token").seal(second, 0))
	send(stranger, []byte("hello"))
	send(member, s.key.seal(second, 0))
	reply, err = next(member, time.Minute)
	if err != nil || !reply.Proved {
		t.Fatalf("a hello with the cookie got %+v, %v", reply, err)
	}
	port.Close() // its readers have then sent what they were about to
	if m, err := next(stranger, 20*time.Millisecond); err == nil {
		t.Errorf("the stranger got %+v", m)
	}
}

func TestADatagramInPlaceOfAMissingFrameIsDamage(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{})
	for name, c := range map[string]struct {
		change func(frame []byte) [][]byte
		want   int
	}{
		"zeroed":   {func(f []byte) [][]byte { return [][]byte{make([]byte, len(f))} }, testFrames / 20},
		"replaced": {func(f []byte) [][]byte { _, _ = noise.Read(f); return [][]byte{f} }, testFrames / 20},
		"extra":    {func(f []byte) [][]byte { return [][]byte{make([]byte, len(f)), f} }, 0},
		"shorter":  {func(f []byte) [][]byte { return [][]byte{make([]byte, len(f)-1)} }, 0},
	} {
		o := mustExchange(t, testConfig(event.Forward), frames(func(n int, frame []byte) [][]byte {
			if n%20 == 19 {
				return c.change(frame)
			}
			return [][]byte{frame}
		}))
		if len(o.damage) != c.want || o.listener.Damaged != int64(c.want) {
			t.Errorf("%s: %d mismatches, and %+v", name, len(o.damage), o.listener)
		}
	}
}

func TestMostDatagramsMustArrive(t *testing.T) {
	_, err := exchange(t, "127.0.0.1", testConfig(event.Forward), frames(func(n int, frame []byte) [][]byte {
		if n%10 == 0 {
			return [][]byte{frame}
		}
		return nil
	}))
	if err == nil || !strings.Contains(err.Error(), "only 40 of 400") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyARelayIsSaidToWriteChecksums(t *testing.T) {
	for _, through := range []path{nil, func(data []byte) [][]byte { return [][]byte{data} }} {
		config := testConfig(event.Forward, event.Reverse)
		config.Inject = func(_ uint32, _ int, _ event.Direction, frame []byte) []byte {
			if frame[8] == 7 {
				frame[100]++
			}
			return frame
		}
		o := mustExchange(t, config, through)
		for _, d := range o.damage {
			if d.Mismatch.Rechecksummed != (through != nil) {
				t.Errorf("%+v", d.Mismatch)
			}
		}
		if len(o.damage) != 8 {
			t.Errorf("%d mismatches", len(o.damage))
		}
	}
}

func TestEvidenceThatIsBlockedHoldsUpNoOtherRun(t *testing.T) {
	port, address := listen(t, "127.0.0.1")
	run := func(config SessionConfig) (listener *Session, err error) {
		listener, _ = port.Accept(config)
		dialer, err := Dial(t.Context(), address, config)
		if err == nil {
			defer dialer.Close()
			err = dialer.Send(t.Context(), config.Frames.Source)
		}
		return listener, err
	}
	stuck, unblock := testConfig(event.Forward), make(chan struct{})
	stuck.Damaged = func(Damage) { <-unblock }
	stuck.Inject = func(_ uint32, _ int, _ event.Direction, frame []byte) []byte { frame[100]++; return frame }
	first, _ := run(stuck)
	clean := testConfig(event.Forward)
	clean.Secret++
	second, err := run(clean)
	close(unblock)
	first.Close()
	second.Close()
	if err != nil || countsOf(second).verified != clean.Bytes || countsOf(first).Damaged != testFrames {
		t.Errorf("%v: %+v and %+v", err, countsOf(first), countsOf(second))
	}
}
