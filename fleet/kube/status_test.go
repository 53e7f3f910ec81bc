package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestStages(t *testing.T) {
	container := func(name, state string) string {
		return fmt.Sprintf(`{"startTime": "t", "podIP": "10.0.0.1", "containerStatuses": [{"name": %q, "state": %s}]}`,
			name, state)
	}
	for _, c := range []struct {
		status, says string
		want         stage
		triesNext    bool
	}{
		{status: `{"phase": "Pending"}`, want: unseen},
		{status: container("wireproof", `{"waiting": {"reason": "ContainerCreating"}}`), want: starting},
		{status: container("sidecar", `{"running": {}}`), want: starting},
		{status: container("wireproof", `{"running": {}}`), want: running},
		{status: `{"phase": "Failed", "reason": "OutOfpods", "message": "is\nfull"}`, want: failed, says: "is full"},
		{status: container("wireproof", `{"waiting": {"reason": "ErrImagePull"}}`), want: failed, says: "cannot pull"},
		{status: container("wireproof", `{"terminated": {"reason": "StartError"}}`), want: failed, triesNext: true},
		{
			status: container("wireproof", `{"waiting": {"reason": "CreateContainerError"}}`),
			want:   failed, triesNext: true,
		},
	} {
		var status podStatus
		if err := json.Unmarshal([]byte(c.status), &status); err != nil {
			t.Fatal(err)
		}
		got, err := status.stage()
		if got != c.want || errors.Is(err, errCannotRun) != c.triesNext || !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%s: stage %d, %v", c.status, got, err)
		}
	}
}

func TestPlacesPreferTheStandardLabels(t *testing.T) {
	var node Node
	node.Metadata.Labels = map[string]string{
		"topology.kubernetes.io/zone": "a", "topology.vendor.example/zone": "use1-az1", "rack": "r7",
		"kubernetes.io/hostname": "node-1",
	}
	if got := node.Places(); !maps.Equal(got, event.Labels{"zone": "a", "rack": "r7"}) {
		t.Errorf("got %v", got)
	}
}
