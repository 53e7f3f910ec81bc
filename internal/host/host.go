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
	// drops is nil where the host does not count them.
	drops *Drops
	nic   map[counterName]int64
}

// Drops counts the packets that the host's stack threw away, on all its sockets.
type Drops struct {
	TCPChecksum, UDPChecksum int64
	// TCPOther rises with each other known reason for a socket to drop a segment of data, such as a duplicate.
	TCPOther int64
}

// Since is what d has gained.
func (d Drops) Since(earlier Drops) Drops {
	return Drops{
		d.TCPChecksum - earlier.TCPChecksum,
		d.UDPChecksum - earlier.UDPChecksum,
		d.TCPOther - earlier.TCPOther,
	}
}

// counterName has no lower interface for a counter of the routed one.
type counterName struct{ lower, name string }

// Watch starts to follow the path between two addresses of a connection.
func Watch(local, remote netip.Addr) *Watcher {
	facts := event.Host{Version: Version(), Kernel: kernel(), Instance: thisInstance()}
	if routed := findInterface(local.Unmap(), remote.Unmap()); routed != nil {
		facts.Interface, facts.MTU, facts.MAC = routed.Name, routed.MTU, routed.HardwareAddr.String()
		facts.Driver, facts.Offloads = describeNIC(routed.Name)
		links := listLinks()
		for _, l := range links.lower(routed.Index) {
			lower := event.Interface{Name: l.name, MTU: l.mtu}
			lower.Driver, lower.Offloads = describeNIC(l.name)
			facts.Lower = append(facts.Lower, lower)
		}
		if tunnel, ok := links.tunnel(routed.Index); ok {
			facts.Tunnel = true
			if outer := tunnel.outerAddress(); outer.IsValid() {
				facts.Underlay = outer.String()
			}
		}
	}
	return &Watcher{fixed: facts, start: readCounters(facts)}
}

// Description is Facts without the counters, and costs nothing.
func (w *Watcher) Description() event.Host { return w.fixed }

// Facts describes the host, and what its counters gained since Watch. Any
// goroutine may call it.
func (w *Watcher) Facts() event.Host {
	facts, now := w.fixed, readCounters(w.fixed)
	facts.NICErrors = now.since(w.start)
	if now.drops != nil && w.start.drops != nil {
		gained := now.drops.Since(*w.start.drops)
		facts.TCPChecksumErrors = &gained.TCPChecksum
		if facts.Tunnel {
			facts.UDPChecksumErrors = gained.UDPChecksum
		}
	}
	return facts
}

// since lists only the NIC counters that rose: a driver has hundreds.
func (c counters) since(start counters) (nic []event.Counter) {
	for key, total := range c.nic {
		if before, known := start.nic[key]; known && total > before {
			nic = append(nic, event.Counter{Name: key.name, Added: total - before, Interface: key.lower})
		}
	}
	slices.SortFunc(nic, func(a, b event.Counter) int {
		return cmp.Or(cmp.Compare(a.Interface, b.Interface), cmp.Compare(a.Name, b.Name))
	})
	return nic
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
