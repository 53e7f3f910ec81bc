package report

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/report/doc"
)

var changeTones = map[event.ChangeKind]doc.Tone{
	event.ChangePlan: doc.Strong, event.ChangeFound: doc.Bad, event.ChangePlaced: doc.Bad,
	event.ChangeCleared: doc.Good, event.ChangeWithdrawn: doc.Doubtful,
}

// Watching is the console of a watch, which prints only what changes.
func (c *Console) Watching() event.Sink {
	return event.SinkFunc(func(e event.Event) {
		switch e := e.(type) {
		case *event.Notice, *event.Mismatch:
			c.Emit(e)
		case *event.Watch:
			if len(e.Standing) == 0 {
				c.unstarted = liveRun{} // the next fault's first mismatch is printed in full
			}
			c.print(doc.Text(c.results.style, c.changes(e)...), "")
		}
	})
}

func (c *Console) changes(e *event.Watch) (blocks []doc.Block) {
	damaged := false
	for _, change := range e.Changes {
		text := e.Time.UTC().Format(time.RFC3339) + " " + change.Text
		blocks = append(blocks, doc.Paragraph{Text: text, Tone: changeTones[change.Kind]})
		damaged = damaged || changeTones[change.Kind] == doc.Bad
	}
	if damaged && c.Log != "" {
		next := step{"For the evidence:", printable.Command("wireproof", "report", c.Log)}
		blocks = append(blocks, stepsView(next)...)
	}
	return blocks
}
