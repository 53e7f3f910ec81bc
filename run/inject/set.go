package inject

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/lazy"
)

// Set is a list of numbers and ranges, such as "1,4-6,9-". A range may end in
// a step: "0-/4" is every fourth number. The zero Set holds every number.
type Set struct {
	text   string
	ranges []steppedRange
}

type steppedRange struct{ first, last, step int64 }

// rangeSyntax is compiled on first use, to keep it out of every start-up.
var rangeSyntax = lazy.Regexp(`^(\d{1,18})(?:(-)(\d{0,18})(?:/(\d{1,18}))?)?$`)

// From is the Set of first and every number above it.
func From(first int64) Set {
	return Set{text: strconv.FormatInt(first, 10) + "-", ranges: []steppedRange{{first, math.MaxInt64, 1}}}
}

// Set implements pflag.Value.
func (s *Set) Set(text string) error {
	parsed := Set{text: text}
	for item := range strings.SplitSeq(text, ",") {
		r, ok := parseRange(strings.TrimSpace(item))
		if !ok {
			return errors.New("want numbers and ranges, such as 3, 1,4-6 or 2-, or 0-/4 for every fourth")
		}
		parsed.ranges = append(parsed.ranges, r)
	}
	*s = parsed
	return nil
}

func parseRange(text string) (steppedRange, bool) {
	parts := rangeSyntax().FindStringSubmatch(text)
	if parts == nil {
		return steppedRange{}, false
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // the syntax lets only numbers through
		return n
	}
	r := steppedRange{number(parts[1]), number(cmp.Or(parts[3], parts[1])), number(cmp.Or(parts[4], "1"))}
	if parts[2] != "" && parts[3] == "" {
		r.last = math.MaxInt64
	}
	return r, r.first <= r.last && r.step > 0
}

func (s Set) String() string { return s.text }

// Type implements pflag.Value.
func (Set) Type() string { return "list" }

func (s Set) given() bool { return s.ranges != nil }

func (s Set) contains(n int64) bool {
	return !s.given() || slices.ContainsFunc(s.ranges, func(r steppedRange) bool {
		return r.first <= n && n <= r.last && (n-r.first)%r.step == 0
	})
}
