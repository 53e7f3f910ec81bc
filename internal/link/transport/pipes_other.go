//go:build !linux

package transport

import "os"

// widen does nothing here: only Linux lets a pipe's buffer grow.
func widen(*os.File) {}

func copyToPipe(out *os.File, conn Conn) error { return pump(out, conn) }
