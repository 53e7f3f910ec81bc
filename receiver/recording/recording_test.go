package recording

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
)

func noTap(control.StreamID) *Tap { return nil }

func TestAConnectionThatWasGivenUpLeavesItsSuccessorsTap(t *testing.T) {
	r, id := &Recording{Find: noTap}, control.StreamID{Connection: 1}
	first, second := new(Tap), new(Tap)
	r.Add(id, first)
	r.Add(id, second)
	r.Remove(id, first)
	if r.tapOf(id, nil) != second {
		t.Error("the later connection lost its tap")
	}
	r.Remove(id, second)
	if tap := r.tapOf(id, nil); tap == nil || tap == second {
		t.Error("a connection that has ended should have an empty tap")
	}
}

func TestNoCaptureStartsAfterTheRun(t *testing.T) {
	r := &Recording{Find: noTap}
	r.Finish(control.Counts{})
	if err := r.Start(); err != nil || r.Look(&control.Look{}) != nil {
		t.Errorf("a capture was tried: %v", err)
	}
}

// This end has no capture, so all that is known comes from the sender's.
func TestAFaultIsPlacedOnlyAsFarAsTheSenderShows(t *testing.T) {
	sender := control.Greeting{Host: event.Host{Node: event.Node{Name: "vm1"}}}
	damaged := capture.Sighting{State: capture.Damaged, Number: 1}
	intact, missed := capture.Sighting{State: capture.Intact, Number: 1}, capture.Sighting{}
	for name, c := range map[string]struct {
		asked bool
		sent  *capture.Sighting
		place event.DamagePlace
		notes []string
	}{
		"left damaged":      {asked: true, sent: &damaged, place: event.InSender},
		"left intact":       {asked: true, sent: &intact, notes: []string{capture.LeftIntact}},
		"was not recorded":  {asked: true, sent: &missed, notes: []string{notCaptured(sender.Host.Node)}},
		"cannot capture":    {asked: true},
		"without --capture": {sent: &damaged},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &Recording{Asked: c.asked, Peer: sender, Find: noTap, Channel: peerThatSaw(t, c.sent)}
			f := &evidence.Fault{}
			f.Original, f.Changed = []byte{1, 2}, []byte{1, 3}
			r.Collect(f, control.StreamID{Connection: 1})
			if m := f.Mismatch; m.Place != c.place || !cmp.Equal(m.Notes, c.notes) {
				t.Errorf("%s: the place is %q, and the notes %q", name, m.Place, m.Notes)
			}
		})
	}
}

// peerThatSaw returns a channel whose other end answers every question with the sighting.
func peerThatSaw(t *testing.T, sent *capture.Sighting) *control.Channel {
	near, far := transporttest.Pipe()
	here, there := control.Over(near, "", time.Minute, event.Dialer), control.Over(far, "", time.Minute, event.Listener)
	for _, end := range []*control.Dialled{here, there} {
		t.Cleanup(end.Abort)
		go func() {
			control.Asking.Handle(end.Channel, func(control.Question) (*control.Answer, error) { return &control.Answer{Sighting: sent}, nil })
			_ = end.Listen()
		}()
	}
	return here.Channel
}
