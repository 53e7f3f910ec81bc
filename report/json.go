package report

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"wireproof/internal/event"
)

// maxWholeWrite is the longest line that is written at once. A large mesh's
// summary is longer, and is written in pieces instead of held in memory.
const maxWholeWrite = 4 << 20

var jsonOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// WriteJSON writes an event as one line.
func WriteJSON(w io.Writer, e event.Event) error {
	line := &lineBuffer{to: w}
	if err := json.MarshalWrite(line, e, jsonOptions); err != nil {
		return err
	}
	_, err := w.Write(append(line.held, '\n'))
	return err
}

// lineBuffer holds what is written to it, until that would pass maxWholeWrite.
type lineBuffer struct {
	to   io.Writer
	held []byte
}

func (b *lineBuffer) Write(p []byte) (n int, err error) {
	if len(b.held)+len(p) > maxWholeWrite {
		_, err = b.to.Write(b.held)
		b.held = b.held[:0]
	}
	b.held = append(b.held, p...)
	return len(p), err
}
