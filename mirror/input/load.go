package input

import (
	"bytes"
	"errors"
	"io"

	"wireproof/internal/eventlog"
	"wireproof/mirror"
)

// No hex dump needs more characters for a byte than this.
const maxExpansion = 6

// load maps the input into memory, or reads it where that cannot be done.
func (in *loaded) load() error {
	var size int64
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	at, _ := in.Seek(0, io.SeekCurrent)
	start := make([]byte, headSize)
	n, err := io.ReadFull(in, start)
	if start = start[:n]; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		in.content = start
		return nil
	} else if err != nil {
		return err
	}
	limit := int64(MaxHalf)
	if detect(start, in.Format).format != Binary {
		limit *= maxExpansion
	}
	if size-at > limit {
		return errTooLarge
	}
	if at == 0 && size > 0 {
		if in.content, in.release = mapFile(in.File.File, size); in.content != nil {
			return nil
		}
	}
	in.content, in.release, err = readRest(start, in, limit)
	return err
}

// detect says how to read one of two inputs.
func detect(content []byte, named Format) guess {
	if named == Binary || named.HoldsBoth() {
		return guess{shape: shape{format: named}, named: true}
	}
	lines := head(content)
	if named != "" {
		return detectHalf(lines, named)
	}
	if format := detectBoth(lines); format != "" {
		return guess{shape: shape{format: format}}
	}
	g := detectHalf(lines, "")
	if g.format == Binary && len(lines) > 0 {
		// An exception may lie anywhere in a server's log.
		if rest, ok := firstHalf[:1].after(content); ok && hexRun(skipSpace(rest)) > 0 {
			g.format = Exception
		}
	}
	return g
}

func detectBoth(lines []headLine) Format {
	for _, line := range lines {
		if _, _, ok := dumpOpening(line.text); ok || bytes.HasPrefix(line.text, []byte(mirror.VerdictOpening)) {
			return Dump
		}
		if events, _, _ := eventlog.Line(line.text); len(events) > 0 {
			return Events
		}
		if rest, ok := firstHalf.after(line.text); ok && hexRun(skipSpace(rest)) > 0 {
			return Exception
		}
		if _, ok := sidePrefix(line.text); ok {
			return SideBySide
		}
	}
	return ""
}
