package e2e

import (
	"os"
	"syscall"
)

// peakMemory is the most bytes that a process had resident, or 0 if that cannot be known.
// A child's count begins at its parent's, and the race detector adds memory of its own.
func peakMemory(state *os.ProcessState) int64 {
	var own syscall.Rusage
	child := state.SysUsage().(*syscall.Rusage).Maxrss
	if racing || syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil || child <= own.Maxrss {
		return 0
	}
	return child << 10
}
