// Package archive packs a report's page, events, dumps and captures into one zip file, to attach to a ticket.
// Like the page, it holds only wireproof's own bytes unless it is told otherwise.
package archive

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/report/diffview"
)

const contents = `This is evidence from wireproof, which checks that a network delivers bytes unchanged.

ticket.html    the report; start here
events.jsonl   what the test logged, as one JSON event a line
dumps/         any damaged messages as sent and as received (.dump), and their packets (.pcapng)
`

const ownBytesOnly = `
Bytes that are not known to be wireproof's own may be someone's secrets, and are left out: the page and the
events show where they were, and a captured packet is cut off before them. Whoever has the dumps can add
them, with 'wireproof report --format zip --show-foreign'.
`

// Archive is an event.Sink that takes one event at a time, and writes it at once.
type Archive struct {
	zip         *zip.Writer
	events      io.Writer
	encode      func(io.Writer, event.Event) error
	showForeign bool

	// dumps are the paths that events name, and dumped the mismatches that they are of.
	dumps  []string
	dumped map[event.MismatchID]bool
	// names are those of the dumps so far, and leftOut says what is missing.
	names   map[string]bool
	leftOut []string
	err     error
}

// New begins an archive, with encode for each event's line.
func New(w io.Writer, encode func(io.Writer, event.Event) error, showForeign bool) *Archive {
	return &Archive{
		zip: zip.NewWriter(w), encode: encode, showForeign: showForeign,
		dumped: map[event.MismatchID]bool{}, names: map[string]bool{},
	}
}

// Emit implements event.Sink. It leaves out what a page does not show, which may quote any bytes.
func (a *Archive) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Notice, *event.Groups:
	case *event.Diff:
		if e.Mismatch != nil {
			m := *e.Mismatch
			m.Diagnosis = e.Diagnosis
			a.Emit(event.Stamp(&m))
		}
	case *event.Mismatch:
		a.addMismatch(e)
	default:
		a.addEvent(e)
	}
}

func (a *Archive) addMismatch(m *event.Mismatch) {
	if a.dumped[m.ID()] {
		return
	}
	if m.Dump != nil {
		a.dumps, a.dumped[m.ID()] = append(a.dumps, *m.Dump), true
	}
	if !a.showForeign {
		m = diffview.Redact(m)
	}
	a.addEvent(m)
}

func (a *Archive) addEvent(e event.Event) {
	if a.events == nil {
		a.events = a.create("events.jsonl")
	}
	a.err = cmp.Or(a.err, a.encode(a.events, e))
}

// create begins a file, which ends the one before.
func (a *Archive) create(name string) io.Writer {
	w, err := a.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
	if err != nil {
		a.err = cmp.Or(a.err, err)
		return io.Discard
	}
	return w
}

func (a *Archive) add(name string, content []byte) {
	_, err := a.create(name).Write(content)
	a.err = cmp.Or(a.err, err)
}

func (a *Archive) leaveOut(name, reason string) {
	a.leftOut = append(a.leftOut, printable.Line(fmt.Sprintf("%s: %s", name, reason)))
}

// Close adds the page and the dumps. Inputs are the files that the events were read from, if any.
func (a *Archive) Close(page func(io.Writer) error, inputs []string) error {
	a.err = cmp.Or(a.err, page(a.create("ticket.html")))
	a.addDumps(inputs)
	text := contents
	if !a.showForeign {
		text += ownBytesOnly
	}
	if len(a.leftOut) > 0 {
		text += "\nLeft out:\n" + strings.Join(a.leftOut, "\n") + "\n"
	}
	a.add("README.txt", []byte(text))
	return cmp.Or(a.err, a.zip.Close())
}
