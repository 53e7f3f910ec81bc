package host

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// otherDrops are the TcpExt counters of the reasons, other than its checksum, for
// which an established socket drops a segment that holds data.
var otherDrops = []string{
	"DelayedACKLost", "TCPDSACKOldSent", "TCPDSACKOfoSent", "TCPOFOMerge", // duplicates
	"PAWSEstab", "BeyondWindow", "TCPZeroWindowDrop", "TCPChallengeACK", "TCPACKSkippedChallenge",
	"TCPACKSkippedSeq", "PruneCalled", "OfoPruned", "TCPOFODrop", "TCPRcvQDrop", "TCPBacklogDrop", "PFMemallocDrop",
	"TCPMinTTLDrop",
}

// ReadDrops returns the totals of this network namespace. Package procfs lacks the newer counters.
func ReadDrops() (d Drops, ok bool) {
	snmp, _ := os.ReadFile("/proc/self/net/snmp")
	netstat, _ := os.ReadFile("/proc/self/net/netstat")
	d.TCPChecksum, ok = sumOf(string(snmp), "Tcp:", "InCsumErrors")
	d.UDPChecksum, _ = sumOf(string(snmp), "Udp:", "InCsumErrors")
	other, known := sumOf(string(netstat), "TcpExt:", otherDrops...)
	d.TCPOther = other
	snmp6, _ := os.ReadFile("/proc/self/net/snmp6")
	if _, rest, found := strings.Cut(string(snmp6), "Udp6InCsumErrors"); found {
		var errors int64
		_, _ = fmt.Sscan(rest, &errors)
		d.UDPChecksum += errors
	}
	return d, ok && known
}

// sumOf adds up some counters of a group, which has a line of names and then a line of values.
func sumOf(table, group string, names ...string) (sum int64, found bool) {
	var header []string
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, group) {
			continue
		}
		fields := strings.Fields(line)
		for i := range min(len(header), len(fields)) {
			if slices.Contains(names, header[i]) {
				value, _ := strconv.ParseInt(fields[i], 10, 64)
				sum, found = sum+value, true
			}
		}
		header = fields
	}
	return sum, found
}
