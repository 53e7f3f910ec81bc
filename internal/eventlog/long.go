package eventlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// lineReader reads in blocks, and as an io.Reader gives the rest of the current line.
type lineReader struct {
	in      *bufio.Reader
	midLine bool
	// err is the first error of in, io.EOF included.
	err error
}

// block returns whole lines. If the last one is long, it returns only its start, and midLine is set.
func (r *lineReader) block() []byte {
	block := make([]byte, blockSize, blockSize+blockSize/8)
	n := 0
	for n < len(block) && r.err == nil {
		var more int
		more, r.err = r.in.Read(block[n:])
		n += more
	}
	r.midLine = r.err == nil && block[n-1] != '\n'
	return append(block[:n], slices.Concat(r.pieces(longLine)...)...)
}

// pieces reads on to the end of the line, or to about limit bytes. Until the line is
// known to be within the limit, pieces take less memory than one slice that grows.
func (r *lineReader) pieces(limit int) (pieces [][]byte) {
	for r.midLine && limit > 0 {
		piece, err := r.in.ReadSlice('\n')
		pieces, limit = append(pieces, bytes.Clone(piece)), limit-len(piece)
		if !errors.Is(err, bufio.ErrBufferFull) {
			r.midLine, r.err = false, err
		}
	}
	return pieces
}

func (r *lineReader) Read(p []byte) (int, error) {
	if r.midLine {
		_, r.err = r.in.Peek(1)
		r.midLine = r.err == nil
	}
	if !r.midLine {
		return 0, io.EOF
	}
	held, _ := r.in.Peek(min(len(p), r.in.Buffered()))
	if end := bytes.IndexByte(held, '\n'); end >= 0 {
		held, r.midLine = held[:end+1], false
	}
	return r.in.Discard(copy(p, held))
}

var summaryOpening = lazy.Regexp(`\{[^{]*"event": ?"summary"`)

// decodeLong decodes a line of which only the start has been read.
func decodeLong(start []byte, rest *lineReader) []item {
	var items []item
	if at := summaryOpening().FindIndex(start); at != nil {
		items = decodeLine(nil, start[:at[0]])
		items, start = decodeSummary(items, start[at[0]:], rest)
	}
	line := append([][]byte{start}, rest.pieces(maxLine-len(start))...)
	if rest.midLine {
		rest.err = errLongLine
		return append(items, item{err: errLongLine})
	}
	items = append(items, decodeBlock(slices.Concat(line...))...)
	if len(items) > 0 {
		items[len(items)-1].endsLine = true
	}
	return items
}

// decodeSummary also returns what it read past the summary's end.
func decodeSummary(items []item, start []byte, rest *lineReader) ([]item, []byte) {
	var whole struct {
		event.Summary
		attached
	}
	unread := bytes.NewReader(start)
	text := io.LimitReader(io.MultiReader(unread, rest), maxSummary)
	decoder := jsontext.NewDecoder(text, lenient)
	err := json.UnmarshalDecode(decoder, &whole, json.WithUnmarshalers(json.UnmarshalFromFunc(decodePairs)))
	switch {
	case whole.Schema > event.Schema:
		return append(items, item{err: newerSchema(whole.Schema)}), nil
	case err != nil:
		_, _ = io.Copy(io.Discard, text) // rest keeps its error
		return append(items, item{damaged: true}), nil
	}
	after := append(bytes.Clone(decoder.UnreadBuffer()), start[len(start)-unread.Len():]...)
	return append(whole.appendTo(items), item{event: &whole.Summary}), after
}

// decodePairs saves memory on a large mesh. It holds the pairs in a packed form until their number is
// known, and then makes their list at its final size, with one copy of each name.
func decodePairs(decoder *jsontext.Decoder, pairs *[]event.Pair) error {
	if decoder.PeekKind() != '[' {
		return errors.ErrUnsupported // has the library decode it
	}
	type packed struct {
		sender, receiver, others int32
		verified                 int64
	}
	const chunkSize = 4096
	var (
		nodes  numbering[event.Node]
		others numbering[event.Pair]
		chunks [][]packed
		pair   event.Pair
		count  int
	)
	_, err := decoder.ReadToken()
	for ; err == nil && decoder.PeekKind() != ']'; count++ {
		pair = event.Pair{}
		err = json.UnmarshalDecode(decoder, &pair)
		p := packed{sender: nodes.number(pair.Sender), receiver: nodes.number(pair.Receiver)}
		p.verified = pair.BytesVerified
		pair.Sender, pair.Receiver, pair.BytesVerified = event.Node{}, event.Node{}, 0
		p.others = others.number(pair)
		if count%chunkSize == 0 {
			chunks = append(chunks, make([]packed, chunkSize))
		}
		chunks[count/chunkSize][count%chunkSize] = p
	}
	if err != nil {
		return err
	}
	*pairs = make([]event.Pair, count)
	for i := range count {
		p := chunks[i/chunkSize][i%chunkSize]
		pair = others.values[p.others]
		pair.Sender, pair.Receiver, pair.BytesVerified = nodes.values[p.sender], nodes.values[p.receiver], p.verified
		(*pairs)[i] = pair
	}
	_, err = decoder.ReadToken()
	return err
}

// numbering gives each distinct value a place in values.
type numbering[T comparable] struct {
	values []T
	places map[T]int32
}

func (n *numbering[T]) number(value T) int32 {
	place, known := n.places[value]
	if !known {
		if n.places == nil {
			n.places = map[T]int32{}
		}
		place = int32(len(n.values))
		n.values, n.places[value] = append(n.values, value), place
	}
	return place
}
