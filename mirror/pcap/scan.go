package pcap

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"wireproof/internal/hint"
	"wireproof/internal/packet"
)

// record is one frame of a file.
type record struct {
	// number counts from 1, as Wireshark does.
	number int64
	time   time.Time
	packet.Packet
	// payloadAt is where the payload lies in the file, or past its end if it was joined from fragments.
	payloadAt int64
	joined    bool
}

type frameReader interface {
	ZeroCopyReadPacketData() ([]byte, gopacket.CaptureInfo, error)
}

// scan calls visit with each packet, and counts the frames. It stops early once visit returns false.
func (f *file) scan(visit func(*record) bool) (count int64, err error) {
	var failure error
	more, spare := true, f.size
	packets := joiner{visit: func(r *record) {
		if r.joined && failure == nil {
			failure = f.keep(slices.Concat(r.Header, r.Payload), spare)
			r.payloadAt = spare + int64(len(r.Header))
			spare = r.payloadAt + int64(len(r.Payload)) + 1
		}
		more = failure == nil && more && visit(r)
	}}
	err = f.eachFrame(func(r *record) bool {
		count = r.number
		packets.add(r)
		return more
	})
	packets.close()
	return count, cmp.Or(err, failure)
}

func (f *file) eachFrame(visit func(*record) bool) error {
	section := io.NewSectionReader(f, 0, f.size)
	buffered := bufio.NewReaderSize(section, 256<<10) // pcapgo adopts it, so the position is known
	position := func() int64 {
		read, _ := section.Seek(0, io.SeekCurrent)
		return read - int64(buffered.Buffered())
	}
	frames, link, err := f.frames(buffered)
	if err != nil {
		return fmt.Errorf("its %s header is damaged or cut short: %w", f.format, err)
	}
	for r := (&record{number: 1}); ; r.number++ {
		before := position()
		frame, info, err := frames.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			f.cutShort = f.cutShort || f.format == Pcap && before < f.size || errors.Is(err, io.ErrUnexpectedEOF)
			return nil
		}
		if err != nil {
			// Some variants of pcap have its magic number, and longer headers.
			return hint.With(fmt.Errorf("at packet %d the file is damaged, or in another format: %w", r.number, err),
				editcapAdvice)
		}
		frameAt := position() - int64(len(frame))
		if f.format == Pcapng {
			link, _ = info.AncillaryData[0].(layers.LinkType)
			frameAt = f.frameInBlock(before, position(), info)
		}
		if r.time = info.Timestamp; r.time.IsZero() {
			r.time = time.Unix(0, 0) // a simple packet block has no time
		}
		r.Decode(link, frame, max(info.Length-len(frame), 0))
		r.payloadAt = frameAt + int64(cap(frame)-cap(r.Payload))
		if !visit(r) {
			return nil
		}
	}
}

func (f *file) frames(content io.Reader) (frameReader, layers.LinkType, error) {
	if f.format == Pcapng {
		frames, err := pcapgo.NewNgReader(content, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return frames, 0, err
	}
	frames, err := pcapgo.NewReader(content)
	if err != nil {
		return nil, 0, err
	}
	frames.SetSnaplen(maxSegment) // BIG TCP outgrows the usual limit
	return frames, frames.LinkType(), nil
}

// frameInBlock returns where the frame lies in the last of the pcapng blocks between two positions.
func (f *file) frameInBlock(from, to int64, info gopacket.CaptureInfo) int64 {
	const header, trailer = 28, 4
	bare := to - trailer - int64(info.CaptureLength+3)&^3
	if info.Timestamp.IsZero() || bare == from+header {
		return bare // the block has no options
	}
	// A block ends with its length, in the byte order of its section.
	var end [trailer]byte
	_, _ = f.ReadAt(end[:], to-trailer)
	length := int64(binary.LittleEndian.Uint32(end[:]))
	if length > to-from || length < header {
		length = int64(binary.BigEndian.Uint32(end[:]))
	}
	return to - length + header
}
