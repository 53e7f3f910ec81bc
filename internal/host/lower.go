package host

import (
	"net"
	"net/netip"
	"slices"
)

const (
	maxLower = 8
	// maxDepth is the kernel's limit on stacked interfaces.
	maxDepth = 8
	// maxVirtualPorts is the most ports that are listed for a bridge that has no NIC.
	maxVirtualPorts = 4
)

// device is a network interface that is up, and its place among the others.
type device struct {
	index, mtu int
	// kind is empty for a real NIC, and otherwise "bridge", "bond", "vlan" or the like.
	name, kind string
	// master is the bridge, bond or paired interface that it is a member of, and
	// parent what it is built on. Zero is none.
	master, parent int
	// local and remote are a tunnel's outer addresses, where it has fixed ones.
	local, remote netip.Addr
}

type devices []device

// lower lists the interfaces that may carry the traffic of one, each before those below it.
func (all devices) lower(index int) []device {
	i := slices.IndexFunc(all, func(l device) bool { return l.index == index })
	if i < 0 {
		return nil
	}
	found := all.below(all[i], maxDepth)
	return found[:min(len(found), maxLower)]
}

// below leaves out a bridge's ports to containers and guests, if others lead to a NIC.
func (all devices) below(upper device, depth int) []device {
	var toNIC, virtual []device
	ports := 0
	for _, l := range all {
		// A veth's parent is its peer, which lies beside it, not below.
		isParent := l.index == upper.parent && upper.kind != "veth" && upper.kind != "netkit"
		if depth == 0 || l.index == upper.index || !isParent && l.master != upper.index {
			continue
		}
		branch := append([]device{l}, all.below(l, depth-1)...)
		if slices.ContainsFunc(branch, func(l device) bool { return l.kind == "" }) {
			toNIC = append(toNIC, branch...)
		} else {
			virtual, ports = append(virtual, branch...), ports+1
		}
	}
	if len(toNIC) > 0 || ports > maxVirtualPorts {
		return toNIC
	}
	return virtual
}

// tunnelKinds are the interfaces whose packets go through the host's stack again, inside others.
var tunnelKinds = []string{
	"vxlan", "geneve", "wireguard", "ipip", "sit", "ip6tnl", "gre", "gretap", "ip6gre", "ip6gretap", "bareudp",
	"vti", "vti6", "xfrm",
}

// tunnel finds one at or below an interface.
func (all devices) tunnel(index int) (device, bool) {
	own := slices.DeleteFunc(slices.Clone(all), func(l device) bool { return l.index != index })
	for _, l := range append(own, all.lower(index)...) {
		if slices.Contains(tunnelKinds, l.kind) {
			return l, true
		}
	}
	return device{}, false
}

// outerAddress is the source of a tunnel's packets, if that can be known.
func (l device) outerAddress() netip.Addr {
	if l.local.IsGlobalUnicast() || !l.remote.IsGlobalUnicast() {
		return l.local
	}
	// Connecting a UDP socket only asks the routing table.
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(l.remote, 1)))
	if err != nil {
		return netip.Addr{}
	}
	defer func() { _ = conn.Close() }()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}
