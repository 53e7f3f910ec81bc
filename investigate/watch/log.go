package watch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
)

// leastGrowth is how much a log grows at least between two compactions for size.
const leastGrowth = 256 << 10

// Log is the file in which a watch remembers. Events are appended to it, and now and then it is
// replaced by a shorter one. It is an event.Sink, which any goroutine may call.
type Log struct {
	path   string
	encode func(io.Writer, event.Event) error

	mu sync.Mutex
	// file is nil until the first rewrite.
	file *os.File
	// size is what the watch has put in the file, and compacted what that was after the last rewrite.
	size, compacted int64
	// err is the failure of a write that no rewrite has made up for.
	err error
}

// NewLog takes over a regular file, with encode for each line.
func NewLog(path string, encode func(io.Writer, event.Event) error) (*Log, error) {
	path, err := filepath.EvalSymlinks(path)
	return &Log{path: path, encode: encode}, err
}

// replay refuses a file that holds anything which a watch did not write, as a rewrite would destroy that.
func (l *Log) replay(w *Watch) error {
	file, err := os.Open(l.path)
	if err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	defer func() { _ = file.Close() }()
	r := newReplay(w)
	if err := eventlog.Read(file, r); err != nil {
		return fmt.Errorf("--log: %s: %w", l.path, err)
	} else if r.foreign {
		return hint.With(fmt.Errorf("--log: %s holds something that watch did not write", l.path),
			"watch rewrites its log to keep it short, so give it a file of its own")
	}
	r.finish()
	l.size, err = file.Seek(0, io.SeekCurrent)
	return err
}

// Emit implements event.Sink.
func (l *Log) Emit(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, failed := e.(*event.Error); failed || l.file == nil {
		return
	}
	if err := l.encode(counting{l.file, &l.size}, e); err != nil && l.err == nil {
		l.err = fmt.Errorf("cannot write to the log: %w", err)
	}
}

type counting struct {
	to    io.Writer
	count *int64
}

func (c counting) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	*c.count += int64(n)
	return n, err
}

// hasGrown says that a rewrite is due: the file has doubled, or has missed an event.
func (l *Log) hasGrown() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size > 2*l.compacted+leastGrowth || l.err != nil
}

// rewrite replaces the file at one stroke, so that a kill leaves either the old one or the new.
func (l *Log) rewrite(events []event.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// After a failure, the next try waits for as much growth again.
	l.compacted = l.size
	mode := os.FileMode(0o600)
	if info, err := os.Stat(l.path); err == nil && info.Size() > l.size {
		return fmt.Errorf("something else writes to %s, so watch no longer shortens it", l.path)
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	partial := filepath.Join(filepath.Dir(l.path), "."+filepath.Base(l.path)+".partial")
	size, err := l.write(partial, mode, events)
	if err == nil {
		err = l.replaceWith(partial, size)
	}
	if err != nil {
		_ = os.Remove(partial)
		return fmt.Errorf("--log: cannot rewrite it: %w", err)
	}
	return nil
}

func (l *Log) write(path string, mode os.FileMode, events []event.Event) (size int64, err error) {
	_ = os.Remove(path) // a kill may have left it
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return 0, err
	}
	buffer := bufio.NewWriter(counting{file, &size})
	for i := 0; i < len(events) && err == nil; i++ {
		err = l.encode(buffer, events[i])
	}
	err = errors.Join(err, buffer.Flush(), file.Sync(), file.Close())
	return size, err
}

func (l *Log) replaceWith(path string, size int64) error {
	if l.file != nil {
		_ = l.file.Close() // Windows replaces no open file
	}
	err := os.Rename(path, l.path)
	if err == nil {
		l.size, l.compacted = size, size
	}
	l.file, l.err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	return errors.Join(err, l.err)
}

// Close reports any event that the file lacks.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return l.err
	}
	file := l.file
	l.file = nil
	return errors.Join(l.err, file.Close())
}
