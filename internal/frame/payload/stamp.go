package payload

import (
	"bytes"
	"encoding/binary"
)

// A stamp says where generated payload was sent. It is two cells of 8 bytes,
// little-endian, each ending in a word that brings its TCP checksum to zero:
//
//	run tag (2)  connection (4)  balance (2)
//	stream offset of the stamp (6)  balance (2)
const (
	StampSize     = 16
	StampInterval = 256
)

// Origin is a place in a run. Connection numbers are unique over both directions.
type Origin struct {
	Connection uint32
	Offset     int64
}

// balanced fills the top 16 bits of a 48-bit value so that the four words add
// up to zero in ones' complement.
func balanced(value uint64) uint64 {
	value &= 1<<48 - 1
	sum := value&0xffff + value>>16&0xffff + value>>32
	sum = sum&0xffff + sum>>16
	sum = sum&0xffff + sum>>16
	return value | ^sum<<48
}

// runTag has no byte of all zeros or all ones, which fill many patterns.
func runTag(seed uint64) uint16 {
	return uint16(mix(seed))&0x7f7f | 0x0101
}

// Stamp marks payload that begins at the given origin.
func Stamp(payload []byte, seed uint64, at Origin) {
	who := balanced(uint64(runTag(seed)) | uint64(at.Connection)<<16)
	i := 0
	for ; i+StampSize <= len(payload); i += StampInterval {
		cell := payload[i : i+StampSize : i+StampSize]
		binary.LittleEndian.PutUint64(cell, who)
		binary.LittleEndian.PutUint64(cell[8:], balanced(uint64(at.Offset)+uint64(i)))
	}
	if i < len(payload) {
		// Too short for a stamp: the offset alone still makes frames differ.
		var cell [8]byte
		binary.LittleEndian.PutUint64(cell[:], mix(who+uint64(at.Offset)))
		copy(payload[i:], cell[:])
	}
}

// Trace finds the first whole stamp of the run in data, and returns where
// data[0] was sent if the bytes before that stamp came with it. The offset of
// a mirrored copy is that of its first half.
func Trace(data []byte, seed uint64) (Origin, bool) {
	tag := binary.LittleEndian.AppendUint16(nil, runTag(seed))
	for at := 0; ; at++ {
		found := bytes.Index(data[at:], tag)
		at += found
		if found < 0 || at+StampSize > len(data) {
			return Origin{}, false
		}
		who, where := binary.LittleEndian.Uint64(data[at:]), binary.LittleEndian.Uint64(data[at+8:])
		if who == balanced(who) && where == balanced(where) {
			return Origin{Connection: uint32(who >> 16), Offset: int64(where&(1<<48-1)) - int64(at)}, true
		}
	}
}

// mix is SplitMix64's finaliser: it spreads nearby numbers far apart.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
