package rule

import (
	"io"
	"iter"
	"slices"
	"sort"
	"unicode/utf8"

	"wireproof/mirror/align"
)

const (
	// A rule goes through the original a section at a time. A site may reach lookahead bytes past its section.
	sectionSize = 64 << 10
	lookahead   = 8 << 10
	// The result for an original of more than largestKept bytes is made anew wherever it is read.
	largestKept = 1 << 20
)

// section is a part of the original in which a rule's sites are sought. Its indexes count in the original.
type section struct {
	rule *Rule
	// view begins at start, a byte early, since a rule may ask what came before.
	view  view
	start int
	// The next site begins from at up to limit. When there is none, the next section begins at at.
	at, limit int
}

func (r *Rule) sectionAt(a align.Buffer, at int) section {
	start := max(0, at-1)
	part := a.From(start).First(sectionSize + lookahead)
	data := part.Bytes()
	size := min(len(data), sectionSize)
	// Cutting a character in two would make it invalid.
	for back := 0; size < len(data) && back < utf8.UTFMax; back++ {
		if utf8.RuneStart(data[size-back]) {
			size -= back
			break
		}
	}
	return section{r, view{data, part.Offset()}, start, at, start + size}
}

func (s *section) next() (found site, ok bool) {
	if s.at >= s.limit {
		return site{}, false
	}
	found, ok = s.rule.next(s.view, s.at-s.start)
	found.at += s.start
	if !ok || found.at >= s.limit {
		s.at = s.limit
		return site{}, false
	}
	s.at = found.at + found.size
	return found, true
}

// appendResult appends what the rule makes of the section that begins at an index, and returns where the next begins.
func (r *Rule) appendResult(result []byte, a align.Buffer, at int) (_ []byte, next int) {
	s := r.sectionAt(a, at)
	for found, ok := s.next(); ok; found, ok = s.next() {
		result, at = append(append(result, s.view.data[at-s.start:found.at-s.start]...), found.with...), s.at
	}
	return append(result, s.view.data[at-s.start:s.at-s.start]...), s.at
}

// cursor goes through all of a rule's sites.
type cursor struct {
	a       align.Buffer
	section section
}

func (r *Rule) cursor(a align.Buffer) cursor { return cursor{a, r.sectionAt(a, 0)} }

func (c *cursor) next() (site, bool) {
	for {
		if found, ok := c.section.next(); ok || c.section.at == c.a.Len() {
			return found, ok
		}
		c.section = c.section.rule.sectionAt(c.a, c.section.at)
	}
}

func (r *Rule) sites(a align.Buffer) iter.Seq[site] {
	return func(yield func(site) bool) {
		for c := r.cursor(a); ; {
			if found, ok := c.next(); !ok || !yield(found) {
				return
			}
		}
	}
}

// apply returns what the rule makes of a.
func (r *Rule) apply(a align.Buffer) align.Buffer {
	var data []byte
	if a.Len() <= largestKept {
		data = slices.Grow(data, a.Len()+a.Len()/8)
		for at := 0; at < a.Len(); {
			data, at = r.appendResult(data, a, at)
		}
		return align.InMemory(data)
	}
	result, size := &resultReader{rule: r, a: a}, 0
	for at := 0; at < a.Len(); size += len(data) {
		result.sections = append(result.sections, sectionStart{at, size})
		data, at = r.appendResult(data[:0], a, at)
	}
	return align.InFile(result, size)
}

// resultReader reads what a rule makes of a large original.
type resultReader struct {
	rule     *Rule
	a        align.Buffer
	sections []sectionStart
}

type sectionStart struct{ inOriginal, inResult int }

func (r *resultReader) ReadAt(p []byte, offset int64) (n int, err error) {
	from := int(offset)
	first := sort.Search(len(r.sections), func(i int) bool { return r.sections[i].inResult > from }) - 1
	data := make([]byte, 0, sectionSize+lookahead)
	for _, s := range r.sections[first:] {
		data, _ = r.rule.appendResult(data[:0], r.a, s.inOriginal)
		n += copy(p[n:], data[min(len(data), from+n-s.inResult):])
		if n == len(p) {
			return n, nil
		}
	}
	return n, io.EOF
}
