//go:build !linux

package host

import (
	"net/netip"

	"wireproof/internal/event"
)

// Only Linux gives these facts.

func routeInterface(_, _ netip.Addr) (index int, ok bool)          { return 0, false }
func listLinks() devices                                           { return nil }
func readCounters(event.Host) counters                             { return counters{} }
func describeNIC(string) (driver string, offloads []event.Offload) { return "", nil }

// ReadDrops knows none here.
func ReadDrops() (Drops, bool) { return Drops{}, false }
