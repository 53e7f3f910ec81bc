package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"wireproof/internal/link/transport"
)

func thisMachine() machine {
	name, _ := os.Hostname()
	return machine{Name: name, Addresses: transport.HostAddresses("")}
}

// addressing chooses the address at which each node is dialled.
type addressing struct {
	// networks and family are --network, and -4 or -6.
	networks []netip.Prefix
	family   int
	// machines has each host that takes part, once.
	machines []machine
	owners   map[netip.Addr]int
}

func (a *addressing) add(m machine) {
	same := func(o machine) bool { return m.Name == o.Name && slices.Equal(m.Addresses, o.Addresses) }
	if slices.ContainsFunc(a.machines, same) {
		return
	}
	a.machines = append(a.machines, m)
	if a.owners == nil {
		a.owners = map[netip.Addr]int{}
	}
	for _, address := range m.Addresses {
		a.owners[address.Addr()]++
	}
}

// own lists a node's addresses, the best first: those on a subnet that all the
// hosts share, and then the one that ssh came to. It leaves out any that another
// host has too, such as Docker's bridge.
func (a *addressing) own(node readiness) (addresses []netip.Addr) {
	rank := func(address netip.Prefix) (rank int) {
		if !a.isShared(address.Masked()) {
			rank += 4
		}
		if address.Addr() != node.Arrival {
			rank += 2
		}
		return rank + address.Addr().BitLen()/128
	}
	ranked := slices.Clone(node.Machine.Addresses)
	slices.SortStableFunc(ranked, func(x, y netip.Prefix) int { return cmp.Compare(rank(x), rank(y)) })
	if len(a.machines) == 1 {
		addresses = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	for _, address := range ranked {
		if a.owners[address.Addr()] == 1 {
			addresses = append(addresses, address.Addr())
		}
	}
	return addresses
}

func (a *addressing) isShared(subnet netip.Prefix) bool {
	return !slices.ContainsFunc(a.machines, func(m machine) bool {
		return !slices.ContainsFunc(m.Addresses, func(address netip.Prefix) bool {
			return subnet.Contains(address.Addr()) && a.owners[address.Addr()] == 1
		})
	})
}

// choose takes the first address that the flags allow.
func (a *addressing) choose(addresses []netip.Addr) (netip.Addr, error) {
	for _, address := range addresses {
		inside := slices.ContainsFunc(a.networks, func(network netip.Prefix) bool { return network.Contains(address) })
		if (inside || a.networks == nil) && (a.family == 0 || address.Is4() == (a.family == 4)) {
			return address, nil
		}
	}
	switch {
	case addresses == nil:
		return netip.Addr{}, errors.New("it has no address of its own that another host could dial")
	case a.networks == nil:
		return netip.Addr{}, fmt.Errorf("none of its addresses %v is IPv%d", addresses, a.family)
	default:
		return netip.Addr{}, fmt.Errorf("none of its addresses %v is in --network %v", addresses, a.networks)
	}
}
