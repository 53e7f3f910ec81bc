package settings

// Via is the kind of transport that a test goes over. No flag sets it: it follows from the address.
type Via string

// The kinds of transport. ViaStream is TLS or a Unix socket.
const (
	ViaTCP     Via = ""
	ViaStream  Via = "stream"
	ViaCommand Via = "command"
	ViaHTTP    Via = "http"
)

// Usual returns the test that t's transport gets where no flag says otherwise. A network is tripped by load.
// A proxy is tripped by the kind of traffic, so it gets both directions and every shape.
func (t Test) Usual() Test {
	usual := Default()
	if usual.Via = t.Via; t.Via != ViaTCP {
		// Over HTTP, no receiver has the payload file to send.
		uploadsOnly := t.Via == ViaHTTP && t.PayloadFile != ""
		usual.Shape, usual.Bidir = AllShapes, !t.Reverse && !uploadsOnly
	}
	return usual
}

// Over gives t its transport's defaults. isSet says which flags were given, by their long names.
func (t Test) Over(via Via, isSet func(flag string) bool) Test {
	t.Via = via
	usual := t.Usual()
	if !isSet("shape") {
		t.Shape = usual.Shape
	}
	if !isSet("reverse") && !isSet("bidir") {
		t.Bidir = usual.Bidir
	}
	return t
}
