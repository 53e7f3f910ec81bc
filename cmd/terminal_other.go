//go:build !windows

package cmd

import "os"

func obeysEscapes(file *os.File) bool { return isTerminal(file) }
