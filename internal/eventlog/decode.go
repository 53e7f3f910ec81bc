package eventlog

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"wireproof/internal/event"
	"wireproof/internal/hint"
)

// maxTornEvents bounds the search for whole events behind a torn one on a line.
const maxTornEvents = 4

var (
	opening   = []byte(`{"event":"`)
	eventKey  = []byte(`"event"`)
	schemaKey = []byte(`"schema"`)

	// This decoder is the next encoding/json, and several times as fast. These
	// options make it accept what the present one does.
	lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

	errSpread = hint.With(errors.New("an event is spread over several lines"),
		"wireproof reads one event a line; 'jq -c .' joins them")
)

func newerSchema(schema int) error {
	err := fmt.Errorf("the event has schema %d and this wireproof reads up to %d", schema, event.Schema)
	return hint.With(err, "upgrade wireproof")
}

func decodeBlock(block []byte) []item {
	items := make([]item, 0, bytes.Count(block, []byte("\n"))+1)
	for line := range bytes.Lines(block) {
		before := len(items)
		items = decodeLine(items, line)
		if len(items) == before {
			items = append(items, item{text: line})
		}
		items[len(items)-1].endsLine = true
	}
	return items
}

// decodeLine finds events wherever they stand, since log collectors put times
// and names before them, and a killed writer leaves half a line.
func decodeLine(items []item, line []byte) []item {
	if !bytes.Contains(line, eventKey) {
		return items
	}
	start := bytes.Index(line, opening)
	if start < 0 { // another tool may have reordered or spaced the fields
		start = bytes.IndexByte(line, '{')
	}
	if start < 0 && isSpread(line) {
		return append(items, item{err: errSpread})
	}
	for torn := 0; start >= 0 && torn < maxTornEvents; start = bytes.Index(line, opening) {
		line = line[start:]
		e, length, err := decodeFirst(line)
		switch {
		case e != nil && e.Head().Schema > event.Schema:
			return append(items, item{err: newerSchema(e.Head().Schema)})
		case err != nil:
			torn++
			if e != nil || bytes.Contains(line, schemaKey) {
				items = append(items, item{damaged: true})
			}
		case e != nil && e.Head().Schema > 0: // other programs log an "event" too
			items = appendEvent(items, e, line[:length])
		}
		line = line[max(1, length):]
	}
	return items
}

// decodeFirst reads the JSON value that text begins with, and returns its length.
func decodeFirst(text []byte) (event.Event, int, error) {
	var e event.Event
	if rest, ok := bytes.CutPrefix(text, opening); ok {
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		e = event.New(string(name))
		if e != nil && json.Unmarshal(text, e, lenient) == nil {
			return e, len(text), nil
		}
	}
	value, err := jsontext.NewDecoder(bytes.NewBuffer(text), lenient).ReadValue()
	if err != nil {
		return e, 0, err
	}
	var header struct {
		Event  string `json:"event"`
		Schema int    `json:"schema"`
	}
	if err := json.Unmarshal(value, &header, lenient); err != nil && e != nil {
		return e, len(value), err
	}
	e = event.New(header.Event)
	if e == nil || header.Schema == 0 {
		return nil, len(value), nil
	}
	e.Head().Schema = header.Schema
	return e, len(value), json.Unmarshal(value, e, lenient)
}

// isSpread recognises the "event" field of an indented object.
func isSpread(line []byte) bool {
	fields := bytes.Fields(line)
	return len(fields) == 2 && string(fields[0]) == `"event":` &&
		event.New(string(bytes.Trim(fields[1], `",`))) != nil
}

// attached is what a JSON report holds beside the fields of its summary.
type attached struct {
	Evidence []event.Mismatch `json:"evidence"`
	Triages  []event.Triage   `json:"triages"`
	Locates  []event.Locate   `json:"locates"`
}

func (a *attached) appendTo(items []item) []item {
	for i := range a.Evidence {
		items = append(items, item{event: &a.Evidence[i]})
	}
	for i := range a.Triages {
		items = append(items, item{event: &a.Triages[i]})
	}
	for i := range a.Locates {
		items = append(items, item{event: &a.Locates[i]})
	}
	return items
}

// appendEvent also unpacks the events that a JSON report holds.
func appendEvent(items []item, e event.Event, text []byte) []item {
	if _, isSummary := e.(*event.Summary); isSummary && bytes.Contains(text, []byte(`"evidence"`)) {
		var held attached
		if json.Unmarshal(text, &held, lenient) != nil {
			items = append(items, item{damaged: true})
		}
		items = held.appendTo(items)
	}
	return append(items, item{event: e})
}

// Line decodes one line, for a caller that splits the lines itself. Damaged says that an event is cut off or malformed.
func Line(text []byte) (events []event.Event, damaged bool, err error) {
	for _, it := range decodeLine(nil, text) {
		if it.err != nil {
			return events, damaged, it.err
		}
		if it.event != nil {
			events = append(events, it.event)
		}
		damaged = damaged || it.damaged
	}
	return events, damaged, nil
}
