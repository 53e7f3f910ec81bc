package core

import (
	"slices"
	"testing"
	"unsafe"

	"wireproof/internal/event"
)

func TestEveryCountIsCombined(t *testing.T) {
	var counts Counts
	if size, listed := unsafe.Sizeof(counts), len(counts.numbers()); int(size) != 8*listed {
		t.Errorf("%d counts are listed, of %d", listed, size/8)
	}
}

func TestThreeAccountsOfTheSameDamageCountOnce(t *testing.T) {
	ledger := newLedger(Spec{})
	peer, damage := ledger.AddPeer(Greeting{}), &event.Mismatch{Direction: event.Forward, Frames: 2, Pattern: "file"}
	peer.Count(event.Forward, func(c *Counts) { c.Sent = 9 })
	peer.adopt(damage)
	if total := ledger.Total(peer); total.Forward.Mismatches() != 2 {
		t.Errorf("a peer that was lost before it counted: %+v", total)
	}
	var theirs Account
	theirs.Forward.AddMismatch(damage)
	theirs.Forward.Verified[0] = 5
	peer.Report(theirs, nil)
	if got := ledger.Total(peer).Forward; got.Mismatches() != 2 || got.Sent != 9 || got.Verified.Total() != 5 {
		t.Errorf("%+v", got)
	}
}

func TestDamageOfNoKnownPeerCountsOnlyForTheOnlyOne(t *testing.T) {
	ledger := newLedger(Spec{Address: "site"})
	ledger.Unknown.Count(event.Reverse, func(c *Counts) { c.Other++ })
	for peers, want := range [][]int64{{1}, {1}, {0, 0, 1}} {
		var got []int64
		for _, a := range ledger.accounts() {
			got = append(got, a.Reverse.Mismatches())
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d peers: %v", peers, got)
		}
		ledger.AddPeer(Greeting{})
	}
}

func TestStreamsCedeOnlyWhatDatagramsDelivered(t *testing.T) {
	ledger := newLedger(Spec{})
	peer := ledger.AddPeer(Greeting{})
	ledger.Deliver(event.Forward, 10)
	got := []int64{
		ledger.Cede(peer, event.Reverse, 7), ledger.Cede(peer, event.Forward, 7), ledger.Cede(peer, event.Forward, 7),
		ledger.Cede(peer, event.Forward, 7), peer.Own().Forward.Ceded,
	}
	if !slices.Equal(got, []int64{0, 7, 3, 0, 10}) {
		t.Error(got)
	}
}
