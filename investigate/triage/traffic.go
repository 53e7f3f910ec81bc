package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// This file has what triage knows of the kinds of traffic that trip proxies. A run that mixes kinds is first
// narrowed to the one that had the damage. An overlay then puts the plainest kind in its place.

// requestKind is a kind of request as a trigger.
type requestKind struct {
	kind   settings.Request
	factor factor
	// needs follows "needs".
	needs string
	// part is a simpler kind that this one makes use of.
	part settings.Request
	// downloads says that the kind has no other direction.
	downloads bool
}

var requestKinds = []requestKind{
	{kind: settings.RequestRange, factor: "range", needs: "requests for a range", downloads: true},
	{
		kind: settings.RequestCache, factor: "cache", needs: "responses that a cache may keep",
		part: settings.RequestRange, downloads: true,
	},
	{
		kind: settings.RequestCoding, factor: "coding", needs: "requests that accept compression",
		part: settings.RequestChunked, downloads: true,
	},
	{kind: settings.RequestChunked, factor: "chunking", needs: "chunked bodies"},
	{kind: settings.RequestHead, factor: "empty bodies", needs: "HEAD or empty bodies on a kept connection"},
	{kind: settings.RequestStreams, factor: "HTTP/2 streams", needs: "many streams on one connection"},
	{kind: settings.RequestTyped, factor: "body type", needs: "typed or tiny bodies"},
	{kind: settings.RequestPause, factor: "pauses", needs: "a pause between headers and body"},
	{kind: settings.RequestLarge, factor: factorBodySize, needs: "large bodies"},
}

var (
	plainRequests = settings.RequestsOf(settings.RequestPlain)
	largeRequests = settings.RequestsOf(settings.RequestLarge)
)

// kindOf is the zero value unless a test sends just one kind, other than the plain one.
func kindOf(requests settings.Requests) requestKind {
	if at := slices.IndexFunc(requestKinds, func(k requestKind) bool { return k.is(requests) }); at >= 0 {
		return requestKinds[at]
	}
	return requestKind{}
}

func (k requestKind) is(requests settings.Requests) bool {
	return requests == settings.RequestsOf(k.kind)
}

const requestsGroup = "requests"

// trafficOverlays are the rows for shapes and for HTTP.
func trafficOverlays() []overlay {
	// A page is the smallest of proxies' usual buffers.
	const smallBody = 4 << 10
	table := []overlay{{
		name: saturate, group: "shape", factor: factorShape, partial: true,
		applies: func(b *baseline) bool { return b.test.Via != settings.ViaTCP && b.test.Shape != settings.Saturate },
		change:  func(_ *baseline, t *settings.Test) { t.Shape = settings.Saturate },
		cleared: needsShape,
	}}
	for _, k := range requestKinds {
		table = append(table, overlay{
			name: "no-" + string(k.kind), group: requestsGroup, factor: k.factor, partial: true,
			applies: func(b *baseline) bool { return k.is(b.test.Requests) },
			change:  func(_ *baseline, t *settings.Test) { t.Requests = plainRequests },
			cleared: always("needs " + k.needs),
		})
	}
	table = append(table, overlay{
		name: "plain-requests", group: requestsGroup, factor: "the kind of request", partial: true,
		applies: func(b *baseline) bool { return b.overHTTP() && len(b.test.Requests.Kinds()) > 1 },
		change:  func(_ *baseline, t *settings.Test) { t.Requests = plainRequests },
	}, overlay{
		name: smallBodies, group: requestsGroup, factor: factorBodySize, partial: true,
		applies: func(b *baseline) bool { return b.overHTTP() && b.test.Requests != largeRequests },
		change:  func(_ *baseline, t *settings.Test) { t.MaxBody, t.Length = min(t.MaxBody, smallBody), 0 },
	})
	for _, version := range []string{"1.1", "2"} {
		table = append(table, overlay{
			name: "http" + version[:1], group: requestsGroup, factor: factorHTTPVersion,
			applies: (*baseline).overHTTP,
			change: func(b *baseline, t *settings.Test) {
				// Without TLS to offer a choice, the usual version is 1.1.
				if usual := b.test.HTTPVersion == "" && version == "1.1" && !b.overHTTPS(); !usual {
					t.HTTPVersion = version
				}
			},
			cleared: always("depends on the HTTP version: it goes away with --http " + version),
		})
	}
	return table
}

func (b *baseline) overHTTP() bool { return b.test.Via == settings.ViaHTTP }

func (b *baseline) overHTTPS() bool { return strings.HasPrefix(b.total.Summary().Via, "https://") }

func needsShape(b *baseline) string {
	switch b.test.Shape {
	case settings.HalfClose:
		return "needs a reply that follows a half-close"
	case settings.StoppedReader:
		return "needs a reader that stops for seconds"
	case settings.AllShapes:
		return "goes away with --shape saturate"
	default:
		return fmt.Sprintf("needs --shape %s: it goes away with --shape saturate", b.test.Shape)
	}
}

