package wire

import (
	"bytes"
	"encoding/hex"
	"testing"
)

func sealed(f Format, at Mark, payload string) []byte {
	frame := make([]byte, f.FrameSize(len(payload)))
	copy(frame[HeaderSize:], payload)
	f.Seal(frame, at, len(payload))
	return frame
}

var format = Format{Key: NewKey(1, 2), Checksum: XXH64, Mirror: true, Length: 100}

func TestLayoutIsFixed(t *testing.T) {
	frame := sealed(format, Mark{Frame: 3, Offset: 0x210}, "abc")
	// 44bc2cf5ad770999 is the XXH64 of "abc".
	want := "d7575066729c01a5" + "0300000000000000" + "1002000000000000" + "0300000000000000" + "990977adf52cbc44"
	if got := hex.EncodeToString(frame[:HeaderSumAt]); got != want || string(frame[HeaderSize:]) != "abcabc" {
		t.Errorf("frame is %x", frame)
	}
}

func TestEveryBitOfAFrameIsCovered(t *testing.T) {
	for _, checksum := range Checksums() {
		f := format
		f.Checksum = checksum
		passes := func(frame []byte) bool {
			h, ok := f.ParseHeader(frame)
			return ok && f.Intact(h, frame[HeaderSize:])
		}
		frame := sealed(f, Mark{Frame: 7, Offset: 900}, "some payload")
		if !passes(frame) {
			t.Fatal("the undamaged frame fails")
		}
		for bit := range 8 * len(frame) {
			damaged := bytes.Clone(frame)
			damaged[bit/8] ^= 1 << (bit % 8)
			if passes(damaged) {
				t.Errorf("%s: bit %d can flip unseen", checksum, bit)
			}
		}
	}
}

func TestForeignAndOversizedHeadersFail(t *testing.T) {
	frame := sealed(format, Mark{}, "payload")
	foreign, smaller := format, format
	foreign.Key, smaller.Length = NewKey(1, 3), 6
	for _, f := range []Format{foreign, smaller} {
		if _, ok := f.ParseHeader(frame); ok {
			t.Errorf("%+v takes the header", f)
		}
	}
}

func TestHeadersAddNothingToTCPsSum(t *testing.T) {
	for frame := range uint64(1000) {
		sum := 0
		for i, b := range sealed(format, format.MarkOf(frame), "x")[:HeaderSize] {
			sum += int(b) << (i % 2 * 8)
		}
		if sum%0xffff != 0 {
			t.Fatalf("the header of frame %d adds %#x", frame, sum%0xffff)
		}
	}
}

func TestFindHeaderSkipsStaleOnes(t *testing.T) {
	stale, fresh := sealed(format, format.MarkOf(1), "a"), sealed(format, format.MarkOf(2), "b")
	data := bytes.Join([][]byte{[]byte(magic), stale, fresh}, nil)
	if h, at := format.FindHeader(data, format.MarkOf(1).Offset); at != len(magic)+len(stale) || h.Frame != 2 {
		t.Errorf("found frame %d at %d", h.Frame, at)
	}
	if _, at := format.FindHeader(data, format.MarkOf(2).Offset); at != -1 {
		t.Errorf("found a header at %d", at)
	}
}
