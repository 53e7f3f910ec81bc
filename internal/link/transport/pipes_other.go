//go:build !linux

package transport

import "os"

// growPipe does nothing here: only Linux lets a pipe's buffer grow.
func growPipe(*os.File) {}

func copyToPipe(out *os.File, conn Conn) error { return copyBulk(out, conn) }
