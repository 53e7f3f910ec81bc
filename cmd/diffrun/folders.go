package diffrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/mirror/paste"
	"wireproof/receiver/evidence"
)

// entry is what one folder has at a path. Its info is nil if that is nothing.
type entry struct {
	path string
	// info describes what a link leads to, unless the link dangles.
	info fs.FileInfo
	// target is set for a symbolic link.
	target string
}

func entryAt(path string) (e entry, err error) {
	e.path = path
	e.info, err = os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	}
	if err == nil && e.info.Mode().Type() == fs.ModeSymlink {
		e.target, err = os.Readlink(path)
		if info, err := os.Stat(path); err == nil {
			e.info = info
		}
	}
	return e, err
}

func (e entry) isFile() bool { return e.info != nil && e.info.Mode().IsRegular() }
func (e entry) isDir() bool  { return e.info != nil && e.info.IsDir() }

// kind is the entry's format in an event.
func (e entry) kind() string {
	switch {
	case e.info == nil:
		return "nothing"
	case e.info.Mode().Type() == fs.ModeSymlink:
		return "dangling link to " + e.target
	case e.target != "" && !e.isFile():
		return "link to " + e.target
	case e.isFile():
		return "file"
	case e.isDir():
		return "folder"
	}
	return "special file"
}

// entryPair is what the original and the changed folder have at one path.
type entryPair [2]entry

func (p entryPair) paths() [2]string { return [2]string{p[0].path, p[1].path} }
func (p entryPair) areFiles() bool   { return p[0].isFile() && p[1].isFile() }

// opens says that the pair stands for what is in it. A link is followed only beside a real folder, so a loop ends.
func (p entryPair) opens() bool {
	for i, e := range p {
		if other := p[1-i]; e.isDir() && e.target == "" && (other.isDir() || other.info == nil) {
			return true
		}
	}
	return false
}

// pairsIn yields the pairs in and below two folders, in order of their paths. Of the folders that it
// goes into, it yields only an empty one that the other side lacks.
func pairsIn(dirs [2]string) iter.Seq2[entryPair, error] {
	return func(yield func(entryPair, error) bool) { walk(dirs, yield) }
}

func walk(dirs [2]string, yield func(entryPair, error) bool) (empty, more bool) {
	var names []string
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, yield(entryPair{}, err)
		}
		for _, e := range entries {
			names = append(names, e.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		first, errFirst := entryAt(filepath.Join(dirs[0], name))
		second, errSecond := entryAt(filepath.Join(dirs[1], name))
		pair, err := entryPair{first, second}, cmp.Or(errFirst, errSecond)
		if err == nil && pair.opens() {
			empty, more := walk(pair.paths(), yield)
			if !more {
				return false, false
			}
			if !empty || first.isDir() == second.isDir() {
				continue
			}
		}
		if !yield(pair, err) {
			return false, false
		}
	}
	return len(names) == 0, true
}

// areDumpFolders tells two folders of dumps from a folder and its copy. They have no other file in
// common, and no more other files than dumps. What comes with a dump does not count.
func (r *Run) areDumpFolders(dirs [2]string) bool {
	if r.options.Formats != [2]paste.Format{} {
		return false
	}
	dumps, others := 0, 0
	for pair, err := range pairsIn(dirs) {
		plain := 0
		for _, e := range pair {
			switch {
			case err != nil || !e.isFile() || comesWithDumps(e.path):
			case r.isDump(e.path):
				dumps++
			default:
				plain++
			}
		}
		if plain == len(pair) {
			return false
		}
		others += plain
	}
	return dumps > 0 && dumps >= others
}

func comesWithDumps(path string) bool {
	_, attached := evidence.DumpOf(path)
	return attached || evidence.IsJournal(path) ||
		strings.HasPrefix(filepath.Base(path), ".") || filepath.Ext(path) == ".html"
}

func (r *Run) isDump(path string) bool {
	file, err := r.openOnDisk(path)
	if err != nil {
		return false
	}
	defer file.close()
	// A long dump is cut short in its head, which is another error than these.
	found, err := scanHead(file.head())
	return found ||
		!errors.Is(err, paste.ErrNoPair) && !errors.Is(err, paste.ErrEmpty) && !errors.Is(err, paste.ErrTrinoLog)
}

