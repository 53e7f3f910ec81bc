package blame

import (
	"fmt"
	"testing"

	"wireproof/internal/event"
)

func TestFiveFlowsThroughOneSpineNameIt(t *testing.T) {
	var e Evidence
	for port := range 32 {
		s := Sample{Sender: event.Node{Name: "a"}, Receiver: event.Node{Name: "b"}, SourcePort: 1 + port, Bytes: 1e9}
		spine := fmt.Sprint("spine", 1+port%3)
		if port < 5 {
			spine, s.Mismatches = "spine0", 6
		}
		s.Route.Hops = []*string{new("leaf1"), &spine, new("leaf2"), new("b")}
		e.Add(s)
	}
	got := Infer(&e)
	if last := got.Suspects[len(got.Suspects)-1]; !got.Sure || last.Shared == nil || fmt.Sprint(last.Hops) != "[spine0]" {
		t.Errorf("got %+v", got)
	}
}
