package http

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
)

// decoded is a body as it was before the compression that a proxy has declared.
// It ends in io.EOF only where HTTP says that the body is whole.
type decoded struct {
	coding string
	// wrapper, if set before the first read, is taken off too.
	wrapper *wrapper
	raw     io.Reader
	// arrived counts the raw bytes.
	arrived int64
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
	"br": func(r io.Reader) (io.Reader, error) { //nolint:unparam // the table's type has the error
		return brotli.NewReader(r), nil
	},
	"zstd": func(r io.Reader) (io.Reader, error) {
		// A decoder with no goroutines needs no Close. The window is the largest that zstd's own levels use.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	},
}

// codings are those that requests accept, and encoders has the receiver's side of each.
var codings = [...]string{"gzip", "br", "zstd"}

var encoders = map[string]func(io.Writer) io.WriteCloser{
	"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"br": func(w io.Writer) io.WriteCloser {
		return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 2, LGWin: 18})
	},
	"zstd": func(w io.Writer) io.WriteCloser {
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18),
			zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	},
}

func compress(coding string, content []byte) []byte {
	var packed bytes.Buffer
	w := encoders[coding](&packed)
	_, _ = w.Write(content) // a bytes.Buffer takes everything
	_ = w.Close()
	return packed.Bytes()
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
	d := &decoded{coding: strings.ToLower(strings.Join(header["Content-Encoding"], ", ")), raw: body}
	if decoders[d.coding] == nil {
		return nil, fmt.Errorf("the body is encoded as %.20s, which wireproof cannot undo", d.coding)
	}
	return d, nil
}

func (d *decoded) readRaw(buffer []byte) (n int, err error) {
	n, d.rawErr = d.raw.Read(buffer)
	d.arrived += int64(n)
	return n, d.rawErr
}

func (d *decoded) open() (io.Reader, error) {
	opened, err := decoders[d.coding](readerFunc(d.readRaw))
	if err != nil {
		return nil, err
	} else if d.wrapper != nil {
		return d.wrapper.unwrap(opened)
	}
	return opened, nil
}

// form names the outermost of the coding and the wrapper.
func (d *decoded) form() string {
	if d.wrapper != nil {
		return cmp.Or(d.coding, d.wrapper.name)
	}
	return d.coding
}

func (d *decoded) Read(buffer []byte) (n int, err error) {
	if d.reader == nil {
		d.reader, err = d.open()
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
		fmt.Sprintf("a %s body failed its own check (%v)", d.form(), d.broken))
}

// readerFunc makes a function an io.Reader.
type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }
