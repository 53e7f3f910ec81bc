package udp

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testLength = 1000
	testFrames = 400
)

func testConfig(directions ...event.Direction) SessionConfig {
	return SessionConfig{
		Token: "token", Secret: 7, Parallel: 4, Directions: directions, First: 1,
		Frames: frame.Stream{
			Format: wire.Format{Checksum: wire.XXH64, Length: testLength},
			Source: payload.NewGenerator(payload.Mixed, 1, Largest, nil), Basis: event.BasisSeed,
		},
		Bytes: testFrames * testLength, Bitrate: 50e6,
		ConnectTimeout: 20 * time.Second, StallTimeout: 20 * time.Second, Damaged: func(Damage) {},
	}
}

func listen(t *testing.T, host string) (*Port, netip.AddrPort) {
	t.Helper()
	port := Listen(netip.AddrPortFrom(netip.MustParseAddr(host), 0), "")
	t.Cleanup(port.Close)
	if err := port.open(); err != nil {
		t.Skipf("this host has no %s: %v", host, err)
	}
	return port, addressOf(port.sockets[0].LocalAddr())
}

func isFrame(data []byte) bool { return len(data) > 8 && data[3] == 'f' }

// path turns one datagram into those that arrive. Calls do not overlap.
type path func(data []byte) [][]byte

// frames is a path that lets messages through, and numbers the frames from 0.
func frames(change func(n int, frame []byte) [][]byte) path {
	n := -1
	return func(data []byte) [][]byte {
		if !isFrame(data) {
			return [][]byte{data}
		}
		n++
		return change(n, data)
	}
}

func bind(t *testing.T) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetReadBuffer(wantedBuffer)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// relay is a NAT in front of a port, with a path each way.
func relay(t *testing.T, to netip.AddrPort, through path) netip.AddrPort {
	t.Helper()
	var mu sync.Mutex
	pump := func(from *net.UDPConn, next func(source netip.AddrPort) (*net.UDPConn, netip.AddrPort)) {
		for buffer := make([]byte, 1<<16); ; {
			n, source, err := from.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			mu.Lock()
			out, address := next(source)
			for _, data := range through(slices.Clone(buffer[:n])) {
				_, _ = out.WriteToUDPAddrPort(data, address)
			}
			mu.Unlock()
		}
	}
	front, spare, mapped := bind(t), []*net.UDPConn{}, map[netip.AddrPort]*net.UDPConn{}
	for range 8 {
		spare = append(spare, bind(t))
	}
	go pump(front, func(source netip.AddrPort) (*net.UDPConn, netip.AddrPort) {
		if mapped[source] == nil {
			mapped[source] = spare[len(mapped)]
			go pump(mapped[source], func(netip.AddrPort) (*net.UDPConn, netip.AddrPort) { return front, source })
		}
		return mapped[source], to
	})
	return addressOf(front.LocalAddr())
}

type counts struct {
	event.Datagrams
	verified int64
}

func countsOf(s *Session) counts {
	_, received := s.Counts()
	return counts{received.Datagrams, received.Verified.Total()}
}

type outcome struct {
	dialer, listener counts
	length           int
	damage           []Damage
}

// exchange runs both ends of a session, through a path if there is one.
func exchange(t *testing.T, host string, config SessionConfig, through path) (outcome, error) {
	t.Helper()
	var o outcome
	var mu sync.Mutex
	config.Damaged = func(d Damage) {
		mu.Lock()
		defer mu.Unlock()
		o.damage = append(o.damage, d)
	}
	port, address := listen(t, host)
	if through != nil {
		address = relay(t, address, through)
	}
	listener, err := port.Accept(config)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialer, err := Dial(t.Context(), address, config)
	if err != nil {
		return o, err
	}
	var sending errgroup.Group
	for _, end := range []*Session{dialer, listener} {
		sending.Go(func() error { return end.Send(context.Background(), config.Frames.Source) })
	}
	err = sending.Wait()
	dialer.Close()
	listener.Close()
	o.dialer, o.listener, o.length = countsOf(dialer), countsOf(listener), dialer.format.Load().Length
	return o, err
}

func mustExchange(t *testing.T, config SessionConfig, through path) outcome {
	t.Helper()
	o, err := exchange(t, "127.0.0.1", config, through)
	if err != nil {
		t.Fatal(err)
	}
	return o
}
