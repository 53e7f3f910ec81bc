package run

import (
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/mirror"
)

// This file holds everything that a mesh's coordinator and a receiver say to
// each other. One connection to each receiver lasts the whole mesh:
//
//	coordinator (Agent)              receiver (recruit)
//	enlistment            ->
//	                      <-         reply, with its name and instance
//	payload file          ->
//	Order                 ->         dials the other receiver, as send would
//	                      <-         News, the last with a Summary or a Failure
//	...
//
// All after the reply goes by courier.

// enlistment asks a receiver to take a coordinator's orders.
type enlistment struct {
	Mesh   string
	Secret uint64
	// Test is that of every order.
	Test     settings.Test
	FileSize int
}

// instruction is a letter from the coordinator. One field is set.
type instruction struct {
	Order *Order `json:",omitempty"`
	// File says that the payload file is enclosed.
	File bool `json:",omitempty"`
	// Stop asks the receiver to drain its orders and leave.
	Stop bool `json:",omitempty"`
}

// Order tells a receiver to test the path to another.
type Order struct {
	Number  uint64
	Address string
	// Instance is the process that must answer at Address.
	Instance string
	// Dumps is how many dumps the coordinator wants.
	Dumps int
}

// News is a letter from a receiver, about one order.
type News struct {
	Order uint64
	// Reached says that the right receiver answered, and Begun that data flows.
	Reached bool `json:",omitempty"`
	Begun   bool `json:",omitempty"`

	Interval *event.Interval `json:",omitempty"`
	Mismatch *event.Mismatch `json:",omitempty"`
	// Split says that the mismatch's halves are enclosed, and where they meet.
	Split *int `json:",omitempty"`
	// Dump holds those halves, at the coordinator.
	Dump *mirror.Dump `json:"-"`

	Summary *event.Summary `json:",omitempty"`
	Failure string         `json:",omitempty"`
}

// parcel is one frame of a courier: a piece of a letter, or a receipt.
type parcel struct {
	// Number counts pieces from 1.
	Number uint64 `json:",omitempty"`
	Piece  []byte `json:",omitempty"`
	// Last ends a letter, which is a line of JSON and then any enclosure.
	Last    bool     `json:",omitempty"`
	Receipt *receipt `json:",omitempty"`
}

// receipt is a courier's heartbeat. It holds all of that end's state.
type receipt struct {
	// Sent counts the pieces sent, and Taken those received without a gap.
	Sent, Taken uint64
	Missing     []uint64 `json:",omitempty"`
	// Damaged counts the frames that arrived changed.
	Damaged int64 `json:",omitempty"`
}