// folderTally counts the paths in two folders by how they compare.
type folderTally struct {
	equal, different, special, unread int64
	// equalBytes is the size of the equal files, and unpaired counts the paths that each side alone has.
	equalBytes int64
	unpaired   [2]int64
}

// compareFolders pairs files by their paths, and compares them byte by byte. It goes on past one that it cannot read.
func (r *Run) compareFolders(ctx context.Context, dirs [2]string) error {
	r.progress = newProgress(r.streams.Terminal, r.bytesToShow(dirs))
	var tally folderTally
	for pair, err := range pairsIn(dirs) {
		if err == nil {
			err = r.compareEntries(ctx, pair, &tally)
		}
		if ctx.Err() != nil {
			return errInterrupted
		}
		if failure := r.streams.Failure(); failure != nil {
			return failure
		}
		if err != nil {
			tally.unread++
			r.progress.clear()
			r.streams.Warn(err)
		}
	}
	return r.sumUp(dirs, tally)
}

// bytesToShow is the size of all pairs of files, if there is a terminal for a progress bar.
func (r *Run) bytesToShow(dirs [2]string) (total int64) {
	if r.streams.Terminal == nil {
		return 0
	}
	for pair := range pairsIn(dirs) {
		if pair.areFiles() {
			total += pair[0].info.Size() + pair[1].info.Size()
		}
	}
	return total
}

func (r *Run) compareEntries(ctx context.Context, pair entryPair, tally *folderTally) error {
	if pair.areFiles() {
		return r.compareFiles(ctx, pair.paths(), func(p *paste.Pair, diff *event.Diff) error {
			if len(diff.Findings) == 0 {
				tally.equal, tally.equalBytes = tally.equal+1, tally.equalBytes+diff.OriginalBytes
				return nil
			}
			tally.different++
			return r.compared(p, diff)
		})
	}
	diff := &event.Diff{Diagnosis: event.Diagnosis{Findings: []event.Finding{}}}
	switch {
	case pair[1].info == nil:
		diff.Unpaired, tally.unpaired[0] = event.OnlyOriginal, tally.unpaired[0]+1
	case pair[0].info == nil:
		diff.Unpaired, tally.unpaired[1] = event.OnlyChanged, tally.unpaired[1]+1
	case pair[0].kind() != pair[1].kind():
		diff.Unpaired, tally.different = event.OtherKind, tally.different+1
	default:
		tally.special++
		return nil
	}
	for i, e := range pair {
		if e.info == nil {
			continue
		}
		if err := r.spareFromPage(e.info, e.path); err != nil {
			return err
		}
		diff.Inputs = append(diff.Inputs, event.Input{Name: e.path, Format: e.kind(), Holds: holds[i]})
	}
	return r.report(diff)
}

func (r *Run) sumUp(dirs [2]string, t folderTally) error {
	if t == (folderTally{special: t.special}) {
		return fmt.Errorf("%s and %s hold no files", dirs[0], dirs[1])
	}
	if t.different+t.unread+t.unpaired[0]+t.unpaired[1] == 0 {
		same := &event.Diff{Diagnosis: event.Diagnosis{
			Findings: []event.Finding{}, OriginalBytes: t.equalBytes, ChangedBytes: t.equalBytes,
		}}
		for i, dir := range dirs {
			same.Inputs = append(same.Inputs, event.Input{Name: dir, Format: "folder", Holds: holds[i]})
		}
		if err := r.report(same); err != nil {
			return err
		}
	}
	r.closing = t.sentence(dirs)
	if t.unread > 0 {
		return fmt.Errorf("%s could not be compared", phrase.Counted(t.unread, "path"))
	}
	return nil
}

func (t folderTally) sentence(dirs [2]string) string {
	parts := []string{phrase.Counted(t.equal, "file") + " equal"}
	add := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, phrase.Grouped(n)+" "+what)
		}
	}
	add(t.different, "different")
	add(t.unpaired[0], "only in "+dirs[0])
	add(t.unpaired[1], "only in "+dirs[1])
	add(t.unread, "not compared")
	add(t.special, "not followed or opened (the same link, or a special file, on both sides)")
	return strings.Join(parts, ", ")
}
