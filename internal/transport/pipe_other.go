//go:build !linux

package transport

import "os"

// Widen does nothing here: only Linux lets a pipe's buffer grow.
func Widen(*os.File) {}
