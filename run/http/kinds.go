package http

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
)

// kind is one kind of request. A worker gives it a turn of one or more requests.
type kind struct {
	name settings.Request
	// downloads says that it has no uploads.
	downloads bool
	// bulk kinds carry most of the bytes. The others each get a small share of the time.
	bulk bool
	// steps is the number of requests in a turn, if that is more than one. They go at once if together is set.
	steps    int
	together bool
	// change makes the request of one step out of a plain one.
	change func(p *planner, f *frames, step int)
	// allowed says whether the path let a request test what the kind is for. Nil is always.
	allowed func(*outcome) bool
	// what is what it tests, and otherwise the reason when the path allowed that of no request.
	what, otherwise string
}

// kinds has the bulk ones first.
var kinds = []*kind{
	{name: settings.RequestPlain, bulk: true, what: "bodies of a stated length"},
	{
		name: settings.RequestChunked, bulk: true, what: "chunked bodies",
		change: func(_ *planner, f *frames, _ int) { f.Chunked = true },
	},
	{
		name: settings.RequestRange, downloads: true, steps: 3,
		what: "uncached ranges", otherwise: "each was answered whole",
		change:  func(p *planner, f *frames, step int) { f.Seekable = true; p.askRange(f, step) },
		allowed: func(o *outcome) bool { return o.partial },
	},
	{
		name: settings.RequestCache, downloads: true, steps: 5, what: "cached copies", otherwise: "no cache answered",
		change: (*planner).askCached, allowed: func(o *outcome) bool { return o.cached },
	},
	{
		name: settings.RequestCoding, downloads: true, steps: 2 * len(codings),
		what: "compression", otherwise: "none arrived compressed",
		change: (*planner).askCoded, allowed: func(o *outcome) bool { return o.coded },
	},
	{
		name: settings.RequestHead, steps: 4, what: "HEAD and empty bodies", otherwise: "no connection was kept",
		change:  (*planner).alternateEmpty,
		allowed: func(o *outcome) bool { return o.kept && o.size > 0 },
	},
	{name: settings.RequestTyped, steps: len(wrappers) + 2, what: "typed bodies", change: (*planner).makeTyped},
	{
		name: settings.RequestStreams, steps: 8, together: true,
		what: "many streams on a connection", otherwise: "they need HTTP/2",
		allowed: func(o *outcome) bool { return o.together },
	},
	{
		name: settings.RequestPause, what: "a pause before the body",
		change: func(_ *planner, f *frames, _ int) { f.Pause = true },
	},
	{
		name: settings.RequestLarge, what: "bodies as large as --max-body", otherwise: "too slow or short a run",
		change: (*planner).makeLarge, allowed: func(o *outcome) bool { return o.request.Frames.largest },
	},
}

// kindsOf lists what a test sends in a direction.
func kindsOf(test settings.Test, direction event.Direction) (chosen []*kind) {
	for _, k := range kinds {
		if test.Requests.Has(k.name) && (!k.downloads || direction == event.Reverse) {
			chosen = append(chosen, k)
		}
	}
	return chosen
}

// askRange asks for a single, a suffix or an open-ended range, which begins and ends near the edges of buffers.
func (p *planner) askRange(f *frames, form int) {
	size := f.size(p.format)
	from := p.nearEdge(size)
	f.wanted = &part{from, size}
	switch form % 3 {
	case 0:
		f.wanted.To = from + 1 + p.nearEdge(size-from)
		f.byteRange = fmt.Sprintf("bytes=%d-%d", from, f.wanted.To-1)
	case 1:
		f.wanted.From = size - 1 - from
		f.byteRange = fmt.Sprintf("bytes=-%d", 1+from)
	default:
		f.byteRange = fmt.Sprintf("bytes=%d-", from)
	}
}

// askCached fetches the worker's cacheable body twice whole, and then in each form of range.
func (p *planner) askCached(f *frames, step int) {
	f.Seekable, f.Cacheable = true, true
	plan := p.cacheable(f.Plan, step == 0)
	if f.First, f.Bytes = plan.First, plan.Bytes; step >= 2 {
		p.askRange(f, step)
	}
}

// askCoded accepts each coding twice: from the receiver, and then from a proxy that compresses text.
func (p *planner) askCoded(f *frames, step int) {
	p.wrap(f, plainText)
	if f.accept = codings[step%len(codings)]; step < len(codings) {
		f.Coding = f.accept
	}
}

// alternateEmpty puts a HEAD, or a body of no bytes, before each plain request.
func (*planner) alternateEmpty(f *frames, step int) {
	switch {
	case step == 0 && f.Direction == event.Reverse:
		f.head, f.wanted = true, &part{}
	case step%2 == 0:
		f.Bytes, f.Part = 0, &part{}
	}
}

// makeTyped sends each wrapper, then one byte, and then fewer than the smallest stream of frames has.
func (p *planner) makeTyped(f *frames, step int) {
	if step < len(wrappers) {
		p.wrap(f, wrappers[step])
		return
	}
	f.Bytes = min(f.Bytes, 1+int64(step-len(wrappers))*(1+p.random.Int64N(2*wire.HeaderSize)))
	// Only an end that can rebuild the rest of a frame can verify a part of it.
	if p.test.PayloadFile == "" && f.Bytes <= int64(p.format.Length) {
		f.Part = &part{wire.HeaderSize, wire.HeaderSize + f.Bytes}
	}
}

// wrap leaves room for a wrapper, whose text may take two bytes for one.
func (p *planner) wrap(f *frames, w *wrapper) {
	room := min(maxWrapped, (p.maxBody-int64(len(w.opening)+len(w.closing)))/2)
	f.Wrapper, f.Bytes = w.name, min(f.Bytes, payloadFor(room, p.format))
}

// makeLarge is --max-body, unless that would take too long.
func (p *planner) makeLarge(f *frames, _ int) {
	if p.test.Shape == settings.AllShapes {
		// The others would make it last several times as long.
		f.Shape = settings.Saturate
	}
	f.Bytes = min(p.left, max(f.Bytes, payloadFor(p.affordable(), p.format)))
	f.largest = f.Bytes >= payloadFor(p.maxBody, p.format)
}
