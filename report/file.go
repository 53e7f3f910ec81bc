package report

import (
	"errors"
	"os"
	"sync"

	"wireproof/internal/event"
	"wireproof/report/ledger"
)

// File is an event.Sink that writes a report of its events when it is closed.
// The report is for passing on, so it holds only wireproof's own bytes.
type File struct {
	writer *Writer
	file   *os.File

	mu     sync.Mutex
	events *ledger.Ledger // nil once closed
}

// Create refuses now what could not be written after a run. It empties the
// file, so that a killed run leaves no older verdict for CI to pick up.
func Create(path string) (*File, error) {
	format, err := FormatOf(path)
	if err != nil {
		return nil, err
	}
	mode := os.FileMode(0o666)
	if format.Private() {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); format.Private() && err == nil && info.Mode().IsRegular() {
		_ = file.Chmod(mode) // an older file may be another user's, or on a file system without modes
	}
	return &File{writer: NewWriter(file, Options{Format: format}), file: file, events: ledger.New()}, nil
}

// Emit implements event.Sink.
func (f *File) Emit(e event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.events != nil {
		f.events.Emit(e)
		f.writer.Emit(e)
	}
}

// Close writes the report. Call it once, even if the run failed: the report is
// then incomplete, and CI has a file to show.
func (f *File) Close() error {
	f.mu.Lock()
	r := f.events.Close()
	f.events = nil
	f.mu.Unlock()
	return errors.Join(f.writer.Finish(r, nil), f.file.Close())
}
