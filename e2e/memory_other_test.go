//go:build !linux

package e2e

import "os"

// peakMemory is measured only on Linux.
func peakMemory(*os.ProcessState) int64 { return 0 }
