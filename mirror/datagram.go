package mirror

import (
	"wireproof/internal/event"
	"wireproof/report/say"
)

// wordForDatagram replaces the clues that reason from TCP having delivered the bytes.
func wordForDatagram(d *event.Diagnosis) {
	for i, clue := range d.Clues {
		switch clue.Kind {
		case event.ClueChecksumNeutral:
			d.Clues[i].Text = say.DatagramNeutral
		case event.ClueChecksumChanged:
			d.Clues[i].Text = say.DatagramDiscarded
		case event.ClueLengthChanged:
			d.Clues[i].Text = say.DatagramResized
		}
	}
}
