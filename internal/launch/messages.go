package launch

import (
	"encoding/json"
	"errors"
	"net/netip"

	"wireproof/internal/control"
	"wireproof/internal/event"
	"wireproof/internal/evidence"
	"wireproof/internal/hint"
	"wireproof/internal/session"
)

// message is the Launch of a control.Message, on a channel over ssh's streams. One field is set.
//
//	here                         node
//	Setup            ->
//	                 <-          Ready, or Failure
//
// The node now receives, until the channel ends. A mesh's Enrol may follow, or else:
//
//	Task, Stop       ->
//	                 <-          Events; each Fault is answered with Stored
//	                 <-          Summary, or Failure
type message struct {
	Setup   *setup           `json:",omitempty"`
	Ready   *ready           `json:",omitempty"`
	Task    *Task            `json:",omitempty"`
	Stop    bool             `json:",omitempty"`
	Event   json.RawMessage  `json:",omitempty"`
	Fault   *evidence.Packed `json:",omitempty"`
	Stored  *stored          `json:",omitempty"`
	Summary *event.Summary   `json:",omitempty"`
	Failure *failure         `json:",omitempty"`

	// enrol is the one message that is not a Launch.
	enrol *control.Open
}

type setup struct {
	Token  session.Token
	Name   string
	Labels event.Labels
	// Listen is false for a node that only dials. Port 0 is the default port, or any if that is taken.
	Listen bool
	Port   int
}

type ready struct {
	Port int
	// Instance is as in control.Reply.
	Instance string
	Machine  machine
	// Arrival is the node's address on the ssh connection.
	Arrival netip.Addr
}

// stored has the event as the store left it, with the dump's path.
type stored struct {
	Kept  bool
	Event event.Mismatch
}

type failure struct{ Cause, Hint string }

func (f failure) err() error { return hint.With(errors.New(f.Cause), f.Hint) }

// send fails only for a message that cannot be encoded. A lost link shows in receive.
func send(channel *control.Channel, m message) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return channel.Send(&control.Message{Launch: text})
}

func receive(channel *control.Channel) (m message, err error) {
	outer, err := channel.Receive()
	if err != nil {
		return m, err
	} else if outer.Enrol != nil {
		return message{enrol: outer.Enrol}, nil
	}
	err = json.Unmarshal(outer.Launch, &m)
	return m, err
}
