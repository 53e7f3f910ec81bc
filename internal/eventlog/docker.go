package eventlog

import (
	"bufio"
	"bytes"
	"io"

	"github.com/go-json-experiment/json"
)

// dockerOpening begins each record of Docker's json-file log driver.
var dockerOpening = []byte(`{"log":`)

// maxDockerRecord holds a piece of 16 KiB, even if every byte is escaped.
const maxDockerRecord = 128 << 10

// dockerReader gives the text that a container wrote, from the records that Docker made of it.
// Input that does not begin with such a record passes as it is.
type dockerReader struct {
	in               *bufio.Reader
	sniffed, records bool
	text             bytes.Buffer
	// Docker cuts a long line into pieces. open is the stream that is amid one, and the other's text waits.
	open    string
	waiting []byte
}

func newDockerReader(r io.Reader) *dockerReader {
	return &dockerReader{in: bufio.NewReaderSize(r, maxDockerRecord)}
}

func (d *dockerReader) Read(p []byte) (int, error) {
	if !d.sniffed {
		head, err := d.in.Peek(len(dockerOpening))
		if len(head) == 0 {
			return 0, err
		}
		d.sniffed, d.records = true, bytes.Equal(head, dockerOpening)
	}
	if !d.records {
		return d.in.Read(p)
	}
	for d.text.Len() == 0 {
		line, err := d.in.ReadSlice('\n')
		switch {
		case len(line) > 0:
			d.unwrap(line)
		case len(d.waiting) > 0:
			d.add(d.open, []byte("\n"))
		default:
			return 0, err
		}
	}
	return d.text.Read(p)
}

func (d *dockerReader) unwrap(line []byte) {
	var record struct {
		Log    string `json:"log"`
		Stream string `json:"stream"`
	}
	switch {
	case !bytes.HasPrefix(line, dockerOpening):
		d.text.Write(line)
	case json.Unmarshal(line, &record, lenient) != nil:
		// With its quotes restored, a torn record shows as the damaged event that it is.
		d.text.Write(bytes.ReplaceAll(line, []byte(`\"`), []byte(`"`)))
	default:
		d.add(record.Stream, []byte(record.Log))
	}
}

func (d *dockerReader) add(stream string, piece []byte) {
	if d.open != "" && d.open != stream && len(d.waiting) < longLine {
		d.waiting = append(d.waiting, piece...)
		return
	}
	d.text.Write(piece)
	d.open = stream
	if bytes.HasSuffix(piece, []byte("\n")) {
		d.text.Write(d.waiting)
		d.open, d.waiting = "", nil
	}
}
