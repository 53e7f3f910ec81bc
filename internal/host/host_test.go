package host

import (
	"net"
	"net/netip"
	"slices"
	"testing"

	"wireproof/internal/event"
)

func TestLoopbackFacts(t *testing.T) {
	loopback := netip.MustParseAddr("::ffff:127.0.0.1")
	facts := Watch(loopback, loopback).Facts()
	link, err := net.InterfaceByName(facts.Interface)
	if err != nil || link.Flags&net.FlagLoopback == 0 || facts.MTU != link.MTU || facts.Kernel == "" ||
		facts.Version == "" {
		t.Errorf("%+v, %v", facts, err)
	}
}

func TestAnUnknownInterfaceIsLeftOut(t *testing.T) {
	if facts := Watch(netip.Addr{}, netip.Addr{}).Facts(); facts.Interface != "" || facts.MTU != 0 ||
		facts.Offloads != nil {
		t.Errorf("%+v", facts)
	}
}

func TestOnlyGainsAreReported(t *testing.T) {
	rose, flat, reset := counterName{"eth1", "crc"}, counterName{name: "crc"}, counterName{name: "reset"}
	start := counters{nic: map[counterName]int64{rose: 1, flat: 2, reset: 9}}
	end := counters{nic: map[counterName]int64{rose: 5, flat: 2, reset: 0, {name: "new"}: 7}}
	if nic := end.since(start); !slices.Equal(nic, []event.Counter{{Name: "crc", Added: 4, Interface: "eth1"}}) {
		t.Errorf("got %v", nic)
	}
	if facts := (&Watcher{}).Facts(); facts.TCPChecksumErrors != nil {
		t.Errorf("got %d from no first reading", *facts.TCPChecksumErrors)
	}
}
