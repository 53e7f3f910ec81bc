//go:build linux

package lab

import (
	"bytes"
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
	near, far := w.Ports[0].openTun(), w.Ports[1].openTun()
	go w.forward(near, far, rand.New(rand.NewPCG(1, 2)), true)
	go w.forward(far, near, rand.New(rand.NewPCG(1, 1)), false)
	w.bringUp()
	return w
}

func (p *Port) openTun() *os.File {
	l := p.host.lab
	p.mac = ""
	request, err := unix.NewIfreq(p.Device)
	l.Must(err)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	var fd int
	l.Must(p.host.Do(func() error {
		if fd, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
			return err
		}
		return unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}))
	tun := os.NewFile(uintptr(fd), p.Device)
	l.Cleanup(func() { _ = tun.Close() })
	return tun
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

// forward carries packets one way, until the device is closed.
func (w *Wire) forward(from, to *os.File, random *rand.Rand, damages bool) {
	oneIn := func(n int) bool { return n > 0 && random.IntN(n) == 0 }
	delayed := make(chan delayedPacket, 1<<13)
	defer close(delayed)
	go deliverLater(delayed, to)
	buffer, held := make([]byte, mtu), []byte(nil)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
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
