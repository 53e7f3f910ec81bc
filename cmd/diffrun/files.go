package diffrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror"
	"wireproof/mirror/align"
	"wireproof/mirror/paste"
	"wireproof/mirror/paste/notation"
)

const (
	// A file of more than largeFile bytes is not taken into memory, unless it is pasted text.
	largeFile = 64 << 20
	// headSize is how much of a file shows what it holds.
	headSize = 64 << 10
)

// Compare reads the inputs. Two folders of files, or two large files, it compares where they lie.
func (r *Run) Compare(ctx context.Context, paths []string) error {
	defer func() { r.progress.clear() }()
	if len(paths) == 2 && r.allowsBytes() {
		both := [2]string(paths)
		if isDir(both[0]) && isDir(both[1]) && !r.areDumpFolders(both) {
			return r.compareFolders(ctx, both)
		}
		if size, ok := r.areLargeFiles(both); ok {
			r.progress = newProgress(r.streams.Terminal, size)
			return r.compareFiles(ctx, both, r.compared)
		}
	}
	defer context.AfterFunc(ctx, r.Interrupted)()
	return r.Read(paths)
}

// allowsBytes says that --from names no other form.
func (r *Run) allowsBytes() bool {
	isOther := func(f paste.Format) bool { return f != "" && f != notation.Binary }
	return !slices.ContainsFunc(r.options.Formats[:], isOther)
}

// areLargeFiles says that two inputs stand for their own bytes, and are worth leaving on disk.
func (r *Run) areLargeFiles(paths [2]string) (total int64, ok bool) {
	var files [2]*diskFile
	for i, path := range paths {
		file, err := r.openOnDisk(path)
		if err != nil {
			return 0, false // the reader of all other inputs takes it, or says why not
		}
		defer file.close()
		files[i] = file
	}
	if max(files[0].size, files[1].size) <= largeFile || paths == [2]string{"-", "-"} {
		return 0, false
	}
	for i, file := range files {
		if r.options.Formats[i] == "" && file.holdsMoreThanBytes() {
			return 0, false
		}
	}
	return files[0].size + files[1].size, true
}

// compareFiles compares two files byte by byte, and hands the result on while they are still open.
func (r *Run) compareFiles(ctx context.Context, paths [2]string, take func(*paste.Pair, *event.Diff) error) error {
	var files [2]*diskFile
	var sections [2]*io.SectionReader
	var pair paste.Pair
	for i, path := range paths {
		file, err := r.openOnDisk(path)
		if err != nil {
			return err
		}
		defer file.close()
		files[i], sections[i] = file, io.NewSectionReader(watchedFile{file, ctx.Err, r.progress}, file.start, file.size)
		pair.Inputs = append(pair.Inputs,
			event.Input{Name: file.name, Format: string(notation.Binary), Holds: holds[i]})
		if err := r.spareFromPage(file.info, file.name); err != nil {
			return err
		}
	}
	r.progress.nextPair(files[0].size + files[1].size)
	pair.Halves = mirror.InFiles(sections[0], sections[1])
	var err error
	unread := align.Reading(func() {
		diff := pair.Compare(r.view())
		err = cmp.Or(files[0].checkUnchanged(), files[1].checkUnchanged())
		if err == nil {
			err = take(&pair, diff)
		}
	})
	return cmp.Or(unread, err)
}

// holds names the half that each of two inputs is.
var holds = [2]string{"original", "changed"}

// spareFromPage keeps --html from overwriting an input.
func (r *Run) spareFromPage(input fs.FileInfo, name string) error {
	if page, err := os.Stat(r.options.HTML); err == nil && os.SameFile(input, page) {
		r.options.HTML = ""
		return fmt.Errorf("--html would overwrite the input %s", name)
	}
	return nil
}

// diskFile is an input that can be read anywhere: a file or a block device.
type diskFile struct {
	*os.File
	name        string
	info        fs.FileInfo
	start, size int64
	close       func()
}

// openOnDisk does not open a pipe, since that may wait, and closing it would end its writer.
func (r *Run) openOnDisk(path string) (_ *diskFile, err error) {
	file := &diskFile{File: r.streams.Stdin, name: "standard input", close: func() {}}
	if path == "-" {
		file.info, err = file.Stat()
	} else {
		file.name = path
		file.info, err = os.Stat(path)
	}
	if err != nil {
		return nil, err
	}
	if kind := file.info.Mode().Type(); kind != 0 && kind != fs.ModeDevice {
		return nil, fmt.Errorf("%s is not a file", file.name)
	}
	if path != "-" {
		file.File, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		file.close = func() { _ = file.Close() }
	}
	if err := file.measure(); err != nil {
		file.close()
		return nil, err
	}
	return file, nil
}

// measure seeks, since a device's size is not in its FileInfo.
func (f *diskFile) measure() error {
	start, errStart := f.Seek(0, io.SeekCurrent)
	end, errEnd := f.Seek(0, io.SeekEnd)
	_, err := f.Seek(start, io.SeekStart)
	f.start, f.size = start, max(0, end-start)
	return cmp.Or(errStart, errEnd, err)
}

func (f *diskFile) head() []byte {
	head, _ := io.ReadAll(io.NewSectionReader(f.File, f.start, headSize)) // the comparison reports an error
	return head
}

// holdsMoreThanBytes says that f begins as a capture, a dump or other pasted text does.
func (f *diskFile) holdsMoreThanBytes() bool {
	head := f.head()
	found, _ := scanHead(head) // a head may end anywhere
	return found || paste.BeginsAsText(head) || isCapture(&paste.File{File: f.File})
}

// scanHead looks for an event, or for both halves, at the start of a file.
func scanHead(head []byte) (found bool, err error) {
	err = paste.Scan(bytes.NewReader(head), "", "", (*sighting)(&found))
	return found, err
}

// sighting is a paste.Handler that notes whether there was anything to handle.
type sighting bool

func (s *sighting) Pair(*paste.Pair) error               { return s.note() }
func (s *sighting) Event(event.Event, event.Input) error { return s.note() }
func (s *sighting) Torn(event.Input, bool) error         { return s.note() }

func (s *sighting) note() error {
	*s = true
	return io.EOF
}

func (f *diskFile) checkUnchanged() error {
	now, err := f.Stat()
	if err == nil && (now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())) {
		return f.changed()
	}
	return err
}

func (f *diskFile) changed() error { return fmt.Errorf("%s changed while it was compared", f.name) }

// watchedFile counts its reads, and fails them after an interrupt.
type watchedFile struct {
	file        *diskFile
	interrupted func() error
	progress    *progress
}

var errInterrupted = errors.New("interrupted before the comparison was done")

func (w watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	if w.interrupted() != nil {
		return 0, errInterrupted
	}
	n, err := w.file.ReadAt(p, offset)
	w.progress.add(int64(n))
	if errors.Is(err, io.EOF) {
		err = w.file.changed()
	}
	return n, err
}
