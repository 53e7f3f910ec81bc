// Package eventlog picks wireproof's JSON events out of saved text: a log, a
// stream of dumps, or a container's output with other lines in between.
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
)

const (
	blockSize   = 128 << 10
	maxInFlight = 16
	// maxLine leaves room for the summary of a mesh of 1,000 nodes.
	maxLine = 512 << 20
)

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
	var readErr error
	go func() {
		defer close(blocks)
		readErr = split(r, blocks, stop)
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
	if errors.Is(readErr, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", line, maxLine>>20)
	}
	return readErr
}

func split(r io.Reader, blocks chan<- chan []item, stop <-chan struct{}) error {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, blockSize), maxLine)
	scanner.Split(wholeLines())
	for scanner.Scan() {
		block, decoded := bytes.Clone(scanner.Bytes()), make(chan []item, 1)
		go func() { decoded <- decodeBlock(block) }()
		select {
		case blocks <- decoded:
		case <-stop:
			return nil
		}
	}
	return scanner.Err()
}

// wholeLines cuts at the last line break, once it has a fair amount of text.
func wholeLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			if end < blockSize/2 {
				return 0, nil, nil
			}
			last := bytes.LastIndexByte(data[searched:], '\n')
			if last < 0 {
				searched = end
				return 0, nil, nil
			}
			end = searched + last + 1
		}
		if searched = 0; end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	}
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
