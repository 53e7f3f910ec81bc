package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"wireproof/internal/hint"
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
	if err := writeNew(paths[0], h.Original); err != nil {
		return paths, err
	}
	return paths, writeNew(paths[1], h.Changed)
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if old, _ := os.ReadFile(path); bytes.Equal(old, data) {
			return nil
		}
		return hint.With(fmt.Errorf("%s exists and holds other bytes", path), "remove it, or name another directory")
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
