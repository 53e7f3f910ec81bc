package run

import (
	"bytes"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Pieces are lost, and come again late, in any order and more than once.
func TestInboxGivesLettersWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			pieces    []*parcel
			want, got [][]byte
		)
		for _, letter := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 6), 1, 8).Draw(t, "letters") {
			want = append(want, letter)
			for i := range letter {
				pieces = append(pieces, &parcel{Number: uint64(len(pieces) + 1), Piece: letter[i : i+1], Last: i == len(letter)-1})
			}
		}
		b := newInbox()
		add := func(p *parcel) {
			letters, _, err := b.add(p, time.Hour)
			if got = append(got, letters...); err != nil {
				t.Fatal(err)
			}
		}
		for _, p := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "arrivals") {
			add(p)
		}
		add(&parcel{Receipt: &receipt{Sent: uint64(len(pieces))}})
		for _, missing := range b.receipt().Missing {
			add(pieces[missing-1])
		}
		if separator := []byte("|"); len(got) != len(want) || !bytes.Equal(bytes.Join(got, separator), bytes.Join(want, separator)) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestInboxGivesUpOnAPieceThatNeverComes(t *testing.T) {
	b, beat := newInbox(), &parcel{Receipt: &receipt{Sent: 1}}
	if _, _, err := b.add(beat, time.Minute); err != nil {
		t.Fatalf("it gave up at once: %v", err)
	}
	b.waiting = b.waiting.Add(-time.Hour)
	if _, _, err := b.add(beat, time.Minute); err == nil {
		t.Error("it waits for ever")
	}
}
