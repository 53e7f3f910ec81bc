// Package http carries a run's frames in HTTP requests, to test reverse proxies.
//
// A proxy may buffer a request, retry it, or give it to any of several
// receivers. So each request stands alone: it proves the token, holds whole
// frames, and is answered with the result and the receiver's identity. The
// dialler keeps the run's accounts. This file is the whole protocol,
// and kinds.go has the kinds of request that carry frames.
//
//	dialler                                  receiver
//	any request of a run that is not open  ->
//	                                       <-  409, with a ticket
//	POST a note: Open, with the ticket     ->
//	                                       <-  a reply: its Greeting
//	POST frames                            ->
//	                                       <-  a reply: Result
//	GET                                    ->
//	                                       <-  frames
//	POST a note: Status, every second      ->
//	POST a note: Status that is Final      ->
//	                                       <-  a reply: Final
//
// A ticket opens a run once, so a recorded run cannot be played again.
package http

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

const (
	// pathElement follows the user's prefix, and comes before the run id and the request's name.
	pathElement   = "/wireproof/"
	requestHeader = "Wireproof-Request"
	answerHeader  = "Wireproof-Answer"
	// refusalHeader names why a request was not read. It is not signed, as the token may be the cause.
	refusalHeader = "Wireproof-Refusal"
	contentType   = "application/octet-stream"
	// noTransform asks a proxy not to minify or transcode a body.
	noTransform = "no-transform"
)

// request is in every request's header, signed. It has Frames or a Note.
type request struct {
	Run string
	// Number counts the run's requests from 1.
	Number uint64
	Frames *frames `json:",omitempty"`
	Note   *digest `json:",omitempty"`
	// Withheld names the headers of --header, whose values must get into no evidence.
	Withheld []string `json:",omitempty"`
}

// frames describes a body of frames. It is a stream with its own trailer, and
// takes up its connection's frame numbers and offsets where the last one ended.
type frames struct {
	core.Plan
	Kind settings.Request
	// Chunked leaves the length unstated, and Pause has the body wait after its headers.
	Chunked, Pause bool `json:",omitempty"`
	// Seekable has the receiver heed a Range header, and Cacheable lets a cache keep the answer.
	Seekable, Cacheable bool `json:",omitempty"`
	// Part is all that is sent of the stream.
	Part *part `json:",omitempty"`
	// Wrapper names the body's media type, and Coding the compression that the receiver is to use.
	Wrapper, Coding string `json:",omitempty"`
	// Socket is the dialler's, and Opened when it was.
	Socket event.Socket
	Opened time.Time

	// The receiver learns of these only through HTTP, which a proxy may change.
	head              bool
	byteRange, accept string
	// wanted is the part that byteRange or head asks for.
	wanted *part
	// largest says that it is as large as --max-body allows.
	largest bool
}

// answer is in every response's header, signed.
type answer struct {
	Run    string
	Number uint64
	// Name is that of a cacheable body. The answer then stands for any request of that name.
	Name string `json:",omitempty"`
	// Instance is the same in every answer of one process.
	Instance string
	// Node is set where the run is open.
	Node event.Node `json:",omitzero"`
	// Ticket says that the run is not open here, and that this would open it.
	Ticket string `json:",omitempty"`
	// Spent says that this request has been served too often, or is too old.
	Spent bool `json:",omitempty"`
	// Damaged says that a note was damaged, and that no mismatch tells of it.
	Damaged bool `json:",omitempty"`
	// Stop asks the dialler to end the run.
	Stop  bool    `json:",omitempty"`
	Reply *digest `json:",omitempty"`
}

// note is the body of a request that has no frames. Any receiver may get it.
type note struct {
	Open    *core.Spec `json:",omitempty"`
	Tickets []string   `json:",omitempty"`
	Status  *status    `json:",omitempty"`
	Faults  *faults    `json:",omitempty"`
	// Download asks about the request of that number, whose body arrived short.
	Download uint64 `json:",omitempty"`
}

// status is the dialler's account of the run.
type status struct {
	core.Status
	// Shares are by instance.
	Shares map[string]share
	// Untested comes with the final status.
	Untested []event.Untested `json:",omitempty"`
}

// share is one receiver's part of a status.
type share struct {
	Account     core.Account
	Connections int64
	Tally       tally
}

// faults are some that the dialler found in one receiver's traffic.
type faults struct {
	Instance string
	// Before counts those that the receiver has had already.
	Before int
	List   []*evidence.Packed
}

// reply is the body of the answer to a POST.
type reply struct {
	Number uint64
	// Listener accepts an Open, and Refusal does not.
	Listener *core.Greeting   `json:",omitempty"`
	Refusal  *control.Failure `json:",omitempty"`
	Result   *verified        `json:",omitempty"`
	// Faults are those that the receiver found in this request.
	Faults []*evidence.Packed `json:",omitempty"`
	// Delivered says that the receiver wrote all of the note's Download, and that its connection did not fail.
	Delivered bool `json:",omitempty"`
	// Damaged says that a note was damaged beyond repair.
	Damaged bool   `json:",omitempty"`
	Final   *final `json:",omitempty"`
}

// verified is what became of one body of frames.
type verified struct {
	Counts core.Counts
	// Extents are the damaged frames, if they are to be sent again.
	Extents []core.Extent `json:",omitempty"`
	// Cut is damage only if the sender wrote the whole body, without a pause.
	Cut *evidence.Packed `json:",omitempty"`
	// Lost says how the body ended, if that was early.
	Lost string `json:",omitempty"`
}

// final is a receiver's last word.
type final struct {
	Host event.Host
	// Account has the damage that it saw, even in requests whose answers were lost.
	Account core.Account
}
