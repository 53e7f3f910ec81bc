package say

import "fmt"

// ServingMetrics is a receiver's notice of where to scrape it.
func ServingMetrics(address string) string {
	return "serving metrics on http://" + address + "/metrics"
}

// Injecting is the first line of inject.
func Injecting(address, target, kind string) string {
	return fmt.Sprintf("listening on %s, forwarding to %s, damage: %s", address, target, kind)
}

// FaultsInjected is its last.
func FaultsInjected(faults int64) string { return fmt.Sprint("faults injected: ", faults) }
