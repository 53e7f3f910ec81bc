package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// stage is how far a pod has got.
type stage int

const (
	unseen stage = iota
	starting
	running
	failed
)

func (s stage) timedOut(after time.Duration) error {
	if s == unseen {
		return fmt.Errorf("its kubelet did not take up the pod within %v", after)
	}
	return fmt.Errorf("its pod did not start within %v", after)
}

// errCannotRun is an image that lacks a pod's command.
var errCannotRun = errors.New("the image can run neither sh nor this release of wireproof")

// podObject is the part of the API's Pod that says whether it runs.
type podObject struct {
	Metadata struct{ Name string }
	Status   podStatus
}

type podStatus struct {
	cause
	Phase, StartTime  string
	PodIP             netip.Addr
	ContainerStatuses []struct {
		Name  string
		State struct{ Waiting, Running, Terminated *cause }
	}
}

type cause struct{ Reason, Message string }

func (c cause) String() string {
	return strings.Join(strings.Fields(cmp.Or(c.Message, c.Reason)), " ")
}

// The reasons for waiting that more time does not mend.
var (
	pullFailures = []string{
		"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError",
		"RegistryUnavailable", "SignatureValidationFailed",
	}
	runFailures = []string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError"}
)

// update says whether the pod has got further.
func (p *Pod) update(s podStatus) bool {
	before := p.stage
	p.IP = s.PodIP
	p.stage, p.Failure = s.stage()
	return p.stage > before
}

func (s podStatus) stage() (stage, error) {
	if s.Phase == "Failed" && s.Reason != "" {
		return failed, fmt.Errorf("its kubelet refused the pod: %v", s.cause)
	}
	for _, container := range s.ContainerStatuses {
		switch state := container.State; {
		case container.Name != "wireproof":
		case state.Running != nil && s.PodIP.IsValid():
			return running, nil
		case state.Terminated != nil:
			return failed, fmt.Errorf("%w: %v", errCannotRun, state.Terminated)
		case state.Waiting != nil && slices.Contains(runFailures, state.Waiting.Reason):
			return failed, fmt.Errorf("%w: %v", errCannotRun, state.Waiting)
		case state.Waiting != nil && slices.Contains(pullFailures, state.Waiting.Reason):
			return failed, fmt.Errorf("it cannot pull the image, which --kube-image names: %v", state.Waiting)
		}
	}
	if s.StartTime == "" {
		return unseen, nil
	}
	return starting, nil
}
