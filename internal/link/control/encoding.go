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

// envelope says what a message is. A question has a Name and a Call, and its answer only the Call.
type envelope struct {
	Name    string   `json:",omitempty"`
	Call    uint64   `json:",omitempty"`
	Failure *Failure `json:",omitempty"`
	body    []byte
}

func (e envelope) isAnswer() bool { return e.Name == "" }

// A message travels as four bytes of length, and two lines of JSON: its envelope
// and its body. The top bit of the length says that the lines are compressed.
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

func encode(e envelope, body any) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	err := errors.Join(encoder.Encode(e), encoder.Encode(body))
	text := lines.Bytes()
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
func decode(from io.Reader) (e envelope, err error) {
	var head [4]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return e, io.EOF
	}
	length := binary.LittleEndian.Uint32(head[:])
	if length&^compressed > maxMessage {
		return e, errSenseless
	}
	text := make([]byte, length&^compressed)
	_, err = io.ReadFull(from, text)
	if err != nil {
		return e, io.EOF
	}
	if length&compressed != 0 {
		text, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(text)), maxMessage))
	}
	line, body, _ := bytes.Cut(text, []byte("\n"))
	e.body = body
	if err := errors.Join(err, json.Unmarshal(line, &e)); err != nil {
		return e, fmt.Errorf("%w: %w", errSenseless, err)
	}
	return e, nil
}
