package cmd

import (
	"os"

	"golang.org/x/sys/windows"
)

// obeysEscapes turns on the console's handling of colours and cursor moves, which is off by default.
func obeysEscapes(file *os.File) bool {
	console, mode := windows.Handle(file.Fd()), uint32(0)
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
