// Package host reads the facts about this machine that a ticket needs. It
// changes nothing, asks no service, and leaves out what it cannot read.
package host

import (
	"maps"
	"net"
	"net/netip"
	"slices"

	"wireproof/internal/event"
)

// Watcher follows the interface and the error counters of one run.
type Watcher struct {
	link *net.Interface // nil if unknown
	// fixed holds the facts that a run does not change.
	fixed event.Host
	start counters
}

// counters are host-wide totals.
type counters struct {
	tcpChecksum *int64
	nic         map[string]int64
}

// Watch starts to follow the path between two addresses of a connection.
func Watch(local, remote netip.Addr) *Watcher {
	w := &Watcher{link: findInterface(local.Unmap(), remote.Unmap())}
	w.fixed, w.start = event.Host{Version: Version(), Kernel: kernel()}, readCounters(w.link)
	if w.link != nil {
		w.fixed.Interface, w.fixed.MTU = w.link.Name, w.link.MTU
		w.fixed.Driver, w.fixed.Offloads = describeNIC(w.link.Name)
	}
	return w
}

// Description is Facts without the counters, and costs nothing.
func (w *Watcher) Description() event.Host { return w.fixed }

// Facts describes the host, and what its counters gained since Watch. Any
// goroutine may call it.
func (w *Watcher) Facts() event.Host {
	facts := w.fixed
	facts.TCPChecksumErrors, facts.NICErrors = readCounters(w.link).since(w.start)
	return facts
}

// since lists only the NIC counters that rose: a driver has hundreds.
func (c counters) since(start counters) (tcpChecksum *int64, nic []event.Counter) {
	if c.tcpChecksum != nil && start.tcpChecksum != nil {
		tcpChecksum = new(*c.tcpChecksum - *start.tcpChecksum)
	}
	for _, name := range slices.Sorted(maps.Keys(c.nic)) {
		if before, known := start.nic[name]; known && c.nic[name] > before {
			nic = append(nic, event.Counter{Name: name, Added: c.nic[name] - before})
		}
	}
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
	links, _ := net.Interfaces()
	for _, link := range links {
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
