//go:build !linux

package transport

import "os"

// Widen does nothing here: only Linux lets a pipe's buffer grow.
func Widen(*os.File) {}

func copyToPipe(out *os.File, conn Conn) error { return pump(out, conn) }