// onlyComesBack says that a test's kind of traffic has no forward direction.
func onlyComesBack(test settings.Test) bool {
	return test.Shape == settings.HalfClose || kindOf(test.Requests).downloads
}

// isSpecial says that a test sends traffic of one odd kind, which its connections do not get alike.
func isSpecial(test settings.Test) bool {
	return test.Shape == settings.HalfClose || test.Shape == settings.StoppedReader || kindOf(test.Requests).kind != ""
}

// wholeStop is long enough for a run whose readers stop once.
const wholeStop = settings.ReaderStop + time.Second/2

// leastRun is zero unless a shorter or smaller run of a test would leave some of its traffic out.
func leastRun(test settings.Test) time.Duration {
	switch {
	case test.Shape == settings.StoppedReader:
		return wholeStop
	case test.Via == settings.ViaHTTP && len(test.Requests.Kinds()) > 1,
		test.Shape == settings.AllShapes && slices.Contains(test.Shapes(), settings.StoppedReader):
		return UsualTime
	default:
		return 0
	}
}

// oneKindOfRequest lists the kinds that may be enough for the fault, the simplest first.
func oneKindOfRequest(b *baseline) (tests []settings.Test) {
	if !b.overHTTP() || len(b.test.Requests.Kinds()) == 1 {
		return nil
	}
	damaged := settings.Request(b.commonest(func(m *event.Mismatch) string { return m.RequestKind }))
	kinds := appendNew([]settings.Request{settings.RequestPlain}, kindOf(settings.RequestsOf(damaged)).part)
	for _, kind := range appendNew(kinds, damaged) {
		if test := b.test; test.Requests.Has(kind) {
			test.Requests = settings.RequestsOf(kind)
			tests = append(tests, smallerFirst(test)...)
		}
	}
	return tests
}

// smallerFirst leads up to a test of large bodies with cheaper ones. They go one at a time, as in the mix.
func smallerFirst(test settings.Test) (tests []settings.Test) {
	if test.Requests == largeRequests {
		test.Parallel = 1
		smaller := test
		for smaller.MaxBody = 2 * settings.UsualMaxBody; smaller.MaxBody < test.MaxBody; smaller.MaxBody *= 2 {
			tests = append(tests, smaller)
		}
	}
	return append(tests, test)
}

// oneShape lists the shapes that may be enough for the fault, the simplest first.
func oneShape(b *baseline) (tests []settings.Test) {
	if b.test.Via == settings.ViaTCP || b.test.Shape != settings.AllShapes {
		return nil
	}
	damaged := settings.Shape(b.commonest(func(m *event.Mismatch) string { return m.Shape }))
	shapes := appendNew([]settings.Shape{settings.Saturate}, damaged)
	if damaged == settings.AllShapes {
		// One connection of a command turns through these.
		shapes = settings.SteadyShapes()
	}
	for _, shape := range shapes {
		test := b.test
		test.Shape = shape
		tests = append(tests, test)
	}
	return tests
}

// commonest is the label that most mismatches have, and of equals the one that came first.
func (b *baseline) commonest(label func(*event.Mismatch) string) (most string) {
	counts := map[string]int{}
	for _, m := range b.mismatches {
		if counts[label(m)]++; counts[label(m)] > counts[most] {
			most = label(m)
		}
	}
	return most
}

// bisectBodies finds the size of body that the fault needs, to within a factor of two.
func (s *search) bisectBodies() {
	bodies := &s.bodies
	bodies.reproduces = s.base.test.MaxBody
	if small := s.trialNamed(smallBodies); small.shows(event.Clears) {
		bodies.clears = small.test.MaxBody
	} else if plain := s.trialNamed("no-" + string(settings.RequestLarge)); plain.shows(event.Clears) {
		// Plain bodies end within a few bytes of a round size.
		bodies.clears = (settings.Size(plain.total.Summary().LargestBody) + 16) >> 10 << 10
	}
	for bodies.clears > 0 && bodies.reproduces > 2*bodies.clears {
		size := bodies.clears
		for 2*size*size <= bodies.clears*bodies.reproduces {
			size *= 2
		}
		change := func(_ *baseline, t *settings.Test) { t.MaxBody, t.Length = size, 0 }
		if !bodies.narrow(size, s.step("max-body="+size.String(), change)) {
			return
		}
	}
}

// withWholeBodies gives a test at a lower rate the largest of usual bodies, as -b alone would make them smaller.
func (b *baseline) withWholeBodies(test settings.Test) settings.Test {
	const headers = 256
	if b.overHTTP() && test.Bitrate != b.test.Bitrate && test.Length == 0 && test.Requests != largeRequests {
		test.Length = (min(test.MaxBody, settings.UsualMaxBody) - headers) / settings.Size(test.Format().Copies())
	}
	return test
}
