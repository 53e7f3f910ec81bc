package host

import (
	"strings"
	"testing"
)

func TestLowerInterfacesLeadToTheNICs(t *testing.T) {
	guests := func(count int) (ports devices) {
		for i := range count {
			ports = append(ports, device{index: 100 + i, name: "tap", kind: "tun", master: 1})
		}
		return ports
	}
	for name, c := range map[string]struct {
		top    device
		others devices
		want   string
	}{
		"a plain NIC": {device{}, devices{{index: 2, name: "eth1"}}, ""},
		"Azure":       {device{}, devices{{index: 2, name: "enP1s1", master: 1}}, "enP1s1"},
		"a VLAN": {
			device{kind: "vlan", parent: 3}, devices{{index: 2, name: "eth0"}, {index: 3, name: "eth1"}}, "eth1",
		},
		"a veth": {device{kind: "veth", parent: 2}, devices{{index: 2, name: "peer", kind: "veth", parent: 1}}, ""},
		"a hypervisor": {device{kind: "bridge"}, append(guests(2),
			device{index: 2, name: "eth0", master: 4}, device{index: 3, name: "eth1", master: 4},
			device{index: 4, name: "bond0", kind: "bond"},
			device{index: 5, name: "bond0.7", kind: "vlan", parent: 4, master: 1},
		), "bond0.7 bond0 eth0 eth1"},
		"few guests":  {device{kind: "bridge"}, guests(2), "tap tap"},
		"many guests": {device{kind: "bridge"}, guests(50), ""},
	} {
		c.top.index = 1
		var got []string
		for _, l := range append(c.others, c.top).lower(1) {
			got = append(got, l.name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
