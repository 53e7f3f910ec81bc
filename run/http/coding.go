package http

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
)

// decoded is a body as it was before the compression that a proxy has declared.
// It ends in io.EOF only where HTTP says that the body is whole.
type decoded struct {
	coding string
	raw    io.Reader
	// rawErr is how the body itself ended.
	rawErr error
	reader io.Reader
	// broken is why the coding failed its own check, and short says that it ended early in a whole body.
	broken error
	short  bool
}

var decoders = map[string]func(io.Reader) (io.Reader, error){
	"":         func(r io.Reader) (io.Reader, error) { return r, nil },
	"identity": func(r io.Reader) (io.Reader, error) { return r, nil },
	"gzip":     func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"x-gzip":   func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"deflate":  inflate,
}

// inflate takes both forms that servers send under the name deflate, as browsers do.
func inflate(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if head, _ := buffered.Peek(2); len(head) == 2 && (head[0]&0x0f != 8 || binary.BigEndian.Uint16(head)%31 != 0) {
		return flate.NewReader(buffered), nil
	}
	return zlib.NewReader(buffered)
}

func decompress(header http.Header, body io.Reader) (*decoded, error) {
	d := &decoded{coding: strings.ToLower(header.Get("Content-Encoding")), raw: body}
	if decoders[d.coding] == nil {
		return nil, fmt.Errorf("the body is encoded as %.20s, which wireproof cannot undo", d.coding)
	}
	return d, nil
}

func (d *decoded) readRaw(buffer []byte) (n int, err error) {
	n, d.rawErr = d.raw.Read(buffer)
	return n, d.rawErr
}

func (d *decoded) Read(buffer []byte) (n int, err error) {
	if d.reader == nil {
		var opened io.Reader
		if opened, err = decoders[d.coding](readerFunc(d.readRaw)); err == nil {
			d.reader = opened
		}
	}
	if err == nil {
		n, err = d.reader.Read(buffer)
	}
	switch {
	case err == nil, errors.Is(err, io.EOF), d.rawErr != nil && !errors.Is(d.rawErr, io.EOF):
	case errors.Is(err, io.ErrUnexpectedEOF):
		d.short, err = true, io.EOF
	default:
		d.broken = err
	}
	return n, err
}

// fault is that of a coding that is broken.
func (d *decoded) fault() *evidence.Fault {
	return evidence.Unseen(event.Mismatch{CodingError: d.broken.Error()},
		fmt.Sprintf("a %s body failed its own check (%v)", d.coding, d.broken))
}

// readerFunc makes a function an io.Reader.
type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }
