package settings

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// UsualMaxBody is nginx's default limit.
const UsualMaxBody = Size(1 << 20)

func (t *Test) addHTTPFlags(flags *pflag.FlagSet) {
	flags.Var(&t.Requests, "requests",
		"send only the kinds of request in `LIST`: "+choice[Request]{names: AllRequests()}.list())
	flags.StringVar(&t.HTTPVersion, "http", t.HTTPVersion,
		"speak only HTTP `VERSION` 1.1 or 2 (default 2 where https offers it)")
	flags.Var(&t.MaxBody, "max-body", "keep HTTP bodies within `SIZE`")
}

// Request is a kind of HTTP request.
type Request string

// The kinds of request.
const (
	RequestPlain   Request = "plain"
	RequestRange   Request = "range"
	RequestCache   Request = "cache"
	RequestCoding  Request = "coding"
	RequestChunked Request = "chunked"
	RequestHead    Request = "head"
	RequestStreams Request = "streams"
	RequestTyped   Request = "typed"
	RequestPause   Request = "pause"
	RequestLarge   Request = "large"
)

// AllRequests lists every kind of request.
func AllRequests() []Request {
	return []Request{
		RequestPlain, RequestRange, RequestCache, RequestCoding, RequestChunked,
		RequestHead, RequestStreams, RequestTyped, RequestPause, RequestLarge,
	}
}

// Requests is the kinds that a run sends, as --requests prints them; empty is all.
// It is text so that tests stay comparable.
type Requests string

// RequestsOf returns the set of the given kinds.
func RequestsOf(kinds ...Request) Requests {
	var names []string
	for _, kind := range AllRequests() {
		if slices.Contains(kinds, kind) {
			names = append(names, string(kind))
		}
	}
	return Requests(strings.Join(names, ","))
}

// Has says whether a run sends a kind.
func (r Requests) Has(kind Request) bool {
	return r == "" || slices.Contains(strings.Split(string(r), ","), string(kind))
}

// Kinds lists what a run sends, in the order of AllRequests.
func (r Requests) Kinds() []Request {
	return slices.DeleteFunc(AllRequests(), func(kind Request) bool { return !r.Has(kind) })
}

// Set takes names with commas between them.
func (r *Requests) Set(text string) error {
	var kinds []Request
	for name := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		var kind Request
		if err := (choice[Request]{&kind, AllRequests()}).Set(name); err != nil {
			return err
		}
		kinds = append(kinds, kind)
	}
	*r = RequestsOf(kinds...)
	return nil
}

func (r Requests) String() string { return string(r) }

// Type has Validate check a peer's names as it does those of a choice.
func (Requests) Type() string { return "name" }
