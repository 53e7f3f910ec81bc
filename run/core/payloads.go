package core

import (
	"bytes"
	"errors"
	"math"
	"net/netip"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/sender"
)

// ErrNoFile is an end that should send the payload file, and lacks it.
var ErrNoFile = errors.New("the payload file did not arrive whole")

// Payloads is where a run's payload comes from, for sending and for rebuilding. Any goroutine may call it.
type Payloads struct {
	// Pacer holds all that this end sends to -b.
	Pacer *sender.Pacer
	// Ask, if set, gets a frame's payload from the peer, for an end that lacks the payload file.
	Ask func(Place) []byte

	test      settings.Test
	fileSize  int
	addresses []netip.AddrPort
	buffers   *wire.Buffers

	mu    sync.Mutex
	file  []byte
	built payload.Source
	pool  *sender.Pool
}

// Place names one frame's payload.
type Place struct {
	Connection uint32
	Mark       wire.Mark
	Length     int
}

// newPayloads takes both ends' views of the first connection, the dialler's first, for the addresses pattern.
func newPayloads(spec Spec, file []byte, views ...event.Socket) *Payloads {
	p := &Payloads{test: spec.Test, fileSize: spec.FileSize, file: file, Pacer: sender.NewPacer(spec.Test)}
	p.buffers = &wire.Buffers{Size: spec.Test.BufferSize()}
	for _, view := range views {
		for _, text := range []string{view.Local, view.Remote} {
			if address, err := netip.ParseAddrPort(text); err == nil {
				p.addresses = append(p.addresses, address)
			}
		}
	}
	return p
}

// SetFile takes the payload file, at a listener that is to send it.
func (p *Payloads) SetFile(file []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.file = file
}

// source is nil at an end that lacks the payload file.
func (p *Payloads) source() payload.Source {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.built != nil || len(p.file) < p.fileSize {
		return p.built
	}
	length := p.test.FrameLength()
	if p.fileSize > 0 {
		p.built = payload.File{Bytes: p.file, Connections: p.test.Parallel}
	} else {
		p.built = p.Generator(length)
	}
	if p.test.Write.LendsPages() {
		p.built = payload.NewReplay(p.built, length, p.fileSize)
	}
	return p.built
}

// Generator makes the test's patterns, for frames of up to a length.
func (p *Payloads) Generator(length int) *payload.Generator {
	return payload.NewGenerator(p.test.Pattern, p.test.Seed, length, p.addresses)
}

// Stream describes the frames of a connection.
func (p *Payloads) Stream(format wire.Format, connection uint32) frame.Stream {
	s := frame.Stream{Format: format, Connection: connection, Source: p.source(), Basis: event.BasisSeed}
	if p.fileSize > 0 {
		s.Basis = event.BasisFile
	}
	if s.Source == nil && p.Ask != nil {
		s.Fetch = func(to []byte, at wire.Mark) bool {
			place := Place{connection, at, len(to)}
			// The file may have come since.
			return copy(to, p.Rebuild(place)) == len(to) || copy(to, p.Ask(place)) == len(to)
		}
	}
	return s
}

// Rebuild returns the payload of a frame that the peer names, or nil.
func (p *Payloads) Rebuild(at Place) []byte {
	stream := frame.Stream{Connection: at.Connection, Source: p.source()}
	if stream.Source == nil || at.Length <= 0 || at.Length > max(p.test.FrameLength(), math.MaxUint16) {
		return nil
	}
	sent, _ := stream.Rebuild(at.Mark, at.Length, nil)
	return sent[wire.HeaderSize:]
}

// forSending returns a pool if the write mode needs one.
func (p *Payloads) forSending() (_ *sender.Pool, err error) {
	source := p.source()
	if source == nil {
		return nil, ErrNoFile
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if replay, ok := source.(payload.Replay); ok && p.pool == nil {
		p.pool, err = sender.NewPool(replay, p.test.Checksum, p.test.Write)
	}
	return p.pool, err
}

// repeat says whether some frames carry the same payload.
func (p *Payloads) repeat() bool { return p.fileSize > 0 || p.test.Write.LendsPages() }

func (p *Payloads) release() {
	if p.pool != nil {
		_ = p.pool.Close()
	}
}

// Pack makes a fault small for the peer, by leaving out an original half that it can rebuild.
func (p *Payloads) Pack(f *evidence.Fault) *evidence.Packed {
	m := &f.Mismatch
	// An end that lacks the payload file has only the checksum to go by.
	return f.Pack(!m.OnControl() && !m.Datagram && p.test.Checksum.Sum(f.Original) == uint64(m.ChecksumRead) &&
		(p.source() == nil || bytes.Equal(p.originalOf(m, len(f.Original)), f.Original)))
}

// Unpack gives a fault its halves again.
func (p *Payloads) Unpack(packed *evidence.Packed) *evidence.Fault {
	return packed.Unpack(p.originalOf)
}

// originalOf rebuilds an original half that is one whole payload, or returns nil.
func (p *Payloads) originalOf(m *event.Mismatch, length int) []byte {
	at := wire.Mark{Frame: m.Frame, Offset: m.StreamOffset - wire.HeaderSize}
	if m.Changed == event.PartSecondHalf {
		at.Offset -= int64(length)
	}
	original := p.Rebuild(Place{m.Connection, at, length})
	if p.test.Checksum.Sum(original) != uint64(m.ChecksumRead) {
		return nil
	}
	return original
}
