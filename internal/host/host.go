// Package host reads the facts about this machine that a ticket needs. It
// changes nothing, asks no service, and leaves out what it cannot read.
package host

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

	"wireproof/internal/event"
)

// Watcher follows the interfaces and the error counters of one run.
type Watcher struct {
	// fixed holds the facts that a run does not change.
	fixed event.Host
	start counters
}

// counters are host-wide totals.
type counters struct {
	tcpChecksum *int64
	nic         map[counterName]int64
}

// counterName has no lower interface for a counter of the routed one.
type counterName struct{ lower, name string }

// Watch starts to follow the path between two addresses of a connection.
func Watch(local, remote netip.Addr) *Watcher {
	facts := event.Host{Version: Version(), Kernel: kernel()}
	if routed := findInterface(local.Unmap(), remote.Unmap()); routed != nil {
		facts.Interface, facts.MTU = routed.Name, routed.MTU
		facts.Driver, facts.Offloads = describeNIC(routed.Name)
		for _, l := range listLinks().lower(routed.Index) {
			lower := event.Interface{Name: l.name, MTU: l.mtu}
			lower.Driver, lower.Offloads = describeNIC(l.name)
			facts.Lower = append(facts.Lower, lower)
		}
	}
	return &Watcher{fixed: facts, start: readCounters(facts)}
}

// Description is Facts without the counters, and costs nothing.
func (w *Watcher) Description() event.Host { return w.fixed }

// Facts describes the host, and what its counters gained since Watch. Any
// goroutine may call it.
func (w *Watcher) Facts() event.Host {
	facts := w.fixed
	facts.TCPChecksumErrors, facts.NICErrors = readCounters(w.fixed).since(w.start)
	return facts
}

// ChecksumErrors is what the count of TCP checksum errors gained since Watch, and costs less than Facts.
func (w *Watcher) ChecksumErrors() int64 {
	gained, _ := readCounters(event.Host{}).since(w.start)
	return *cmp.Or(gained, new(int64))
}

// since lists only the NIC counters that rose: a driver has hundreds.
func (c counters) since(start counters) (tcpChecksum *int64, nic []event.Counter) {
	if c.tcpChecksum != nil && start.tcpChecksum != nil {
		tcpChecksum = new(*c.tcpChecksum - *start.tcpChecksum)
	}
	for key, total := range c.nic {
		if before, known := start.nic[key]; known && total > before {
			nic = append(nic, event.Counter{Name: key.name, Added: total - before, Interface: key.lower})
		}
	}
	slices.SortFunc(nic, func(a, b event.Counter) int {
		return cmp.Or(cmp.Compare(a.Interface, b.Interface), cmp.Compare(a.Name, b.Name))
	})
	return tcpChecksum, nic
}

// findInterface asks the routing table where it can, since traffic need not
// leave by the interface that holds its address.
func findInterface(local, remote netip.Addr) *net.Interface {
	if !local.IsValid() {
		return nil
	}
	if index, ok := routeInterface(local, remote); ok {
		link, _ := net.InterfaceByIndex(index)
		return link
	}
	all, _ := net.Interfaces()
	for _, link := range all {
		if remote == local || remote.IsLoopback() {
			if link.Flags&net.FlagLoopback != 0 {
				return &link
			}
		} else if holds(link, local) {
			return &link
		}
	}
	return nil
}

func holds(link net.Interface, address netip.Addr) bool {
	addresses, _ := link.Addrs()
	return slices.ContainsFunc(addresses, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
