package control

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A message travels as four bytes of length, and its JSON. The top bit of the
// length says that the JSON is compressed.
const (
	// maxMessage holds both halves of the largest mirrored frame.
	maxMessage = 192 << 20
	compressed = 1 << 31
	// minCompressed spares a status the cost of a compressor.
	minCompressed = 600
)

var errSenseless = errors.New("it sent a message that makes no sense")

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed)
	return w
}}

func encode(m *Message) ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("a control message cannot be encoded: %w", err)
	} else if len(text) > maxMessage {
		return nil, fmt.Errorf("a control message has %d bytes, past the limit of %d", len(text), maxMessage)
	}
	if len(text) < minCompressed {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...), nil
	}
	out, w := bytes.NewBuffer(make([]byte, 4, 1<<10)), compressors.Get().(*flate.Writer)
	w.Reset(out)
	// A bytes.Buffer takes everything.
	_, _ = w.Write(text)
	_ = w.Close()
	w.Reset(nil)
	compressors.Put(w)
	binary.LittleEndian.PutUint32(out.Bytes(), uint32(out.Len()-4)|compressed)
	return out.Bytes(), nil
}

// decode returns io.EOF if the bytes end, even within a message.
func decode(from io.Reader) (*Message, error) {
	var head [4]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return nil, io.EOF
	}
	length := binary.LittleEndian.Uint32(head[:])
	if length&^compressed > maxMessage {
		return nil, errSenseless
	}
	text := make([]byte, length&^compressed)
	_, err := io.ReadFull(from, text)
	if err != nil {
		return nil, io.EOF
	}
	if length&compressed != 0 {
		text, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(text)), maxMessage))
	}
	m := new(Message)
	if err := errors.Join(err, json.Unmarshal(text, m)); err != nil {
		return nil, fmt.Errorf("%w: %w", errSenseless, err)
	}
	return m, nil
}
