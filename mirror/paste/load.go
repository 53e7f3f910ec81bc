package paste

import (
	"bytes"
	"errors"
	"io"

	"wireproof/internal/eventlog"
	"wireproof/mirror"
	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// No notation needs more characters for a byte than this.
const maxExpansion = 14

// load maps the input into memory, or reads it where that cannot be done.
func (in *loaded) load() error {
	var size int64
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	at, _ := in.Seek(0, io.SeekCurrent)
	start := make([]byte, notation.HeadSize+1)
	n, err := io.ReadFull(in, start)
	start = start[:n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		in.content = start
		return nil
	}
	if err != nil {
		return err
	}
	limit := int64(notation.MaxHalf)
	if in.Format != notation.Binary &&
		(in.Format != "" || formatOfBoth(start) != "" || len(notation.Detect(start)) > 0) {
		limit *= maxExpansion
	}
	if size-at > limit {
		return notation.ErrTooLarge
	}
	if at == 0 && size > 0 {
		in.content, in.release = mapFile(in.File.File, size)
		if in.content != nil {
			return nil
		}
	}
	in.content, in.release, err = readRest(start, in, limit)
	return err
}

// formatOfBoth recognises a file that holds both halves, and so cannot be one half of a comparison.
func formatOfBoth(content []byte) Format {
	for _, line := range notation.Head(content) {
		if _, _, ok := dumpOpening(line.Text); ok || bytes.HasPrefix(line.Text, []byte(mirror.VerdictOpening)) {
			return Dump
		}
		if events, _, _ := eventlog.Line(line.Text); len(events) > 0 {
			return Events
		}
		if quotesHalf(firstHalf, line.Text) {
			return Exception
		}
		if _, ok := lines.FindPrefix(line.Text, isSideRow); ok {
			return SideBySide
		}
	}
	return ""
}

func quotesHalf(marker spellings, text []byte) bool {
	rest, ok := marker.after(text)
	return ok && notation.HexRun(lines.SkipSpace(rest)) > 0
}
