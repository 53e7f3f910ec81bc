package eventlog

import "wireproof/internal/event"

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
