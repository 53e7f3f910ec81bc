package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
	"wireproof/mirror"
)

// DumpExtension ends the name of every dump file.
const DumpExtension = ".dump"

// Directory is the Store of a user's dumps: a directory, or a stream in its place.
type Directory struct {
	// Dir is made on the first dump. Without one, dumps go to Stream.
	Dir    string
	Stream io.Writer
	// Fallback takes the dumps that cannot be written where they belong.
	Fallback io.Writer
	// MaxBytes caps all the evidence in Dir, whoever wrote it, or the dumps of one
	// run in Stream.
	MaxBytes int64
	Warn     func(string)

	usage usage

	mu sync.Mutex
	// kept has the bytes kept for each of the latest runs.
	kept   map[string]int64
	warned string
}

// recentRuns is far more runs than a receiver serves at once.
const recentRuns = 4096

// Keep implements Store.
func (s *Directory) Keep(f *Fault) bool {
	if !f.HasHalves() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var text bytes.Buffer
	dump, path := f.Dump, s.pathOf(&f.Mismatch)
	dump.Mismatch.Captures = f.Pcapngs.beside(path)
	if err := mirror.WriteDump(&text, &dump); err != nil {
		s.Warn("cannot write a dump: " + err.Error())
		return false
	}
	run, size := f.Mismatch.Run, int64(text.Len())
	if dump.Mismatch.Captures != nil {
		size += f.Pcapngs.Size()
	}
	if !s.hasRoom(run, size) {
		if s.warned != run {
			s.warned = run
			s.Warn("dumps have reached --max-dump-bytes; further mismatches are counted but not dumped")
		}
		return false
	}
	if s.kept == nil || len(s.kept) > recentRuns {
		s.kept = map[string]int64{}
	}
	s.kept[run] += size
	err := s.write(path, text.Bytes())
	if err != nil {
		s.Warn(fmt.Sprintf("cannot write a dump (%v), so it goes to standard error", err))
		_, err = s.Fallback.Write(text.Bytes())
	} else if path != "" {
		f.Mismatch.Dump = &path
		s.keepCaptures(f, dump.Mismatch.Captures)
		s.usage.add(s.Dir, size)
	}
	return err == nil
}

// hasRoom saves the last quarter of a directory for each run's first dump, so
// that earlier runs do not leave a later one without evidence.
func (s *Directory) hasRoom(run string, size int64) bool {
	if s.Dir == "" {
		return s.kept[run]+size <= s.MaxBytes
	}
	limit := s.MaxBytes - size
	if s.kept[run] > 0 {
		limit -= s.MaxBytes / 4
	}
	return max(s.usage.refresh(s.Dir, limit), s.kept[run]) <= limit
}

var unsafeInName = lazy.Regexp(`[^0-9A-Za-z-]`)

// fileName begins the name of each file of a run.
func fileName(at time.Time, run string) string {
	return at.UTC().Format("20060102T150405Z-") + unsafeInName().ReplaceAllString(fmt.Sprintf("%.32s", run), "_")
}

// pathOf is empty for a stream.
func (s *Directory) pathOf(m *event.Mismatch) string {
	if s.Dir == "" {
		return ""
	}
	name := fmt.Sprintf("%s-%.7s-c%d-f%d-a%d", fileName(m.Time, m.Run), m.Direction, m.Connection, m.Frame, m.Attempt)
	if m.Segment > 0 {
		name += fmt.Sprint("-s", m.Segment)
	}
	return filepath.Join(s.Dir, unsafeInName().ReplaceAllString(name, "_")+DumpExtension)
}

func (s *Directory) write(path string, text []byte) error {
	if path != "" {
		return writeAtomically(path, text)
	}
	_, err := s.Stream.Write(text)
	return err
}

// createPrivate makes a new file that only its owner can read, as foreign bytes may be secrets.
func createPrivate(dir, pattern string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, pattern)
}

func writeAtomically(path string, text []byte) error {
	file, err := createPrivate(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
