// Package eventlog picks wireproof's JSON events out of saved text: a log, a
// stream of dumps, or a container's output, plain or in Docker's JSON, with other lines in between.
//
// One goroutine cuts the input into blocks of whole lines, one for each block
// decodes it, and the caller's hands on the results in order. Few blocks are in
// flight, so memory does not grow with the input.
package eventlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/event"
	"wireproof/internal/hint"
)

const (
	blockSize   = 128 << 10
	maxInFlight = 16
	// A summary on a line past longLine is decoded as it is read, and never held as text.
	longLine = 1 << 20
	// maxLine bounds every other line. maxSummary leaves room for a mesh of 1,000 nodes with long names.
	maxLine    = 64 << 20
	maxSummary = 1 << 30
)

var errLongLine = hint.With(fmt.Errorf("the line is longer than %d MiB", maxLine>>20),
	"a log is text, with one event a line")

// Handler takes what Read finds, in order and one call at a time.
type Handler interface {
	event.Sink
	// Text takes a line that holds no event.
	Text(line []byte)
	// Damaged takes the number of a line whose event is cut off or malformed.
	Damaged(line int)
}

// Read hands all of r to h. After an error it may have one read of r pending.
func Read(r io.Reader, h Handler) error {
	blocks := make(chan chan []item, min(maxInFlight, 2*runtime.GOMAXPROCS(0)))
	stop := make(chan struct{})
	defer close(stop)
	unmarked := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text := &lineReader{in: bufio.NewReaderSize(newDockerReader(unmarked), blockSize/4)}
	go func() {
		defer close(blocks)
		for text.err == nil {
			select {
			case blocks <- nextBlock(text):
			case <-stop:
				return
			}
		}
	}()

	line := 1
	for block := range blocks {
		for _, it := range <-block {
			if err := it.deliver(h, line); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
			if it.endsLine {
				line++
			}
		}
	}
	if errors.Is(text.err, io.EOF) {
		return nil
	}
	return text.err
}

// nextBlock reads some whole lines, and starts to decode them.
func nextBlock(text *lineReader) chan []item {
	decoded := make(chan []item, 1)
	block := text.block()
	if text.midLine {
		start := bytes.LastIndexByte(block, '\n') + 1
		decoded <- append(decodeBlock(block[:start]), decodeLong(block[start:], text)...)
	} else {
		go func() { decoded <- decodeBlock(block) }()
	}
	return decoded
}

// item is one thing found on a line: an event, an error, damage, or else text.
type item struct {
	event    event.Event
	err      error
	damaged  bool
	text     []byte
	endsLine bool
}

func (it *item) deliver(h Handler, line int) error {
	switch {
	case it.event != nil:
		h.Emit(it.event)
	case it.damaged:
		h.Damaged(line)
	case it.err == nil:
		h.Text(it.text)
	}
	return it.err
}

// EventTorn names an event that could not be read.
func EventTorn(line int, input string) string {
	return fmt.Sprintf("the event on line %d of %s is cut off or damaged", line, input)
}
