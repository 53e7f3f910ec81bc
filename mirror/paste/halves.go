package paste

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/event"
	"wireproof/internal/hint"
)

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

// loaded is an input in memory.
type loaded struct {
	File
	content []byte
	release func()
	// both is its format if it holds both halves. Otherwise source is set.
	both   Format
	source *source
}

// ReadTwo reads two inputs as the original and the changed half, unless each
// holds both. The halves are valid only until the handler returns.
func ReadTwo(files [2]File, handler Handler) error {
	inputs := [2]*loaded{{File: files[0]}, {File: files[1]}}
	defer func() {
		for _, in := range inputs {
			if in.release != nil {
				in.release()
			}
		}
	}()
	if err := inParallel(inputs, (*loaded).open); err != nil {
		return err
	}
	if inputs[0].both != "" || inputs[1].both != "" {
		return scanBoth(inputs, handler)
	}
	halves, err := decodeBoth([2]*source{inputs[0].source, inputs[1].source})
	if err != nil {
		return err
	}
	p, err := pairOf(halves)
	if err != nil {
		return err
	}
	p.Inputs = []event.Input{
		{Name: inputs[0].Label, Format: string(halves[0].format), Holds: "original"},
		{Name: inputs[1].Label, Format: string(halves[1].format), Holds: "changed"},
	}
	return handler.Pair(p)
}

// inParallel works on two things at once, and prefers the first one's error.
func inParallel[T any](both [2]T, work func(T) error) error {
	var second errgroup.Group
	second.Go(func() error { return work(both[1]) })
	return cmp.Or(work(both[0]), second.Wait())
}

func scanBoth(inputs [2]*loaded, handler Handler) error {
	for i, in := range inputs {
		if other := inputs[1-i]; in.both == "" {
			err := fmt.Errorf("%s holds both halves (%s), but %s does not", other.Label, other.both, in.Label)
			return hint.With(err, "to compare the files byte by byte, add --from binary")
		}
	}
	scan := func(in *loaded) error { return Scan(bytes.NewReader(in.content), in.Label, in.Format, handler) }
	return errors.Join(scan(inputs[0]), scan(inputs[1]))
}

func (in *loaded) open() error {
	if err := in.load(); err != nil {
		return fmt.Errorf("%s: %w", in.Label, err)
	}
	if HoldsBoth(in.Format) {
		in.both = in.Format
		return nil
	}
	in.source = newSource(in.Label, in.content, in.Format)
	if in.Format != "" {
		return nil
	}
	in.both = formatOfBoth(in.content)
	// An exception may lie anywhere in a server's log.
	if in.both == "" && !in.source.isDump() && in.source.isText() && quotesHalf(firstHalf[:1], in.content) {
		in.both = Exception
	}
	return nil
}
