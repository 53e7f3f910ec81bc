package mirror

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"wireproof/internal/hint"
	"wireproof/mirror/align"
)

// Extract writes the halves into dir as original.bin and changed.bin, with the
// number in their names from the second pair on. It replaces no other file.
func (h Halves) Extract(dir string, number int) (paths [2]string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return paths, err
	}
	suffix := ".bin"
	if number > 1 {
		suffix = fmt.Sprintf("-%d.bin", number)
	}
	paths = [2]string{filepath.Join(dir, "original"+suffix), filepath.Join(dir, "changed"+suffix)}
	if err := writeNew(paths[0], h.buffer(original)); err != nil {
		return paths, err
	}
	return paths, writeNew(paths[1], h.buffer(changed))
}

func writeNew(path string, data align.Buffer) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if holds(path, data) {
			return nil
		}
		return hint.With(fmt.Errorf("%s exists and holds other bytes", path), "remove it, or name another directory")
	}
	if err != nil {
		return err
	}
	unread := align.Reading(func() { _, err = io.Copy(file, data.Reader()) })
	err = errors.Join(unread, err, file.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// holds says that a file can be read, and has just these bytes.
func holds(path string, data align.Buffer) (equal bool) {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil {
		err = align.Reading(func() { equal = data.Equal(align.InFile(file, int(info.Size()))) })
	}
	return err == nil && equal
}
