package capture

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/receiver/evidence"
)

func noTap(frame.StreamID) *Tap { return nil }

func TestAConnectionThatWasGivenUpLeavesItsSuccessorsTap(t *testing.T) {
	r, id := &Recording{Find: noTap}, frame.StreamID{Connection: 1}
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
	r.Finish(false)
	if err := r.Start(); err != nil || r.current() != nil {
		t.Errorf("a capture was tried: %v", err)
	}
}

// This end has no capture, so all that is known comes from the sender's.
func TestAFaultIsPlacedOnlyAsFarAsTheSenderShows(t *testing.T) {
	sender := event.Host{Node: event.Node{Name: "vm1"}}
	damaged := Sighting{State: Damaged, Number: 1}
	intact, missed := Sighting{State: Intact, Number: 1}, Sighting{}
	for name, c := range map[string]struct {
		asked bool
		sent  *Sighting
		place event.DamagePlace
		notes []string
	}{
		"left damaged":      {asked: true, sent: &damaged, place: event.InSender},
		"left intact":       {asked: true, sent: &intact, notes: []string{leftIntact}},
		"was not recorded":  {asked: true, sent: &missed, notes: []string{notCaptured(sender.Node)}},
		"cannot capture":    {asked: true},
		"without --capture": {sent: &damaged},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &Recording{Asked: c.asked, Peer: sender, Find: noTap, Channel: peerThatSaw(t, c.sent)}
			f := &evidence.Fault{}
			f.Original, f.Changed = []byte{1, 2}, []byte{1, 3}
			r.Collect(f, frame.StreamID{Connection: 1})
			if m := f.Mismatch; m.Place != c.place || !cmp.Equal(m.Notes, c.notes) {
				t.Errorf("%s: the place is %q, and the notes %q", name, m.Place, m.Notes)
			}
		})
	}
}

// peerThatSaw returns a channel whose other end answers every question with the sighting.
func peerThatSaw(t *testing.T, sent *Sighting) *control.Channel {
	near, far := transporttest.Pipe()
	here, there := control.Over(near, "", time.Minute, event.Dialer), control.Over(far, "", time.Minute, event.Listener)
	for _, end := range []*control.Dialled{here, there} {
		t.Cleanup(end.Abort)
		go func() {
			looking.Handle(end.Channel, func(look) (*Sighting, error) { return sent, nil })
			_ = end.Listen()
		}()
	}
	return here.Channel
}
