//go:build !linux

package host

import (
	"net"
	"net/netip"

	"wireproof/internal/event"
)

// Only Linux gives these facts.

func routeInterface(_, _ netip.Addr) (index int, ok bool)          { return 0, false }
func readCounters(*net.Interface) counters                         { return counters{} }
func describeNIC(string) (driver string, offloads []event.Offload) { return "", nil }
