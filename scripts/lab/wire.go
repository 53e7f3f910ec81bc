//go:build linux

package lab

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Wire is a link of two tun devices, whose every packet passes through this process.
// A tun device has no checksum offload here, so the kernels verify every packet.
type Wire struct {
	*Network

	mu      sync.Mutex
	faults  Faults
	damager *damager
	// errorsBefore is the second host's count of TCP checksum errors when the faults were set.
	errorsBefore int
}

// Faults is what a wire does to packets, each to a random one in so many; 0 is never.
type Faults struct {
	// Damage strikes one in OneIn, or in 25, of the full TCP and UDP packets from the first host to the second.
	// It leaves the checksum field alone: Words always keeps the sum, and Bit never does.
	Damage Fault
	OneIn  int
	// These act both ways. A reordered packet comes after the next.
	Lose, Reorder, Duplicate int
	Delay                    time.Duration
}

// Wire joins two hosts by one.
func (l *Lab) Wire(a, b *Host, faults Faults) *Wire {
	l.Helper()
	w := &Wire{Network: l.network(true, a, b)}
	w.Set(faults)
	var ends [2]*os.File
	for i, p := range w.Ports {
		p.mac = ""
		l.Must(p.host.Do(func() (err error) { ends[i], err = openTun(p.Device); return err }))
		l.Cleanup(func() { _ = ends[i].Close() })
	}
	go w.join(ends[0], ends[1]) //nolint:errcheck // it ends when the case closes the devices
	w.bringUp()
	return w
}

// DelayLine makes two tun devices outside any lab, and holds back what passes between them. It returns if one fails.
func DelayLine(near, far string, delay time.Duration) error {
	a, nearErr := openTun(near)
	b, farErr := openTun(far)
	if err := errors.Join(nearErr, farErr); err != nil {
		return err
	}
	return (&Wire{faults: Faults{Delay: delay}, damager: newDamager(nil, 0)}).join(a, b)
}

func openTun(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err == nil {
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}
	if err != nil {
		return nil, fmt.Errorf("making the tun device %s: %w", name, err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Set changes the faults, even during a run, and starts the counts again.
func (w *Wire) Set(faults Faults) {
	w.errorsBefore = w.checksumErrors()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults, w.damager = faults, newDamager(faults.Damage, faults.OneIn)
}

func (w *Wire) checksumErrors() int { return w.Ports[1].host.Counter("TcpInCsumErrors") }

// Segments counts the damage to TCP.
func (w *Wire) Segments() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.damager.segments
}

// Datagrams counts the damage to UDP.
func (w *Wire) Datagrams() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.damager.datagrams
}

// Passed counts the changed segments that the second host's TCP did not reject. Call it once the traffic has ended.
func (w *Wire) Passed() int { return w.Segments().Changed - (w.checksumErrors() - w.errorsBefore) }

// join carries packets both ways, until a device is closed.
func (w *Wire) join(near, far *os.File) error {
	ended := make(chan error, 2)
	go func() { ended <- w.forward(near, far, rand.New(rand.NewPCG(1, 2)), true) }()
	go func() { ended <- w.forward(far, near, rand.New(rand.NewPCG(1, 1)), false) }()
	return <-ended
}

func (w *Wire) forward(from, to *os.File, random *rand.Rand, damages bool) error {
	oneIn := func(n int) bool { return n > 0 && random.IntN(n) == 0 }
	delayed := make(chan delayedPacket, 1<<15)
	defer close(delayed)
	go deliverLater(delayed, to)
	buffer, held := make([]byte, mtu), []byte(nil)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return err
		}
		packet := buffer[:n]
		w.mu.Lock()
		faults := w.faults
		lost := oneIn(faults.Lose)
		if damages && !lost {
			w.damager.visit(packet)
		}
		w.mu.Unlock()
		switch {
		case lost:
		case held == nil && oneIn(faults.Reorder):
			held = bytes.Clone(packet)
		default:
			deliver(packet, faults.Delay, to, delayed)
			if oneIn(faults.Duplicate) {
				deliver(packet, faults.Delay, to, delayed)
			}
			if held != nil {
				deliver(held, faults.Delay, to, delayed)
				held = nil
			}
		}
	}
}

type delayedPacket struct {
	due  time.Time
	data []byte
}

// deliver loses a packet if the device is down, or the queue of delayed ones is full.
func deliver(packet []byte, delay time.Duration, to *os.File, delayed chan<- delayedPacket) {
	if delay == 0 {
		_, _ = to.Write(packet)
		return
	}
	select {
	case delayed <- delayedPacket{time.Now().Add(delay), bytes.Clone(packet)}:
	default:
	}
}

func deliverLater(delayed <-chan delayedPacket, to *os.File) {
	for packet := range delayed {
		time.Sleep(time.Until(packet.due))
		_, _ = to.Write(packet.data)
	}
}
