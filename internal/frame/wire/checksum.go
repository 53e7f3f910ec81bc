package wire

import (
	"github.com/cespare/xxhash/v2"
	"github.com/zeebo/xxh3"
)

// Checksum names the hash that covers each payload.
type Checksum string

// The checksums, both 64 bits wide with seed 0.
const (
	XXH64 Checksum = "xxh64"
	XXH3  Checksum = "xxh3"
)

// Checksums lists every checksum.
func Checksums() []Checksum { return []Checksum{XXH64, XXH3} }

// Sum hashes payload.
func (c Checksum) Sum(payload []byte) uint64 {
	if c == XXH3 {
		return xxh3.Hash(payload)
	}
	return xxhash.Sum64(payload)
}
