package rule

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http/httputil"
	"net/textproto"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// encodings wrap a whole body. One can be applied in many ways, so it is checked by undoing it.
var encodings = []struct {
	added, removed event.RuleKind
	decodesTo      func(encoded *bufio.Reader, plain align.Buffer) bool
	// keepsBytes says that the body's bytes stand in the encoding, so that the two can be aligned.
	keepsBytes bool
}{
	{event.RuleGzipAdded, event.RuleGzipRemoved, gunzipsTo, false},
	{event.RuleChunksAdded, event.RuleChunksRemoved, dechunksTo, true},
}

// FindEncoding returns the rule by which one buffer is the whole of the other, encoded, or nil.
func FindEncoding(a, b align.Buffer, limit int) *Explanation {
	for _, e := range encodings {
		r := &Rule{Kind: e.added}
		if !e.decodesTo(bufio.NewReader(b.Reader()), a) {
			r.Kind = e.removed
			if !e.decodesTo(bufio.NewReader(a.Reader()), b) {
				continue
			}
		}
		changes := []align.Change{align.ChangeAt(event.Unaligned, align.Edit{A1: a.Len(), B1: b.Len()}, a.Len())}
		if e.keepsBytes {
			changes = align.Compare(a, b, limit)
		}
		return &Explanation{Rule: r, Count: 1, Changes: changes, ByRule: slices.Repeat([]bool{true}, len(changes))}
	}
	return nil
}

func gunzipsTo(encoded *bufio.Reader, plain align.Buffer) bool {
	body, err := gzip.NewReader(encoded)
	return err == nil && reads(body, plain)
}

// dechunksTo takes HTTP's chunks, with any extensions and trailers, as S3's aws-chunked has.
func dechunksTo(encoded *bufio.Reader, plain align.Buffer) bool {
	const longestTrailers = 64 << 10
	if !reads(httputil.NewChunkedReader(encoded), plain) {
		return false
	}
	rest := bufio.NewReader(io.LimitReader(encoded, longestTrailers))
	_, err := textproto.NewReader(rest).ReadMIMEHeader()
	return err == nil && hasEnded(rest) && hasEnded(encoded)
}

// reads says that r gives the bytes of plain, and then ends without an error.
func reads(r io.Reader, plain align.Buffer) bool {
	got := make([]byte, min(plain.Len(), align.Piece))
	for _, want := range plain.Pieces(align.Piece) {
		if _, err := io.ReadFull(r, got[:len(want)]); err != nil || !bytes.Equal(got[:len(want)], want) {
			return false
		}
	}
	return hasEnded(r)
}

func hasEnded(r io.Reader) bool {
	_, err := io.ReadFull(r, make([]byte, 1))
	return errors.Is(err, io.EOF)
}
