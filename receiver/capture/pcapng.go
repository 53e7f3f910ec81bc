package capture

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/zeebo/xxh3"

	"wireproof/internal/packet"
)

// contextBytes bounds the payload of the packets around the damaged one, since
// the file crosses a path that may be bad. The rest keep their headers.
const contextBytes = 24 << 10

// pcapng returns a file of raw IP packets, with a comment on the one that holds a spot; or nil without that one.
func (s *Sighting) pcapng(spec *FlowSpec, spot Spot, comment string) []byte {
	if s.Number < 1 || s.Number > len(s.Packets) {
		return nil
	}
	var file bytes.Buffer
	device := pcapgo.NgInterface{Name: "any", LinkType: layers.LinkTypeRaw, TimestampResolution: 9}
	options := pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "wireproof"}}
	w, _ := pcapgo.NewNgWriterInterface(&file, device, options) // a bytes.Buffer takes everything
	var seq *uint32
	if spec.Protocol != packet.UDP {
		seq = &s.Seq
	}
	sent, room := s.original(spec), contextBytes
	for i, p := range s.Packets {
		flags := pcapgo.NgEpbFlags{Direction: pcapgo.NgEpbFlagDirectionInbound}
		if p.Outgoing {
			flags.Direction = pcapgo.NgEpbFlagDirectionOutbound
		}
		data, extras := p.Headers, pcapgo.NgPacketOptions{Flags: &flags}
		if i+1 == s.Number {
			data, extras.Comments = p.whole(sent), []string{packetAt(comment, spot.Offset-p.Offset, seq)}
		} else if p.Length <= room {
			data, room = p.whole(sent), room-p.Length
		}
		info := gopacket.CaptureInfo{
			Timestamp: time.Unix(0, p.Time), CaptureLength: len(data), Length: max(len(p.Headers)+p.Length, len(data)),
		}
		_ = w.WritePacketWithOptions(info, data, extras)
	}
	_ = w.Flush()
	return file.Bytes()
}

func (s *Sighting) original(spec *FlowSpec) *original {
	fits := func(length int) bool { return length >= 0 && length <= spec.Format.Length }
	known := fits(s.Latest.Length) && fits(s.LastFrame.Length)
	return &original{FlowSpec: spec, layout: layout{known: known, latest: s.Latest, lastFrame: s.LastFrame}}
}

// whole returns the packet with its payload, if that is kept or its hash confirms the rebuilt one.
func (p Packet) whole(sent *original) []byte {
	if p.Hash != 0 && p.Length > 0 && p.Length <= blockSize {
		if payload := sent.read(p.Offset, p.Length); xxh3.Hash(payload) == p.Hash {
			p.Payload = payload
		}
	}
	return slices.Concat(p.Headers, p.Payload)
}

// packetAt completes a PacketComment at one end, with the byte's place in the packet's payload.
func packetAt(comment string, at int64, tcpSequence *uint32) string {
	text := fmt.Sprintf("wireproof: the damage begins at payload byte %d of this packet", at)
	if tcpSequence != nil {
		text += fmt.Sprintf(" (TCP sequence number %d)", *tcpSequence)
	}
	return text + "; " + comment
}
