package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/hint"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

const (
	// Two runs of bytes are versions of each other from a resemblance of resembles up.
	resembles = 0.5
	// clearLead is how much more one reading must resemble the other half than another does.
	clearLead = 0.25
	// resemblanceSample is how many bytes at either end count.
	resemblanceSample = 16 << 10
)

// source is the content of one half, and the ways to read it.
type source struct {
	notation.Options
	label string
	// text is the content as cleaned text.
	content, text []byte
	readings      []notation.Reading
	// failure is why there are none.
	failure error
}

// half is a source, read one way.
type half struct {
	notation.Reading
	*source
}

// isUnlikely says that the source has a likelier reading than this one.
func (h half) isUnlikely() bool { return (h.Weak || h.Format == notation.Binary) && h.isDump() }

// decoder turns UTF-8 or UTF-16 with a byte order mark into plain UTF-8.
func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

func newSource(label string, content []byte, o notation.Options) *source {
	s := &source{Options: o, label: label, content: content, text: content, failure: notation.ErrNoBytes}
	if o.Named == notation.Binary {
		return s
	}
	// Without a mark there is nothing to decode, and so no need to copy a large file.
	if head, _, _ := transform.Bytes(decoder(), content[:min(len(content), 4)]); !bytes.HasPrefix(content, head) {
		s.text, _, _ = transform.Bytes(decoder(), content)
	}
	if s.isText() || o.Named != "" {
		s.text = notation.Clean(s.text)
		s.readings, s.failure = notation.Read(s.text, o)
	}
	return s
}

func (s *source) isText() bool { return bytes.IndexByte(notation.Head(s.text), 0) < 0 }

// isDump says that the text is likely a notation for other bytes.
func (s *source) isDump() bool { return len(notation.Likely(s.readings)) > 0 }

func (s *source) halves(readings ...notation.Reading) (all []half) {
	for _, r := range readings {
		all = append(all, half{r, s})
	}
	return all
}

// isLike says that the content itself resembles what the other source spells.
func (s *source) isLike(other *source) bool {
	return slices.ContainsFunc(other.halves(other.readings...), func(h half) bool {
		return !h.isUnlikely() && resemblance(h.Data(), s.content) >= resembles
	})
}

// likely returns the readings to use, unless others fit the other half much better. It takes a text for its own
// bytes only if nothing says that it is a damaged dump.
func (s *source) likely(other *source) ([]half, error) {
	itself := s.halves(notation.AsBytes(s.content))
	switch {
	case s.isDump():
		return s.halves(notation.Likely(s.readings)...), nil
	case errors.Is(s.failure, notation.ErrTooLarge):
		return nil, fmt.Errorf("%s: %w", s.label, s.failure)
	case len(s.content) > notation.MaxHalf:
		return nil, fmt.Errorf("%s: %w", s.label, notation.ErrTooLarge)
	case s.Named == notation.Binary || s.isLike(other) || bytes.Equal(s.content, other.content) && s.Named == "":
		return itself, nil
	case s.Named != "" && errors.Is(s.failure, notation.ErrNoBytes):
		return nil, fmt.Errorf("%s: it does not read as %s", s.label, s.Named)
	case s.Named != "":
		return nil, fmt.Errorf("%s: %w", s.label, s.failure)
	case other.isDump() && len(s.readings) > 0:
		return s.halves(s.readings...), nil
	case other.isDump() && len(s.content) == 0:
		err := fmt.Errorf("%s: %w, and %s is a dump of bytes", s.label, ErrEmpty, other.label)
		return nil, hint.With(err, "if no bytes arrived, name both formats with --from")
	}
	if len(s.readings) > 0 || !s.isDamagedDump(other) {
		return itself, nil
	}
	return nil, hint.With(fmt.Errorf("%s: %w", s.label, s.failure),
		"correct it or name its form with --from; --from binary compares the files byte by byte")
}

// isDamagedDump tells a dump that cannot be read from ordinary text, by its looks or by the other half.
func (s *source) isDamagedDump(other *source) bool {
	sameText := resemblance(s.text, other.text) >= resembles
	beginsAsDump := !errors.Is(s.failure, notation.ErrNoBytes)
	otherIsData := !other.isText() || !utf8.Valid(other.text[:min(len(other.text), 256)])
	return notation.LooksLikeDump(s.text) || other.isDump() && (sameText || beginsAsDump) ||
		beginsAsDump && otherIsData && !sameText
}

// possible returns every reading.
func (s *source) possible() []half {
	if s.Named != "" && s.Named != notation.Binary || s.Labelled {
		return s.halves(s.readings...)
	}
	return s.halves(append(slices.Clone(s.readings), notation.AsBytes(s.content))...)
}

