package diffrun

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror/paste"
	"wireproof/receiver/evidence"
	"wireproof/report/diffview"
)

const usageHint = "give two files, the original and the changed one, or dumps; see 'wireproof diff --help'"

// Interrupted tells the user why diff reads on after Ctrl-C: in a pipe, the verdict is still to come.
// Any goroutine may call it.
func (r *Run) Interrupted() {
	r.streams.Events.Emit(event.Stamp(&event.Notice{Message: diffview.ReadingOnText}))
	r.streams.Warn(errors.New(diffview.ReadingOnText))
}

// Read goes through every input, whatever is wrong with one.
func (r *Run) Read(paths []string) error {
	if len(paths) == 0 && term.IsTerminal(int(r.streams.Stdin.Fd())) {
		return hint.With(errors.New("nothing to compare"), usageHint)
	}
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	paths = withoutAttachments(paths)
	if len(paths) == 2 && !isDir(paths[0]) && !isDir(paths[1]) {
		return r.readTwo(paths)
	}
	if r.options.Formats[0] != r.options.Formats[1] {
		return errors.New("--from A,B needs two files, the original and the changed one")
	}
	var failures []error
	for _, path := range paths {
		if isDir(path) {
			failures = append(failures, r.readDir(path))
		} else if err := r.readOne(path, false); errors.Is(err, paste.ErrNoPair) {
			failures = append(failures, hint.With(err, r.noPairHint()))
		} else {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (r *Run) noPairHint() string {
	if format := r.options.Formats[0]; format != "" && !paste.HoldsBoth(format) {
		return fmt.Sprintf("without such a paste, --from %s needs two files, the original and the changed one", format)
	}
	return usageHint
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (r *Run) open(path string, format paste.Format) (paste.File, error) {
	file := paste.File{File: r.streams.Stdin, Label: "standard input", Format: format}
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return file, err
		}
		file.File, file.Label = opened, path
	}
	info, errInput := file.Stat()
	if page, err := os.Stat(r.options.HTML); err == nil && errInput == nil && os.SameFile(info, page) {
		r.options.HTML = ""
		return file, errors.Join(fmt.Errorf("--html would overwrite the input %s", file.Label), file.Close())
	}
	return file, nil
}

func (r *Run) readTwo(paths []string) error {
	var files [2]paste.File
	for i, path := range paths {
		file, err := r.open(path, r.options.Formats[i])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		files[i] = file
	}
	return r.readEither(files)
}

func (r *Run) readOne(path string, inDir bool) error {
	file, err := r.open(path, r.options.Formats[0])
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if isCapture(&file) {
		if inDir {
			return errCaptureInDir
		}
		return r.readCaptures(file)
	}
	return paste.Scan(file, file.Label, file.Format, r)
}

// readDir reads the files in and below dir that hold something. It leaves out
// hidden ones, such as a dump that is still being written, pages, captures and runs' events.
func (r *Run) readDir(dir string) error {
	var failures []error
	found := false
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		ignored := strings.HasPrefix(entry.Name(), ".") || filepath.Ext(name) == ".html" || evidence.IsJournal(name)
		if err != nil || !info.Mode().IsRegular() || ignored {
			return nil
		}
		err = r.readOne(path, true)
		if errors.Is(err, errCaptureInDir) {
			return nil
		}
		if errors.Is(err, paste.ErrNoPair) || errors.Is(err, paste.ErrEmpty) || errors.Is(err, paste.ErrTrinoLog) {
			r.streams.Warn(fmt.Errorf("skipped %s, which is no dump", path))
		} else {
			found, failures = true, append(failures, err)
		}
		return r.streams.Failure()
	})
	if err == nil && !found {
		err = fmt.Errorf("%s holds no dump", dir)
	}
	return errors.Join(append(failures, err)...)
}
