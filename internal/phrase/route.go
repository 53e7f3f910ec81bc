package phrase

import (
	"slices"
	"strings"
)

// NotCleared says what else lies on the stretch around some suspect hops. After and before are the
// addresses on either side, where those are known. A router that keeps the TTL, or that shares
// its address with another, leaves no mark of its own in a trace.
func NotCleared(after, before string) string {
	const hidden = "any device there that traces do not show."
	neighbours := slices.DeleteFunc([]string{after, before}, func(address string) bool { return address == "" })
	if len(neighbours) == 0 {
		return "Not cleared: the far ends of those links, and " + hidden
	}
	return "Not cleared: the far ends of those links, at " + strings.Join(neighbours, " and ") + ", and " + hidden
}
