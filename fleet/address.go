package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
)

func thisMachine() machine {
	name, _ := os.Hostname()
	return machine{Name: name, Addresses: transport.HostAddresses("")}
}

// address chooses where each receiver is dialled: from here, or by the other nodes.
func (f *fleet) address(ctx context.Context, receivers []*host, fromHere bool) {
	if fromHere {
		f.addressing.add(thisMachine())
	}
	for _, h := range f.hosts {
		if h.failure == nil {
			f.addressing.add(h.ready.Machine)
		}
	}
	var mu sync.Mutex
	var choice networkChoice
	eachWorking(receivers, func(h *host) {
		chosen, err := f.addressOne(ctx, h, fromHere)
		if err != nil {
			h.failure = fmt.Errorf("cannot test %s: %w", h, err)
			return
		}
		h.address = netip.AddrPortFrom(chosen, uint16(h.ready.Port)).String()
		if chosen != h.preferred && !chosen.IsLoopback() {
			mu.Lock()
			defer mu.Unlock()
			choice.add(chosen, f.addressing.usable(h.ready.Machine))
		}
	})
	if notice := choice.notice(); notice != "" {
		f.end.Events.Emit(event.Stamp(&event.Notice{Message: notice}))
	}
}

// addressOne prefers, from here, the address that ssh reached: a cloud VM knows only its private one.
func (f *fleet) addressOne(ctx context.Context, h *host, fromHere bool) (netip.Addr, error) {
	addresses := f.addressing.own(h.ready, h.preferred)
	if fromHere {
		addresses = append(f.launcher.outside(ctx, h.destination), addresses...)
	} else if _, err := f.addressing.choose(addresses); err != nil {
		addresses = append(addresses, f.launcher.outside(ctx, h.destination)...)
	}
	return f.addressing.choose(unique(addresses))
}

func unique(addresses []netip.Addr) (once []netip.Addr) {
	for _, address := range addresses {
		if !slices.Contains(once, address) {
			once = append(once, address)
		}
	}
	return once
}

// networkChoice has the networks that wireproof chose to test, and those that it passed over.
type networkChoice struct{ tested, others []netip.Prefix }

// add takes the address that was chosen for a host, and all that could have been.
func (c *networkChoice) add(chosen netip.Addr, usable []netip.Prefix) {
	network := netip.PrefixFrom(chosen, chosen.BitLen())
	for _, address := range usable {
		if address.Addr() == chosen {
			network = address.Masked()
		} else {
			c.others = append(c.others, address.Masked())
		}
	}
	c.tested = append(c.tested, network)
}

// notice is empty if there was no choice to make.
func (c *networkChoice) notice() string {
	list := func(networks []netip.Prefix) string {
		slices.SortFunc(networks, netip.Prefix.Compare)
		var words []string
		for _, network := range slices.Compact(networks) {
			words = append(words, network.String())
		}
		return phrase.Listed(words, 4)
	}
	isTested := func(network netip.Prefix) bool { return slices.Contains(c.tested, network) }
	others := slices.DeleteFunc(slices.Clone(c.others), isTested)
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("testing %s, and not %s; --network chooses among them", list(c.tested), list(others))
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

// own lists a node's addresses, the best first: the one that the user typed, those on a
// subnet that all the hosts share, and then the one that ssh came to. It leaves out any that
// another host has too, such as Docker's bridge.
func (a *addressing) own(node readiness, typed netip.Addr) (addresses []netip.Addr) {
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
	if a.owners[typed] == 1 && slices.ContainsFunc(ranked, func(own netip.Prefix) bool { return own.Addr() == typed }) {
		addresses = append(addresses, typed)
	}
	if len(a.machines) == 1 {
		addresses = append(addresses, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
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

// allows says whether --network, -4 and -6 admit an address.
func (a *addressing) allows(address netip.Addr) bool {
	inside := slices.ContainsFunc(a.networks, func(network netip.Prefix) bool { return network.Contains(address) })
	return (inside || a.networks == nil) && (a.family == 0 || address.Is4() == (a.family == 4))
}

// usable lists the addresses at which a host could be tested.
func (a *addressing) usable(m machine) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(m.Addresses), func(address netip.Prefix) bool {
		return a.owners[address.Addr()] != 1 || !a.allows(address.Addr())
	})
}

// choose takes the first address that the flags allow.
func (a *addressing) choose(addresses []netip.Addr) (netip.Addr, error) {
	if at := slices.IndexFunc(addresses, a.allows); at >= 0 {
		return addresses[at], nil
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
