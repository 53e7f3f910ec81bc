package run

import (
	"errors"
	"time"

	"wireproof/internal/settings"
)

const (
	// maxLetter holds the largest payload file.
	maxLetter = int(settings.MaxPayloadFile) + 1<<20
	// maxMissing keeps a receipt small enough to get through.
	maxMissing = 64
)

var errSenseless = errors.New("it sent a message that makes no sense")

// inbox puts a courier's pieces together again.
type inbox struct {
	// known is the latest piece that the peer is known to have sent, taken the
	// latest before a gap, and confirmed what the last receipt gave as taken.
	known, taken, confirmed uint64
	early                   map[uint64]*parcel
	letter                  []byte
	// waiting is since when the piece after taken has been missed.
	waiting time.Time
	damaged int64
}

func newInbox() inbox { return inbox{early: map[uint64]*parcel{}} }

// add returns the letters that p completes, and whether the peer needs a receipt soon.
func (b *inbox) add(p *parcel, patience time.Duration) (letters [][]byte, urgent bool, err error) {
	if p.Receipt != nil {
		b.known = max(b.known, p.Receipt.Sent)
	} else if p.Number > b.taken {
		b.known, b.early[p.Number] = max(b.known, p.Number), p
	}
	for next := b.early[b.taken+1]; next != nil; next = b.early[b.taken+1] {
		delete(b.early, next.Number)
		b.taken, b.waiting = next.Number, time.Time{}
		if b.letter = append(b.letter, next.Piece...); next.Last {
			letters, b.letter = append(letters, b.letter), nil
		}
	}
	switch {
	case b.known > b.taken+window || len(p.Piece) > pieceSize || len(b.letter) > maxLetter:
		err = errSenseless
	case b.known == b.taken:
	case b.waiting.IsZero():
		b.waiting = time.Now()
	case time.Since(b.waiting) > patience:
		err = errors.New("its messages are damaged each time that they are sent")
	}
	return letters, b.taken >= b.confirmed+window/4, err
}

func (b *inbox) receipt() *receipt {
	b.confirmed = b.taken
	r := &receipt{Taken: b.taken, Damaged: b.damaged}
	for n := b.taken + 1; n <= b.known && len(r.Missing) < maxMissing; n++ {
		if b.early[n] == nil {
			r.Missing = append(r.Missing, n)
		}
	}
	return r
}
