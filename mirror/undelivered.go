package mirror

import (
	"wireproof/internal/event"
	"wireproof/report/say"
)

// rewordChecksumClue is for bytes that TCP did not deliver, since the usual clue reasons from their delivery.
func rewordChecksumClue(d *event.Diagnosis, m *event.Mismatch) {
	for i, clue := range d.Clues {
		switch {
		case m.Datagram && clue.Kind == event.ClueChecksumNeutral:
			d.Clues[i].Text = say.DatagramNeutral
		case m.Datagram && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = say.DatagramDiscarded
		case m.Datagram && clue.Kind == event.ClueLengthChanged:
			d.Clues[i].Text = say.DatagramResized
		case m.Discarded && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = say.SegmentDiscarded
		}
	}
}
