package fleet

import (
	"net/netip"
	"strings"
	"testing"
)

func TestDestinations(t *testing.T) {
	for text, name := range map[string]string{
		"vm1": "vm1", "me@vm1.example": "vm1.example", "me@corp@vm1": "vm1", "ssh://me@vm1:2222": "vm1",
		"2001:db8::1": "2001:db8::1", "me@::1": "::1", "ssh://[2001:db8::1]:22": "2001:db8::1",
		"": "", "-oProxyCommand=x": "", "vm1;id": "", "$(id)": "", "vm1 vm2": "", "vm1,vm2": "",
		"vm1:2222": "", "a\nb": "",
	} {
		err := CheckDestination(text)
		if (err == nil) != (name != "") || err == nil && destination(text).name() != name {
			t.Errorf("%q is named %q: %v", text, destination(text).name(), err)
		}
	}
}

func machineOf(name, addresses string) machine {
	m := machine{Name: name}
	for text := range strings.FieldsSeq(addresses) {
		m.Addresses = append(m.Addresses, netip.MustParsePrefix(text))
	}
	return m
}

func TestChoiceOfAddress(t *testing.T) {
	for _, c := range []struct {
		name, own, other, arrival, typed, network string
		family                                    int
		want                                      string
	}{
		{name: "a shared subnet comes before ssh's", own: "10.1.0.2/30 10.9.0.1/24", other: "10.2.0.2/30 10.9.0.2/24",
			arrival: "10.1.0.2", want: "10.9.0.1"},
		{name: "a typed address comes before a shared subnet", own: "10.9.0.1/24 10.1.0.2/30", other: "10.9.0.2/24",
			typed: "me@10.1.0.2", want: "10.1.0.2"},
		{name: "a typed address that the host lacks", own: "10.9.0.1/24", other: "10.9.0.2/24",
			typed: "203.0.113.7", want: "10.9.0.1"},
		{name: "ssh's among shared subnets", own: "10.8.0.1/24 10.9.0.1/24", other: "10.8.0.2/24 10.9.0.2/24",
			arrival: "10.9.0.1", want: "10.9.0.1"},
		{name: "Docker's bridge is everywhere", own: "172.17.0.1/16 10.1.0.2/32", other: "172.17.0.1/16 10.2.0.2/32",
			want: "10.1.0.2"},
		{name: "--network", own: "10.8.0.1/24 10.9.0.1/24", other: "10.8.0.2/24",
			network: "10.9.0.0/16", want: "10.9.0.1"},
		{name: "-6", own: "10.8.0.1/24 2001:db8::1/64", other: "10.8.0.2/24", family: 6, want: "2001:db8::1"},
		{name: "nothing in --network", own: "10.8.0.1/24", other: "10.8.0.2/24", network: "10.9.0.0/16"},
		{name: "the same private address in two clouds", own: "10.0.0.4/24", other: "10.0.0.4/24"},
	} {
		a, node := addressing{family: c.family}, readiness{Machine: machineOf("a", c.own)}
		node.Arrival, _ = netip.ParseAddr(c.arrival)
		if c.network != "" {
			a.networks = []netip.Prefix{netip.MustParsePrefix(c.network)}
		}
		a.add(node.Machine)
		a.add(machineOf("b", c.other))
		got, err := a.choose(a.own(node, destination(c.typed).typed()))
		if (err == nil) != (c.want != "") || err == nil && got.String() != c.want {
			t.Errorf("%s: %v, %v", c.name, got, err)
		}
	}
}
