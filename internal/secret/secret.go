// Package secret keeps the credentials of a command line out of all that wireproof shows, stores or sends to a peer.
package secret

import (
	"bytes"
	"strings"
)

// Withheld stands for a secret in a command line that is shown.
const Withheld = "WITHHELD"

const (
	// pieceLength is the shortest part of a value that is recognised. Parts count since a
	// value may be cut at a frame's end, escaped, or quoted without its "Bearer".
	pieceLength = 8
	// leastLength is that of the shortest value that is looked for. A shorter one would be found by chance.
	leastLength = 4
	filler      = '*'
)

// Values are secrets that another program was given, and may quote.
type Values []string

// Mask returns data with asterisks over every piece of a value, and says whether it found any. It spares
// the pieces that own has too: those are wireproof's own bytes, and masking them would look like damage.
func (v Values) Mask(data, own []byte) (masked []byte, found bool) {
	masked = data
	for _, piece := range v.pieces() {
		if !bytes.Contains(data, piece) || bytes.Contains(own, piece) {
			continue
		}
		if !found {
			masked, found = bytes.Clone(data), true
		}
		cover := bytes.Repeat([]byte{filler}, len(piece))
		for from := 0; ; from++ {
			at := bytes.Index(data[from:], piece)
			if at < 0 {
				break
			}
			from += at
			copy(masked[from:], cover)
		}
	}
	return masked, found
}

// MaskText is Mask for a message.
func (v Values) MaskText(text string) string {
	masked, _ := v.Mask([]byte(text), nil)
	return string(masked)
}

// pieces covers each value, and each of its words, with overlapping pieces.
func (v Values) pieces() (pieces [][]byte) {
	for _, value := range v {
		for word := range strings.FieldsSeq(value) {
			if leastLength <= len(word) && len(word) < pieceLength {
				pieces = append(pieces, []byte(word))
			}
		}
		length := min(len(value), pieceLength)
		for at := 0; length >= leastLength && at+length <= len(value); at++ {
			pieces = append(pieces, []byte(value[at:at+length]))
		}
	}
	return pieces
}
