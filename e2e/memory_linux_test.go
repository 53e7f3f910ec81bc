package e2e

import (
	"os"
	"syscall"
)

// peakMemory is the most bytes that a process had resident.
func peakMemory(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss << 10 }
