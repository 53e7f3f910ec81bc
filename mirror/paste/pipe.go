package paste

import (
	"errors"
	"fmt"
	"io"

	"wireproof/internal/phrase"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

const maxChunk = 16 << 20

// chunk is a part of an input of unknown size. One that is all zeros has no data.
type chunk struct {
	data    []byte
	size    int
	release func()
}

// readRest is io.ReadAll with a limit. Its memory lies outside Go's heap,
// where a shortage is an error and not a crash.
func readRest(start []byte, r io.Reader, limit int64) (content []byte, release func(), err error) {
	chunks, total := []chunk{{start, len(start), func() {}}}, int64(len(start))
	defer func() {
		for _, c := range chunks {
			c.release()
		}
	}()
	for ended := false; !ended; {
		var c chunk
		c, ended, err = readChunk(r, total)
		if err != nil {
			return nil, nil, err
		}
		chunks, total = append(chunks, c), total+int64(c.size)
		if total > limit {
			return nil, nil, notation.ErrTooLarge
		}
	}
	content, release, err = allocate(int(total))
	if err != nil {
		return nil, nil, outOfMemory(total, err)
	}
	for at := 0; len(chunks) > 0; chunks = chunks[1:] {
		copy(content[at:], chunks[0].data)
		at += chunks[0].size
		chunks[0].release()
	}
	return content, release, nil
}

func readChunk(r io.Reader, soFar int64) (c chunk, ended bool, err error) {
	data, release, err := allocate(int(min(soFar, maxChunk)))
	if err != nil {
		return c, false, outOfMemory(soFar, err)
	}
	n, err := io.ReadFull(r, data)
	ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case err != nil && !ended:
		release()
		return c, false, err
	case align.AllZero(data[:n]):
		release()
		return chunk{size: n, release: func() {}}, ended, nil
	}
	return chunk{data[:n], n, release}, ended, nil
}

func outOfMemory(held int64, err error) error {
	return fmt.Errorf("memory ran out after %s, below the limit of 1 GiB for one half: %w", phrase.Size(held), err)
}
