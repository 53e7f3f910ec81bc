//go:build lab

package lab

import (
	"slices"
	"testing"

	"wireproof/internal/event"
)

// factsOf sends from a host, and returns what the summary says of it and of the receiver.
func factsOf(h *Host, words ...string) (p *Process, near, far event.Host) {
	h.lab.Helper()
	p = h.Wireproof("send -b 100M", line(words)).Exits(0)
	hosts := p.Summary().Hosts
	p.Want(len(hosts) == 2)
	return p, hosts[0], hosts[1]
}

func lowerInterfaces(h event.Host) []string {
	return Sorted(h.Lower, func(i event.Interface) string { return i.Name + " " + i.Driver })
}

func TestFactsFollowABridgeToItsPort(t *testing.T) {
	alpha, beta := linked(New(t))
	port := alpha.Device
	alpha.Features("tso off")
	alpha.Configure("address flush dev "+port, "link add br0 up type bridge", "link set dev "+port+" master br0",
		"link set dev br0 address "+alpha.mac, "address add "+alpha.IP+"/24 dev br0")
	beta.Receive()
	p, near, far := factsOf(alpha, beta.IP, "-n 1M")
	Equal(p, lowerInterfaces(near), []string{port + " veth"})
	p.Want(near.Interface == "br0", slices.Contains(near.Lower[0].Offloads, event.Offload{Name: "tso"}),
		!slices.ContainsFunc(near.NICErrors, func(c event.Counter) bool { return c.Interface == port }))
	p.Want(far.Interface == beta.Device, far.Lower == nil) // a veth is followed no further

	// A frame past the far end's MTU is dropped as it leaves the port.
	alpha.Configure("link set dev "+port+" mtu 9000", "link set dev br0 mtu 9000")
	alpha.Start("bash -c", Quote("for _ in {1..600}; do printf %3000s >/dev/udp/"+beta.IP+"/9; sleep 0.1; done"))
	p, near, _ = factsOf(alpha, beta.IP, "-t 2")
	p.Want(slices.ContainsFunc(near.NICErrors, func(c event.Counter) bool {
		return c.Interface == port && c.Name == "tx_dropped"
	}))
}

func TestFactsObeyARuleOnTheSourceAddress(t *testing.T) {
	l := New(t)
	alpha, beta := linked(l)
	second := l.Link(alpha, beta)
	from := second.Of(alpha)
	alpha.Configure("route add default via "+second.Of(beta).IP+" table 7", "rule add from "+from.IP+" table 7")
	beta.Receive()
	p, near, _ := factsOf(alpha, beta.IP, "-n 1M -B", from.IP)
	p.Want(near.Interface == from.Device, near.Lower == nil)
}

func TestFactsFollowAMacvlanToItsParentInTheSameNamespace(t *testing.T) {
	l := New(t)
	alpha, beta := linked(l)
	addChild := []string{"address add 203.0.113.1/24 dev child", "link set dev child up"}
	alpha.Configure("link add link " + alpha.Device + " name child type macvlan")
	alpha.Configure(addChild...)
	beta.Configure("address add 203.0.113.2/24 dev " + beta.Device)
	beta.Receive()
	p, near, _ := factsOf(alpha, "203.0.113.2 -n 1M")
	Equal(p, near.Interface, "child")
	Equal(p, lowerInterfaces(near), []string{alpha.Device + " veth"})

	// In a pod, the parent's index may be that of some other interface.
	pod := l.Host("pod")
	index := alpha.Sh("cat /sys/class/net/" + alpha.Device + "/ifindex")
	pod.Configure("link add bystander index " + index + " up type bridge")
	alpha.Configure("link set dev child netns " + pod.Netns())
	pod.Configure(addChild...)
	p, near, _ = factsOf(pod, "203.0.113.2 -n 1M")
	p.Want(near.Interface == "child", near.Lower == nil)
}
