// Package event defines what wireproof reports. Its JSON names are a contract
// with users' scripts and saved logs: add fields freely, rename none.
package event

import (
	"reflect"
	"time"
)

// Schema is the version of the JSON events that this build writes.
const Schema = 1

// Event is one line of JSON output. Every event is a pointer to a struct that
// embeds Header.
type Event interface {
	// Name is the value of the "event" field.
	Name() string
	Head() *Header
}

// Header holds the fields that every event has.
type Header struct {
	Event  string    `json:"event"`
	Schema int       `json:"schema"`
	Time   time.Time `json:"time"`
	Run    string    `json:"run,omitempty"`
	// Parent is the mesh or triage that started this run, if any. The
	// parent's summary already counts the run.
	Parent string `json:"parent,omitempty"`
}

// Head returns h, so that embedding Header is enough to be an Event.
func (h *Header) Head() *Header { return h }

// Stamp fills in e's name and schema, and its time unless it has one.
func Stamp[E Event](e E) E {
	h := e.Head()
	h.Event, h.Schema = e.Name(), Schema
	if h.Time.IsZero() {
		h.Time = time.Now().UTC()
	}
	return e
}

// Sink receives events. It must not change them, and may keep them.
type Sink interface {
	Emit(Event)
}

// SinkFunc makes a function a Sink.
type SinkFunc func(Event)

// Emit calls f.
func (f SinkFunc) Emit(e Event) { f(e) }

// known has one event of each name.
var known = []Event{
	&Mismatch{}, &Interval{}, &Start{}, &Summary{}, &Listening{}, &Plan{},
	&Diff{}, &Groups{}, &Triage{}, &Locate{}, &Recheck{}, &Watch{}, &Roster{}, &Notice{}, &Error{},
}

// New returns an empty event of the given name, or nil for a name that this
// build does not know.
func New(name string) Event {
	for _, e := range known {
		if e.Name() == name {
			return reflect.New(reflect.TypeOf(e).Elem()).Interface().(Event)
		}
	}
	return nil
}
