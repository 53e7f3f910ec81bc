package diffview

import (
	"fmt"
	"strings"

	"wireproof/internal/event"
)

// packetNames names a changed packet and its original.
func packetNames(d *event.Diff) string {
	if d.Flow == nil || len(d.Inputs) < 2 {
		return inputName(d.Inputs[0])
	}
	return fmt.Sprintf("%s (was %s)", inputName(d.Inputs[1]), inputName(d.Inputs[0]))
}

// packetFlow says whose a changed packet is.
func packetFlow(d *event.Diff) string {
	text := fmt.Sprintf("%s %s -> %s", strings.ToUpper(d.Flow.Protocol), d.Flow.Source, d.Flow.Destination)
	if d.TCPSequence != nil {
		text += fmt.Sprintf(", sequence number %d", *d.TCPSequence)
	}
	return text + "; offsets count from the packet's payload"
}