// choose picks a reading of each source. If several fit, one must clearly resemble the other half more than
// the rest do.
func choose(sources [2]*source) (halves [2]half, err error) {
	var likely [2][]half
	for i, s := range sources {
		if likely[i], err = s.likely(sources[1-i]); err != nil {
			return halves, err
		}
	}
	// Two texts in one notation resemble each other however they are read.
	alike := slices.EqualFunc(likely[0], likely[1], func(x, y half) bool { return x.Format == y.Format })
	rivals := ranked(likely, func(p [2]half) bool { return !alike || !isMixed(p) })
	best := rivals[0]
	if better, ok := unlikelyPair(sources, best); ok {
		return better, nil
	}
	rivals = prefer(rivals, func(p [2]half) bool { return alike || likeness(p)+clearLead > likeness(best) })
	rivals = prefer(rivals, func(p [2]half) bool { return !isMixed(p) })
	rivals = prefer(rivals, func(p [2]half) bool {
		was, is := len(p[0].Data()), len(p[1].Data())
		return 3*min(was, is) > 2*max(was, is)
	})
	if len(rivals) > 1 && slices.ContainsFunc(rivals, func(p [2]half) bool { return !p[0].Equal(p[1].Reading) }) {
		return halves, ambiguous(rivals[0], rivals[1])
	}
	halves = rivals[0]
	if hasFlippedCase(halves) {
		for i, s := range sources {
			halves[i].Reading = notation.AsBytes(s.content)
		}
	}
	return halves, nil
}

// unlikelyPair looks among all readings for a far better pair, as when one text is a dump of the other.
func unlikelyPair(sources [2]*source, best [2]half) (better [2]half, ok bool) {
	if likeness(best) >= resembles {
		return better, false
	}
	pairs := ranked([2][]half{sources[0].possible(), sources[1].possible()}, func(p [2]half) bool {
		telling := isMixed(p) || isMixed(best) && p[0].Format != notation.Binary
		return telling && (!p[0].isUnlikely() || !p[1].isUnlikely()) &&
			(len(p[0].Data()) >= 4 || p[0].Equal(p[1].Reading))
	})
	if len(pairs) == 0 {
		return better, false
	}
	return pairs[0], likeness(pairs[0]) >= likeness(best)+2*clearLead
}

func isMixed(p [2]half) bool { return p[0].Format != p[1].Format }

// prefer returns the pairs that pass a test, or all if none does.
func prefer(pairs [][2]half, test func([2]half) bool) [][2]half {
	if kept := slices.DeleteFunc(slices.Clone(pairs), func(p [2]half) bool { return !test(p) }); len(kept) > 0 {
		return kept
	}
	return pairs
}

// ranked returns the pairs that pass a test, the most alike first.
func ranked(readings [2][]half, keep func([2]half) bool) (pairs [][2]half) {
	for _, was := range readings[0] {
		for _, is := range readings[1] {
			if p := [2]half{was, is}; keep(p) {
				pairs = append(pairs, p)
			}
		}
	}
	slices.SortStableFunc(pairs, func(x, y [2]half) int { return cmp.Compare(likeness(y), likeness(x)) })
	return pairs
}

func ambiguous(first, second [2]half) error {
	i := 0
	if first[0].Equal(second[0].Reading) {
		i = 1
	}
	if first[i].Format == second[i].Format {
		err := fmt.Errorf("%s reads as %s in two ways, which disagree", first[i].label, first[i].Format)
		return hint.With(err, "dump it again with xxd or hexdump -C")
	}
	flag := func(p [2]half) string {
		return "--from " + strings.Join(slices.Compact([]string{string(p[0].Format), string(p[1].Format)}), ",")
	}
	err := fmt.Errorf("%s reads both as %s and as %s, and the two disagree",
		first[i].label, first[i].Format, second[i].Format)
	return hint.With(err, fmt.Sprintf("say which with %s or %s", flag(first), flag(second)))
}

// hasFlippedCase says that two texts of equal hex differ in the case of some of its letters, and not of all.
// That is no matter of spelling: it is a flipped bit.
func hasFlippedCase(halves [2]half) bool {
	was, is := halves[0].text, halves[1].text
	if halves[0].Format != notation.Hex || halves[0].Named != "" || bytes.Equal(was, is) || !bytes.EqualFold(was, is) {
		return false
	}
	var kept int
	for i, c := range was {
		if c|0x20 >= 'a' && c|0x20 <= 'f' && i < len(is) && c == is[i] {
			kept++
		}
	}
	return kept > 0 && !bytes.Equal(bytes.ToUpper(was), is) && !bytes.Equal(was, bytes.ToUpper(is)) &&
		!bytes.ContainsAny(was, "xX=")
}

func likeness(halves [2]half) float64 { return resemblance(halves[0].Data(), halves[1].Data()) }

// resemblance is the share of the shorter that is equal in both, counted from their starts, their ends or both.
func resemblance(a, b []byte) float64 {
	n := min(len(a), len(b), resemblanceSample)
	if n == 0 {
		return 0
	}
	endA, endB := a[len(a)-n:], b[len(b)-n:]
	ends := float64(min(n, align.CommonPrefix(a[:n], b[:n])+align.CommonSuffix(endA, endB))) / float64(n)
	return max(ends, equalShare(a, b), equalShare(endA, endB))
}

// equalShare is the share of the first bytes that are equal in place.
func equalShare(a, b []byte) float64 {
	n, equal := min(len(a), len(b), resemblanceSample), 0
	for i := range n {
		if a[i] == b[i] {
			equal++
		}
	}
	return float64(equal) / float64(max(n, 1))
}
