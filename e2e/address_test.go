package e2e

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

var ownHosts atomic.Uint32

// ownHost is a loopback address on which no other test listens, so that a port that is closed there stays so.
// Only Linux has more than one.
func ownHost() string {
	if runtime.GOOS != "linux" {
		return "127.0.0.1"
	}
	return fmt.Sprint("127.0.1.", 2+ownHosts.Add(1)%250)
}
