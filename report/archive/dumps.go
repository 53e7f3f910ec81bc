package archive

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror"
	"wireproof/mirror/paste"
	"wireproof/receiver/evidence"
	"wireproof/report/diffview"
)

var errNoFile = errors.New("it was not found")

// addDumps looks for each event's dump beside the inputs first, as they may have been moved together.
func (a *Archive) addDumps(inputs []string) {
	var dirs []string
	for _, input := range inputs {
		if filepath.Ext(input) == evidence.DumpExtension {
			a.addDump(input)
		}
		dirs = append(dirs, filepath.Dir(input))
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for _, path := range a.dumps {
		name := filepath.Base(path)
		if i := slices.IndexFunc(dirs, func(dir string) bool { return isFile(filepath.Join(dir, name)) }); i >= 0 {
			path = filepath.Join(dirs[i], name)
		}
		a.addDump(path)
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// addDump writes anew what it has read, so that a log cannot have some other file packed by naming it.
func (a *Archive) addDump(path string) {
	name := filepath.Base(path)
	if a.names[name] {
		return
	}
	a.names[name] = true
	dump, err := readDump(path)
	if err != nil {
		a.leaveOut(name, err.Error())
		return
	}
	var own [][]byte
	original, changed := diffview.OwnHalves(&dump.Mismatch)
	if original {
		own = append(own, dump.Original)
	}
	if changed {
		own = append(own, dump.Changed)
	}
	if changed || a.showForeign {
		a.err = cmp.Or(a.err, mirror.WriteDump(a.create("dumps/"+name), dump))
	} else {
		a.leaveOut(name, "it holds bytes that are not known to be wireproof's own")
	}
	for _, capture := range evidence.CapturesOf(path) {
		if isFile(capture) {
			a.addCapture(capture, own)
		}
	}
}

func (a *Archive) addCapture(path string, own [][]byte) {
	name := filepath.Base(path)
	content, err := os.ReadFile(path)
	if err == nil && !a.showForeign {
		content, err = cutCapture(bytes.NewReader(content), own)
	}
	if err != nil {
		a.leaveOut(name, "it cannot be read as a capture")
		return
	}
	a.add("dumps/"+name, content)
}

// readDump's errors quote nothing of the file.
func readDump(path string) (*mirror.Dump, error) {
	if !isFile(path) {
		return nil, errNoFile
	}
	var found firstDump
	file, err := os.Open(path)
	if err == nil {
		err = errors.Join(paste.Scan(file, path, "", &found), file.Close())
	}
	if err != nil || found.dump == nil {
		return nil, errors.New("it cannot be read as a dump")
	}
	return found.dump, nil
}

// firstDump is a paste.Handler.
type firstDump struct{ dump *mirror.Dump }

func (*firstDump) Event(event.Event, event.Input) error { return nil }
func (*firstDump) Torn(event.Input, bool) error         { return nil }

func (f *firstDump) Pair(p *paste.Pair) error {
	if f.dump == nil && p.Mismatch != nil {
		f.dump = &mirror.Dump{Mismatch: *p.Mismatch, Original: bytes.Clone(p.Original), Changed: bytes.Clone(p.Changed)}
	}
	return nil
}
