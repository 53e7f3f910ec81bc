package blame

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestAHopThatIsSometimesSilentIsStillCommon(t *testing.T) {
	var routes []*route
	for _, text := range []string{"a * x d end", "a b y d end", "* b x d end"} {
		var traced event.Route
		for address := range strings.FieldsSeq(text) {
			if traced.Hops = append(traced.Hops, &address); address == "*" {
				traced.Hops[len(traced.Hops)-1] = nil
			}
		}
		routes = append(routes, routeOf(traced))
	}
	if got := fmt.Sprint(commonHops(routes)); got != "[a d b]" {
		t.Errorf("the common hops are %s", got)
	}
}
