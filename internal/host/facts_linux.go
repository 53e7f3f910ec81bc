package host

import (
	"github.com/prometheus/procfs"
	"github.com/safchain/ethtool"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// offloads pairs the names that `ethtool -K` takes with the kernel's features.
// An offload is on if any of its features is.
var offloads = []struct {
	name     string
	features []string
}{
	{"rx", []string{"rx-checksum"}},
	{"tx", []string{"tx-checksum-ip-generic", "tx-checksum-ipv4", "tx-checksum-ipv6"}},
	{"sg", []string{"tx-scatter-gather"}},
	{"tso", []string{"tx-tcp-segmentation", "tx-tcp6-segmentation"}},
	{"gso", []string{"tx-generic-segmentation"}},
	{"gro", []string{"rx-gro"}},
	{"lro", []string{"rx-lro"}},
	{"rx-gro-hw", []string{"rx-gro-hw"}},
}

func describeNIC(name string) (driver string, found []event.Offload) {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return "", nil
	}
	defer tool.Close()
	driver, _ = tool.DriverName(name)
	features, _ := tool.Features(name)
	for _, offload := range offloads {
		var known, on bool
		for _, feature := range offload.features {
			active, ok := features[feature]
			known, on = known || ok, on || active
		}
		if known {
			found = append(found, event.Offload{Name: offload.name, On: on})
		}
	}
	return driver, found
}

// errorCounter matches drivers' names for bad news, but not for good
// checksums, such as rx_csum_unnecessary.
var errorCounter = lazy.Regexp(`(?i)(^|[^a-z])err|error|crc|fcs|bad|corrupt|drop|discard|missed|exceeded`)

// readCounters reads /proc/self/net, which unlike /sys follows the network namespace.
func readCounters(h event.Host) counters {
	c := counters{nic: map[counterName]int64{}}
	if drops, ok := ReadDrops(); ok {
		c.drops = &drops
	}
	self, err := procfs.Self()
	if err != nil || h.Interface == "" {
		return c
	}
	devices, _ := self.NetDev()
	c.addInterface("", devices[h.Interface])
	for _, lower := range h.Lower {
		c.addInterface(lower.Name, devices[lower.Name])
	}
	return c
}

func (c counters) addInterface(lower string, device procfs.NetDevLine) {
	totals := map[string]uint64{
		"rx_errors": device.RxErrors, "tx_errors": device.TxErrors,
		"rx_dropped": device.RxDropped, "tx_dropped": device.TxDropped,
	}
	for _, source := range []map[string]uint64{driverCounters(device.Name), totals} {
		for name, total := range source {
			if errorCounter().MatchString(name) {
				c.nic[counterName{lower, name}] = int64(total)
			}
		}
	}
}

func driverCounters(name string) map[string]uint64 {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nil
	}
	defer tool.Close()
	totals, _ := tool.Stats(name)
	return totals
}
