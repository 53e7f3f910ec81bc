//go:build unix

package paste

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapFile returns nil if the file cannot be mapped.
func mapFile(file *os.File, size int64) (content []byte, release func()) {
	content, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, nil
	}
	return content, func() { _ = unix.Munmap(content) }
}

// allocate returns zeroed memory from outside Go's heap. It fails while the heap still has room to grow.
func allocate(size int) (memory []byte, release func(), err error) {
	const spare = 72 << 20 // the heap grows by 64 MiB at a time
	probe, err := unix.Mmap(-1, 0, size+spare, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.Munmap(probe)
	memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return memory, func() { _ = unix.Munmap(memory) }, err
}
