//go:build !unix

package paste

import "os"

func mapFile(*os.File, int64) (content []byte, release func()) { return nil, nil }

func allocate(size int) (memory []byte, release func(), err error) {
	return make([]byte, size), func() {}, nil
}
