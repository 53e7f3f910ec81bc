package mesh

import (
	"net/netip"
	"testing"
)

func TestAFullDNSAnswerIsNoticed(t *testing.T) {
	series := func(first string, count int) (ips []netip.Addr) {
		for ip := netip.MustParseAddr(first); len(ips) < count; ip = ip.Next() {
			ips = append(ips, ip)
		}
		return ips
	}
	if fillsAnswer(append(series("10.0.0.1", 3900), series("fd00::1", 2200)...)) {
		t.Error("each family has an answer of its own, and neither is full")
	}
	if !fillsAnswer(series("::ffff:10.0.0.1", 4090)) || !fillsAnswer(series("fd00::1", 2335)) {
		t.Error("a full answer passed for all the addresses")
	}
}
