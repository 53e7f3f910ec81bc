package archive

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"wireproof/internal/frame/wire"
	"wireproof/internal/packet"
)

// minKnown is the shortest match that is no coincidence.
const minKnown = 16

// cutCapture copies a capture, and cuts off each packet as a snap length would, where its payload stops being
// found in own. A packet beside the damaged one may hold foreign bytes that no mismatch reported.
func cutCapture(capture io.Reader, own [][]byte) ([]byte, error) {
	r, err := pcapgo.NewNgReader(capture, pcapgo.DefaultNgReaderOptions)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	device := pcapgo.NgInterface{Name: "any", LinkType: layers.LinkTypeRaw, TimestampResolution: 9}
	options := pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "wireproof"}}
	w, _ := pcapgo.NewNgWriterInterface(&file, device, options) // a bytes.Buffer takes everything
	for {
		data, info, extras, err := r.ReadPacketDataWithOptions()
		if errors.Is(err, io.EOF) {
			err = w.Flush()
			return file.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		var p packet.Packet
		if !p.DecodeIP(data, info.Length-len(data)) || len(p.Header) == 0 {
			data = nil
		} else if len(extras.Comments) == 0 || !isFrame(p.Payload, own) {
			data = data[:cap(data)-cap(p.Header)+len(p.Header)+knownPrefix(p.Payload, own)]
		}
		info.CaptureLength = len(data)
		if err := w.WritePacketWithOptions(info, data, extras); err != nil {
			return nil, err
		}
	}
}

// isFrame says that the damaged packet, such as a datagram, is a header and then one of own. A dump leaves
// out only a header that passed its check.
func isFrame(payload []byte, own [][]byte) bool {
	return len(payload) > wire.HeaderSize &&
		slices.ContainsFunc(own, func(known []byte) bool { return bytes.Equal(payload[wire.HeaderSize:], known) })
}

// knownPrefix is the length of the longest start of payload that one of own holds.
func knownPrefix(payload []byte, own [][]byte) (longest int) {
	for _, known := range own {
		n := sort.Search(len(payload), func(i int) bool { return !bytes.Contains(known, payload[:i+1]) })
		if n >= minKnown {
			longest = max(longest, n)
		}
	}
	return longest
}
