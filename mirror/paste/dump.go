package paste

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

// The lines of text in a dump are far fewer than this.
const maxDumpText = 16 << 20

// dumpReader reads one wireproof dump.
type dumpReader struct {
	*stream
	prefix, opened int
	// sealed holds the lines of text so far.
	sealed []byte
}

// dumpOpening says whether a line opens a dump, and after what prefix.
func dumpOpening(text []byte) (prefix, version int, ok bool) {
	before, after, ok := bytes.Cut(text, []byte(mirror.DumpOpening))
	if !ok {
		return 0, 0, false
	}
	version, err := strconv.Atoi(string(after))
	return len(bytes.Fields(before)), version, err == nil
}

// readDump reads the dump whose first line l stands at.
func readDump(l *stream, prefix, version int) (*Pair, error) {
	if version > mirror.DumpVersion {
		err := l.Errorf("the dump has version %d and this wireproof reads up to %d", version, mirror.DumpVersion)
		return nil, hint.With(err, "upgrade wireproof")
	}
	d := dumpReader{stream: l, prefix: prefix, opened: l.Number, sealed: slices.Clone(notation.Strip(l.Text, prefix))}
	pair := &Pair{}
	var err error
	pair.Mismatch, err = d.mismatch()
	if err != nil {
		return nil, err
	}
	pair.Original, err = d.half("original")
	if err != nil {
		return nil, err
	}
	pair.Changed, err = d.half("changed")
	if err != nil {
		return nil, err
	}
	return pair, d.closing()
}

// line returns the next line, which must still be of this dump.
func (d *dumpReader) line() ([]byte, error) {
	for d.Next() {
		text := notation.Strip(d.Text, d.prefix)
		if bytes.HasPrefix(text, []byte(mirror.DumpOpening)) || bytes.HasPrefix(text, []byte(mirror.VerdictOpening)) {
			d.Unread()
			break
		}
		if len(text) > 0 {
			return text, nil
		}
	}
	return nil, d.cutShort()
}

func (d *dumpReader) cutShort() error {
	return d.Errorf("the dump that begins on line %d is cut short", d.opened)
}

// bad blames the current line, or the cut if the input ends inside it.
func (d *dumpReader) bad(format string, args ...any) error {
	if !d.Ended() {
		return d.cutShort()
	}
	return d.Errorf(format, args...)
}

func (d *dumpReader) mismatch() (*event.Mismatch, error) {
	for len(d.sealed) < maxDumpText {
		text, err := d.line()
		if err != nil {
			return nil, err
		}
		d.sealed = append(d.sealed, text...)
		if bytes.HasPrefix(text, []byte("original half,")) {
			break
		}
		if text[0] != '{' {
			continue
		}
		events, torn, err := eventlog.Line(text)
		if err != nil {
			return nil, d.bad("%w", err)
		}
		if torn || len(events) != 1 {
			return nil, d.bad("the dump's event is damaged")
		}
		if m, ok := events[0].(*event.Mismatch); ok {
			return m, nil
		}
	}
	return nil, d.Errorf("the dump has no mismatch event")
}

func (d *dumpReader) half(name string) ([]byte, error) {
	text, err := d.line()
	if err != nil {
		return nil, err
	}
	d.sealed = append(d.sealed, text...)
	var found string
	var size int
	var sum uint64
	_, err = fmt.Sscanf(string(text), mirror.HalfOpening, &found, &size, &sum)
	if err != nil || found != name || size < 0 {
		return nil, d.bad("%s is not the heading of the %s half", notation.Quote(text), name)
	}
	if size > notation.MaxHalf {
		return nil, d.Errorf("%w", notation.ErrTooLarge)
	}
	heading := d.Number
	data, err := d.hex(size)
	if err == nil && xxhash.Sum64(data) != sum {
		err = notation.Errorf(heading, "the dump was altered: the %s half, down to line %d, does not match its hash",
			name, d.Number)
	}
	return data, err
}

func (d *dumpReader) hex(size int) ([]byte, error) {
	// The heading's size is only a claim, so at most 32 MiB is allocated before the rows are read.
	data := make([]byte, 0, min(size, 32<<20)+2*mirror.DumpRow)
	for len(data) < size {
		text, err := d.line()
		if err != nil {
			return nil, err
		}
		o, rest, isRow := notation.CutOffset(text)
		if offset, ok := o.Value(16); !isRow || !ok || offset != int64(len(data)) {
			return nil, d.bad("%s is not the row at offset %08x", notation.Quote(text), len(data))
		}
		want := min(size, len(data)+mirror.DumpRow)
		for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			data, rest = notation.AppendHex(data, notation.SkipSpace(rest))
		}
		if len(rest) > 0 {
			return nil, d.bad("%s is not hex", notation.Quote(rest))
		}
		if len(data) != want {
			return nil, d.bad("the row ends at offset %08x, not %08x", len(data), want)
		}
	}
	return data, nil
}

func (d *dumpReader) closing() error {
	text, err := d.line()
	if err != nil {
		return err
	}
	if !bytes.EqualFold(text, fmt.Append(nil, mirror.DumpClosing, mirror.Seal(d.sealed).String())) {
		return d.bad("the dump was altered: its text, from line %d, does not match its seal", d.opened)
	}
	return nil
}
