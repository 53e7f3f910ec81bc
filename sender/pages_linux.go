package sender

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"wireproof/internal/settings"
)

const hugePage = 2 << 20

// pages is memory outside the Go heap, with a file behind it for sendfile.
type pages struct {
	memory []byte
	file   *os.File
}

func (p *pages) mapReadOnly(mode settings.WriteMode, size int, fill func()) error {
	err := p.mapWritable(mode, (size+hugePage-1)/hugePage*hugePage)
	if err == nil {
		fill()
		err = unix.Mprotect(p.memory, unix.PROT_READ)
	}
	if err != nil {
		return errors.Join(err, p.Close())
	}
	return nil
}

func (p *pages) mapWritable(mode settings.WriteMode, size int) (err error) {
	fd, flags := -1, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS
	if mode == settings.Sendfile {
		fd, err = unix.MemfdCreate("wireproof", unix.MFD_CLOEXEC)
		if err != nil {
			return err
		}
		p.file, flags = os.NewFile(uintptr(fd), "wireproof"), unix.MAP_SHARED
		if err := p.file.Truncate(int64(size)); err != nil {
			return err
		}
	}
	p.memory, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return err
	}
	// Huge pages only save time, so a refusal does not matter.
	_ = unix.Madvise(p.memory, unix.MADV_HUGEPAGE)
	return nil
}

// offsetOf says where data lies in the pages, or -1 if it lies elsewhere.
func (p *pages) offsetOf(data []byte) int64 {
	if at := cap(p.memory) - cap(data); at >= 0 && &p.memory[at] == &data[0] {
		return int64(at)
	}
	return -1
}

// Close unmaps the pages. The kernel keeps those that it still holds.
func (p *pages) Close() (err error) {
	if p.memory != nil {
		err = unix.Munmap(p.memory)
	}
	if p.file != nil {
		err = errors.Join(err, p.file.Close())
	}
	return err
}
