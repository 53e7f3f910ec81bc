package http

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/run/core"
	"wireproof/sender"
)

// This file has bodies that are only a part of their stream: ranges, and those too
// small for a frame. The end that verifies one rebuilds the rest of the frames that
// it cuts through, so the usual reader checks it.

// part is the bytes of a body from one offset up to another.
type part struct{ From, To int64 }

func (p part) size() int64 { return p.To - p.From }

// narrow returns the frames of a plan that a part touches, and the part within those.
func (p part) narrow(plan core.Plan, format wire.Format) (core.Plan, part) {
	length, size := int64(format.Length), int64(format.FrameSize(format.Length))
	last := max(0, plan.Bytes-1) / length
	skipped := min(p.From/size, last)
	count := min(max(p.From, p.To-1)/size, last) - skipped + 1
	plan.First = format.TrailerOf(plan.First, skipped*length)
	plan.Bytes = min(plan.Bytes-skipped*length, count*length)
	return plan, part{p.From - skipped*size, p.To - skipped*size}
}

// payload counts what a part holds of a plan's payload, by pattern.
func (p part) payload(plan core.Plan, stream frame.Stream) (held core.PerPattern) {
	for at, left := plan.First, plan.Bytes; left > 0; {
		length := min(left, int64(stream.Format.Length))
		begin := at.Offset - plan.First.Offset + wire.HeaderSize
		held[stream.PatternAt(at)] += max(0, min(p.To, begin+length)-max(p.From, begin))
		at, left = stream.Format.After(at, int(length)), left-length
	}
	return held
}

// render makes all of a stream in memory.
func render(stream sender.Config) []byte {
	var whole bytes.Buffer
	whole.Grow(int(stream.Format.TrailerOf(stream.First, stream.Bytes).Offset + wire.HeaderSize - stream.First.Offset))
	stream.Shape, stream.WriteSize = settings.Saturate, 0
	_ = writeBody(stream, whole.Write)
	return whole.Bytes()
}

// splice is a part that arrives, between the rebuilt bytes around it.
type splice struct {
	io.Reader
	// from and to are the part's offsets in its connection's stream. Nothing follows a part that ends short.
	from, to int64
	short    bool
}

func newSplice(stream sender.Config, p part, body io.Reader) *splice {
	stream.Pacer = nil
	whole, arrived := render(stream), &io.LimitedReader{R: body, N: p.size() + maxSurplus}
	s := &splice{from: stream.First.Offset + p.From, to: stream.First.Offset + p.To}
	after := bytes.NewReader(whole[p.To:])
	s.Reader = io.MultiReader(bytes.NewReader(whole[:p.From]), arrived, readerFunc(func(buffer []byte) (int, error) {
		if s.short = arrived.N > maxSurplus; s.short {
			return 0, io.EOF
		}
		return after.Read(buffer)
	}))
	return s
}

// trim leaves in the halves only bytes that travelled.
func (s *splice) trim(e *frame.Evidence) {
	m := &e.Mismatch
	end := min(max(0, s.to-m.StreamOffset), int64(len(e.Original)))
	if changed, ok := bytes.CutSuffix(e.Changed, e.Original[end:]); s.short {
		e.Original = e.Original[:end]
	} else if ok {
		e.Original, e.Changed = e.Original[:end], changed
	}
	begin := min(max(0, s.from-m.StreamOffset), int64(len(e.Original)))
	if !bytes.HasPrefix(e.Changed, e.Original[:begin]) {
		begin = 0
	}
	e.Original, e.Changed, m.StreamOffset = e.Original[begin:], e.Changed[begin:], m.StreamOffset+begin
	var layout []event.Stretch
	for _, stretch := range m.Layout {
		if stretch.Offset -= begin; stretch.Offset <= 0 {
			layout = []event.Stretch{{Region: stretch.Region}}
		} else if stretch.Offset < int64(len(e.Original)) {
			layout = append(layout, stretch)
		}
	}
	m.Layout = slices.Clip(layout)
}

// parseRange reads a Range header of one range. A server may ignore any other, and so it returns nil.
// A part of no bytes lies beyond the end.
func parseRange(header string, size int64) *part {
	spec, inBytes := strings.CutPrefix(header, "bytes=")
	first, last, _ := strings.Cut(spec, "-")
	from, fromErr := strconv.ParseUint(first, 10, 62)
	to, toErr := strconv.ParseUint(last, 10, 62)
	switch {
	case !inBytes:
		return nil
	case first == "" && toErr == nil:
		return &part{max(0, size-int64(to)), size}
	case fromErr == nil && last == "":
		return &part{min(size, int64(from)), size}
	case fromErr == nil && toErr == nil && from <= to:
		return &part{min(size, int64(from)), min(size, int64(to)+1)}
	}
	return nil
}

// answeredPart is what a 206 holds. A server may end a range early, but must begin where it was asked to.
func answeredPart(response *http.Response, wanted part) (*part, error) {
	var from, last int64
	_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/", &from, &last)
	if err != nil || from != wanted.From || last < from || last >= wanted.To {
		return nil, lost(http.MethodGet, fmt.Sprintf("for bytes %d-%d was answered with another range",
			wanted.From, wanted.To-1))
	}
	return &part{from, last + 1}, nil
}
