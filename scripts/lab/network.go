//go:build linux

package lab

import (
	"fmt"
	"slices"
	"strings"
)

// Network is one subnet. The lab's Nth is 10.N.0.0/24 and fd00:N::/64, and its hosts are numbered from 1.
type Network struct {
	Ports []*Port
	// Subnet6 is empty on a switch or an overlay, which carry only IPv4.
	Subnet, Subnet6 string

	number int
}

// Port is a host's interface on a network.
type Port struct {
	Device, IP, IP6 string

	host    *Host
	network *Network
	mac     string
}

// Link joins two hosts by veth. That skips checksums, so damage reaches the application: see VerifyChecksums.
func (l *Lab) Link(a, b *Host) *Network {
	l.Helper()
	n := l.network(true, a, b)
	near, far := n.Ports[0], n.Ports[1]
	a.Configure(fmt.Sprintf("link add %s address %s type veth peer name %s address %s netns %s",
		near.Device, near.mac, far.Device, far.mac, b.Netns()))
	n.bringUp()
	return n
}

// Chain links each host to the next.
func (l *Lab) Chain(hosts ...*Host) (links []*Network) {
	l.Helper()
	for i := range len(hosts) - 1 {
		links = append(links, l.Link(hosts[i], hosts[i+1]))
	}
	return links
}

// Switch joins hosts by veth and one bridge.
func (l *Lab) Switch(hosts ...*Host) *Network {
	l.Helper()
	n := l.network(false, hosts...)
	commands := []string{"link add br0 up type bridge"}
	for i, p := range n.Ports {
		commands = append(commands, fmt.Sprintf(
			"link add port%d up master br0 type veth peer name %s address %s netns %s",
			i, p.Device, p.mac, p.host.Netns()))
	}
	l.Host("switch").Configure(commands...)
	n.bringUp()
	return n
}

// Overlay joins two hosts by VXLAN between their first addresses, with no NAT between them. Call it after Route.
func (l *Lab) Overlay(a, b *Host) *Network {
	l.Helper()
	n := l.network(false, a, b)
	for i, p := range n.Ports {
		p.host.Configure(fmt.Sprintf(
			"link add %s address %s gso_max_segs 1 mtu 1450 type vxlan id %d dstport 4789 local %s remote %s",
			p.Device, p.mac, n.number, p.host.IP, n.Ports[1-i].host.IP))
	}
	n.bringUp()
	return n
}

// network gives each host a device name and addresses. The caller makes the devices.
func (l *Lab) network(ipv6 bool, hosts ...*Host) *Network {
	n := &Network{number: len(l.networks) + 1}
	l.networks = append(l.networks, n)
	n.Subnet = fmt.Sprintf("10.%d.0.0/24", n.number)
	for i, h := range hosts {
		p := &Port{
			Device: fmt.Sprintf("%s-%d", h.Name, len(h.Ports)), IP: fmt.Sprintf("10.%d.0.%d", n.number, i+1),
			host: h, network: n, mac: fmt.Sprintf("02:00:00:00:%02x:%02x", n.number, i+1),
		}
		if ipv6 {
			n.Subnet6, p.IP6 = fmt.Sprintf("fd00:%d::/64", n.number), fmt.Sprintf("fd00:%d::%d", n.number, i+1)
		}
		n.Ports, h.Ports = append(n.Ports, p), append(h.Ports, p)
		h.Port = h.Ports[0]
	}
	return n
}

func (n *Network) bringUp() {
	for _, p := range n.Ports {
		commands := []string{"address add " + p.IP + "/24 dev " + p.Device, "link set dev " + p.Device + " up"}
		if p.IP6 != "" {
			commands = append(commands, "address add "+p.IP6+"/64 nodad dev "+p.Device)
		}
		// All namespaces share one neighbour table, which 33 hosts overflow. Permanent entries do not count.
		for _, other := range n.Ports {
			for _, address := range other.addresses() {
				if other != p && other.mac != "" {
					commands = append(commands,
						fmt.Sprintf("neighbour add %s lladdr %s dev %s nud permanent", address, other.mac, p.Device))
				}
			}
		}
		p.host.Configure(commands...)
	}
	// The kernel drops what is sent before it has noticed the carrier.
	for _, p := range n.Ports {
		isUp := func() bool { return !strings.Contains(p.host.Sh("ip link show", p.Device), "DOWN") }
		p.host.lab.Await(p.Device, isUp)
	}
}

// Of returns a host's port on the network, or nil.
func (n *Network) Of(h *Host) *Port {
	if i := slices.IndexFunc(n.Ports, func(p *Port) bool { return p.host == h }); i >= 0 {
		return n.Ports[i]
	}
	return nil
}

// Addresses lists the addresses of the network's ports.
func (n *Network) Addresses() []string { return addressesOf(n.Ports) }

// Addresses lists the addresses of the host's ports.
func (h *Host) Addresses() []string { return addressesOf(h.Ports) }

func addressesOf(ports []*Port) (addresses []string) {
	for _, p := range ports {
		addresses = append(addresses, p.addresses()...)
	}
	return addresses
}

func (p *Port) addresses() []string { return strings.Fields(p.IP + " " + p.IP6) }

// Target6 is the IPv6 address as a word of wireproof's command line.
func (p *Port) Target6() string { return Quote("[" + p.IP6 + "]") }

// Traffic returns the bytes that the port has received and sent.
func (p *Port) Traffic() (received, sent int) {
	count := func(name string) int {
		return p.host.lab.Atoi(p.host.Sh("cat /sys/class/net/" + p.Device + "/statistics/" + name))
	}
	return count("rx_bytes"), count("tx_bytes")
}

// Features changes offloads as ethtool -K does: "tso off gso off".
func (p *Port) Features(words ...string) { p.host.Sh("ethtool -K", p.Device, line(words)) }

// Offloads turns checksum and segmentation offloads "on" or "off".
func (p *Port) Offloads(state string) {
	p.Features("rx", state, "tx", state, "sg", state, "tso", state, "gso", state, "gro", state)
}

// VerifyChecksums makes a veth compute and check checksums. With it at both ends, TCP discards damaged packets.
func (p *Port) VerifyChecksums() { p.Features("tx off rx off") }

// DisableGSO makes the port send each segment as a packet of its own, as on a real wire.
func (p *Port) DisableGSO() { p.host.Configure("link set dev " + p.Device + " gso_max_segs 1") }

// Limit shapes what leaves the port to a rate such as "5mbit", with a queue such as "100ms".
func (p *Port) Limit(rate, queue string) {
	p.host.Sh("tc qdisc replace dev", p.Device, "root tbf rate", rate, "burst 8k latency", queue)
}
