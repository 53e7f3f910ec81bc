package archive

import (
	"bytes"
	"net"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

func TestACaptureKeepsOnlyKnownPayload(t *testing.T) {
	const own, headers = "these bytes are the test's own payload", 40
	cases := [][2]string{
		{own[4:30], own[4:30]}, {own[10:] + "hunter2", own[10:]}, {"the hunter2 " + own, ""}, {"", ""},
	}
	var capture bytes.Buffer
	w, _ := pcapgo.NewNgWriter(&capture, layers.LinkTypeRaw)
	for _, c := range cases {
		ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolTCP, SrcIP: net.IPv4zero, DstIP: net.IPv4zero}
		b := gopacket.NewSerializeBuffer()
		_ = gopacket.SerializeLayers(b, gopacket.SerializeOptions{FixLengths: true},
			ip, &layers.TCP{SrcPort: 1, DstPort: 2}, gopacket.Payload(c[0]))
		info := gopacket.CaptureInfo{CaptureLength: len(b.Bytes()), Length: len(b.Bytes())}
		_ = w.WritePacketWithOptions(info, b.Bytes(), pcapgo.NgPacketOptions{Comments: []string{"here"}})
	}
	_ = w.Flush()
	cut, err := cutCapture(&capture, [][]byte{[]byte(own)})
	if err != nil || bytes.Contains(cut, []byte("hunter2")) {
		t.Fatalf("%q, %v", cut, err)
	}
	r, _ := pcapgo.NewNgReader(bytes.NewReader(cut), pcapgo.DefaultNgReaderOptions)
	for _, c := range cases {
		data, info, extras, err := r.ReadPacketDataWithOptions()
		if err != nil || string(data[headers:]) != c[1] || info.Length != headers+len(c[0]) ||
			len(extras.Comments) != 1 {
			t.Errorf("%q became %q, %+v, %v", c[0], data, info, err)
		}
	}
}
