package paste

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

// No notation needs more characters for a byte than this.
const maxExpansion = 14

// File is an open input.
type File struct {
	*os.File
	// Label is its name in reports.
	Label string
	// Format is the one that the user named, or empty.
	Format Format
	// Buffered, if set, is how to read a pipe whose start was looked at.
	Buffered *bufio.Reader
}

func (f File) Read(p []byte) (int, error) {
	if f.Buffered != nil {
		return f.Buffered.Read(p)
	}
	return f.File.Read(p)
}

// WriteTo keeps io.Copy from going around Read.
func (f File) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, struct{ io.Reader }{f}) }

// ReadTwo reads two inputs as the original and the changed half, unless each
// holds both. The halves are valid only until the handler returns.
func ReadTwo(files [2]File, handler Handler) error {
	var contents [2][]byte
	var mapped [2]mmap.MMap
	defer func() { _, _ = mapped[0].Unmap(), mapped[1].Unmap() }()
	err := onBoth(func(i int) (err error) {
		if contents[i], err = files[i].load(&mapped[i]); err != nil {
			return fmt.Errorf("%s: %w", files[i].Label, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return readTwo(files, contents, handler)
}

// onBoth works on both halves at once, and prefers the first one's error.
func onBoth(work func(half int) error) error {
	var second errgroup.Group
	second.Go(func() error { return work(1) })
	return cmp.Or(work(0), second.Wait())
}

// load maps a file into memory, and reads what cannot be mapped.
func (f File) load(mapped *mmap.MMap) ([]byte, error) {
	at, _ := f.Seek(0, io.SeekCurrent)
	head, err := io.ReadAll(io.LimitReader(f, notation.HeadSize))
	if err != nil || len(head) < notation.HeadSize {
		return head, err
	}
	if *mapped, err = mmap.Map(f.File, mmap.RDONLY, 0); err == nil && int64(len(*mapped)) > at {
		return (*mapped)[at:], nil
	}
	limit := int64(notation.MaxHalf)
	if f.Format != notation.Binary && (f.Format != "" || BeginsAsText(head)) {
		limit *= maxExpansion
	}
	content, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), f), limit+1))
	if int64(len(content)) > limit {
		return nil, notation.ErrTooLarge
	}
	return content, err
}

// BeginsAsText says that the head of a large input is a notation for other bytes, or holds both halves.
func BeginsAsText(head []byte) bool {
	head = notation.Head(head)
	if end := bytes.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end+1]
	}
	s := newSource("", head, notation.Options{})
	return s.isDump() || formatOfBoth(s.text) != "" || notation.LooksLikeDump(s.text)
}

func readTwo(files [2]File, contents [2][]byte, handler Handler) error {
	var sources [2]*source
	var both [2]Format
	_ = onBoth(func(i int) error {
		if both[i] = files[i].Format; !HoldsBoth(both[i]) {
			sources[i] = newSource(files[i].Label, contents[i], notation.Options{Named: files[i].Format})
			both[i] = sources[i].holdsBoth()
		}
		return nil
	})
	for i := range both {
		if both[i] == "" && both[1-i] != "" {
			err := fmt.Errorf("%s holds both halves (%s), but %s does not", files[1-i].Label, both[1-i], files[i].Label)
			return hint.With(err, "to compare the files byte by byte, add --from binary")
		}
	}
	if both[0] != "" {
		scan := func(i int) error {
			return Scan(bytes.NewReader(contents[i]), files[i].Label, files[i].Format, handler)
		}
		return errors.Join(scan(0), scan(1))
	}
	halves, err := choose(sources)
	if err != nil {
		return err
	}
	p, err := pairOf(halves)
	if err != nil {
		return err
	}
	for i, holds := range []string{"original", "changed"} {
		p.Inputs = append(p.Inputs, event.Input{Name: files[i].Label, Format: string(halves[i].Format), Holds: holds})
	}
	return handler.Pair(p)
}

// holdsBoth returns the format of a file that has both halves, and so cannot be one half of a comparison.
func (s *source) holdsBoth() Format {
	if s.Named != "" || !s.isText() || s.isDump() {
		return ""
	}
	format := formatOfBoth(s.text)
	if format == "" && quotesHalf(firstHalf[:1], s.text) { // it may lie anywhere in a server's log
		return Exception
	}
	return format
}

func formatOfBoth(text []byte) Format {
	for l := (notation.Lines{Rest: notation.Head(text)}); l.Next() && l.Number <= nearStart; {
		if _, _, ok := dumpOpening(l.Text); ok || bytes.HasPrefix(l.Text, []byte(mirror.VerdictOpening)) {
			return Dump
		}
		if events, _, _ := eventlog.Line(l.Text); len(events) > 0 {
			return Events
		}
		if quotesHalf(firstHalf, l.Text) {
			return Exception
		}
		if _, ok := notation.FindPrefix(l.Text, isSideRow); ok {
			return SideBySide
		}
	}
	return ""
}

func quotesHalf(marker spellings, text []byte) bool {
	rest, ok := marker.after(text)
	return ok && notation.HexRun(notation.SkipSpace(rest)) > 0
}
