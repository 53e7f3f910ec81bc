// Package pcap finds the packets that changed in captures of any program's TCP
// and UDP traffic: between two captures, or between a segment and its
// retransmission in one.
//
// It reads a file once to index the payload by flow, compares through that
// index, and reads the file again to describe the packets that differ.
package pcap

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"wireproof/internal/hint"
)

// The formats.
const (
	Pcap   = "pcap"
	Pcapng = "pcapng"
)

// HeadSize is how much of a file shows its format. Gzip may begin with a long name or table.
const HeadSize = 4096

const magicSize = 12

var (
	gzipMagic       = []byte{0x1f, 0x8b}
	byteOrderMagics = []string{"\x4d\x3c\x2b\x1a", "\x1a\x2b\x3c\x4d"}
	pcapMagics      = []string{"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"}
)

// foreignMagics begin the captures of other programs, which editcap converts.
var foreignMagics = [...]struct{ format, magic string }{
	{"snoop", "snoop\x00\x00\x00"},
	{"modified pcap", "\x34\xcd\xb2\xa1"}, {"modified pcap", "\xa1\xb2\xcd\x34"},
	{"NetMon", "RTSS\x00\x01"}, {"NetMon", "RTSS\x01\x01"},
	{"NetMon", "GMBU\x00\x02"}, {"NetMon", "GMBU\x01\x02"}, {"NetMon", "GMBU\x02\x02"}, {"NetMon", "GMBU\x03\x02"},
	{"NetXray", "XCP\x00"},
	{"Sniffer", "TRSNIFF data"},
	{"Omnipeek", "\x7fver"},
	{"Observer", "ObserverPktB"},
	{"Visual Networks", "\x05VNF"},
	{"LANalyzer", "\x01\x10L\x00\x01\x05Trace"},
	{"5View", "\xaa\xaa\xaa\xaa \x00\x00\x00\x00\x00\x01\x00"},
	{"nettl", "TR\x00d\x00\x00\x00\x00"},
}

const editcapAdvice = "convert it with Wireshark's editcap: editcap -F pcapng FILE NEW.pcapng"

// Holds says whether content is a capture. It takes nothing from it.
func Holds(content *bufio.Reader) bool {
	format, _ := detect(content)
	return format != ""
}

// detect returns "" for what is no capture.
func detect(content *bufio.Reader) (format string, zipped bool) {
	head, _ := content.Peek(magicSize)
	if !bytes.HasPrefix(head, gzipMagic) {
		return formatOf(head), false
	}
	head, _ = content.Peek(HeadSize)
	unzipped, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return "", false
	}
	head, _ = io.ReadAll(io.LimitReader(unzipped, magicSize))
	return formatOf(head), true
}

func formatOf(head []byte) string {
	switch {
	case len(head) < magicSize:
	case slices.Contains(pcapMagics, string(head[:4])):
		return Pcap
	case string(head[:4]) == "\n\r\r\n" && slices.Contains(byteOrderMagics, string(head[8:])):
		return Pcapng
	}
	for _, foreign := range foreignMagics {
		if bytes.HasPrefix(head, []byte(foreign.magic)) {
			return foreign.format
		}
	}
	return ""
}

// Input is a capture to read.
type Input struct {
	// Name is for reports.
	Name string
	// Content is the whole capture. It is read in place if File is a regular
	// file that holds it uncompressed, and is otherwise copied to a temporary one.
	Content io.Reader
	File    *os.File
}

// file gives access to any part of a capture.
type file struct {
	name, format string
	content      io.ReaderAt
	size         int64
	// temporary holds the content if that cannot be read in place, and from size on, the packets joined from fragments.
	temporary *os.File
	// cutShort says that the file ends within a packet.
	cutShort bool
}

func open(in Input) (*file, error) {
	content := bufio.NewReaderSize(in.Content, HeadSize)
	format, zipped := detect(content)
	f := &file{name: in.Name, format: format}
	if format != Pcap && format != Pcapng {
		return nil, hint.With(fmt.Errorf("its format is %s, and diff reads pcap and pcapng", cmp.Or(format, "unknown")),
			editcapAdvice)
	}
	if zipped {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, err
		}
		return f, f.spool(unzipped)
	}
	if info, err := in.File.Stat(); err == nil && info.Mode().IsRegular() {
		f.content, f.size = in.File, info.Size()
		return f, nil
	}
	return f, f.spool(content)
}

// ReadAt implements io.ReaderAt.
func (f *file) ReadAt(p []byte, at int64) (int, error) {
	if at >= f.size && f.temporary != nil {
		return f.temporary.ReadAt(p, at)
	}
	return f.content.ReadAt(p[:max(min(int64(len(p)), f.size-at), 0)], at)
}

const temporaryAdvice = "gzipped, piped and fragmented packets are copied to the temporary directory; " +
	"set TMPDIR to one with room"

// keep writes to the temporary file, which it makes when first called.
func (f *file) keep(data []byte, at int64) (err error) {
	if f.temporary == nil {
		if f.temporary, err = os.CreateTemp("", "wireproof-capture-*"); err != nil {
			return hint.With(err, temporaryAdvice)
		}
		_ = os.Remove(f.temporary.Name()) // at once where the system allows, so that a killed process leaves nothing
	}
	if _, err := f.temporary.WriteAt(data, at); err != nil {
		return hint.With(err, temporaryAdvice)
	}
	return nil
}

func (f *file) spool(content io.Reader) (err error) {
	if err := f.keep(nil, 0); err != nil {
		return err
	}
	f.content = f.temporary
	f.size, err = io.Copy(f.temporary, content)
	if _, writing := errors.AsType[*os.PathError](err); writing {
		return hint.With(err, temporaryAdvice)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		f.cutShort, err = true, nil
	}
	return err
}

func (f *file) close() {
	if f != nil && f.temporary != nil {
		_ = f.temporary.Close()
		_ = os.Remove(f.temporary.Name())
	}
}

// window reads payload, with read-ahead where reads follow each other closely.
// After an error it returns zeros, and err says why.
type window struct {
	*file
	buffer []byte
	start  int64
	// last is the end of the previous read.
	last int64
	err  error
}

const (
	readAhead = 128 << 10
	closeBy   = 2 << 10
)

// read returns bytes that stay valid until the next call.
func (w *window) read(at int64, n int) []byte {
	if n == 0 {
		return nil
	}
	if at < w.start || at+int64(n) > w.start+int64(len(w.buffer)) {
		size := n
		if at >= w.last && at-w.last < closeBy {
			size = max(n, min(2*len(w.buffer), readAhead))
		}
		w.start, w.buffer = at, slices.Grow(w.buffer[:0], size)[:size]
		if got, err := w.ReadAt(w.buffer, at); got < n {
			clear(w.buffer)
			w.err = fmt.Errorf("%s changed while it was read: %w", w.name, err)
		} else {
			w.buffer = w.buffer[:got]
		}
	}
	w.last = at + int64(n)
	return w.buffer[at-w.start:][:n]
}
