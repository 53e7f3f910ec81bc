package pcap

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"wireproof/internal/packet"
)

// record is one frame of a file.
type record struct {
	// number counts from 1, as Wireshark does.
	number int64
	time   time.Time
	link   layers.LinkType
	// decoded says that the frame holds the packet, whose payload lies at payloadAt in the file.
	decoded bool
	packet.Packet
	payloadAt int64
}

type frameReader interface {
	ZeroCopyReadPacketData() ([]byte, gopacket.CaptureInfo, error)
}

// scan calls visit with each record until it returns false.
func (f *file) scan(visit func(*record) bool) error {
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
	var decoder packet.Decoder
	for r := (&record{number: 1, link: link}); ; r.number++ {
		before := position()
		frame, info, err := frames.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			f.cutShort = f.cutShort || f.format == Pcap && before < f.size || errors.Is(err, io.ErrUnexpectedEOF)
			return nil
		}
		if err != nil {
			return fmt.Errorf("the file is damaged at packet %d: %w", r.number, err)
		}
		frameAt := position() - int64(len(frame))
		if f.format == Pcapng {
			r.link, _ = info.AncillaryData[0].(layers.LinkType)
			frameAt = f.frameInBlock(before, position(), info)
		}
		r.time = info.Timestamp
		r.decoded = decoder.Decode(&r.Packet, r.link, frame, max(info.Length-len(frame), 0))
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
