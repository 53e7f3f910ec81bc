package paste

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"wireproof/internal/hint"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

// choose picks a reading of each source. If several fit, one must clearly resemble the other half more
// than the rest do.
func choose(sources [2]*source) ([2]half, error) {
	var pairs [][2]half
	formats := func(s *source) (all []Format) {
		for _, h := range s.decoded {
			all = append(all, h.format)
		}
		return all
	}
	// Two texts in one notation resemble each other however they are read.
	alike := slices.Equal(formats(sources[0]), formats(sources[1]))
	for _, was := range sources[0].decoded {
		for _, is := range sources[1].decoded {
			if !alike || was.format == is.format {
				pairs = append(pairs, [2]half{was, is})
			}
		}
	}
	if len(pairs) == 1 {
		return pairs[0], nil
	}
	slices.SortStableFunc(pairs, func(x, y [2]half) int { return cmp.Compare(likeness(y), likeness(x)) })
	differ := slices.ContainsFunc(pairs, func(p [2]half) bool { return !p[0].equal(p[1]) })
	if !differ || !alike && likeness(pairs[0]) >= likeness(pairs[1])+clearLead {
		return pairs[0], nil
	}
	return pairs[0], ambiguous(pairs[0], pairs[1])
}

func ambiguous(first, second [2]half) error {
	i := 0
	if first[0].format == second[0].format {
		i = 1
	}
	flag := func(p [2]half) string {
		return "--from " + strings.Join(slices.Compact([]string{string(p[0].format), string(p[1].format)}), ",")
	}
	err := fmt.Errorf("%s reads both as %s and as %s, and the two disagree",
		first[i].label, first[i].format, second[i].format)
	return hint.With(err, fmt.Sprintf("say which with %s or %s", flag(first), flag(second)))
}

// tryUnlikelyReadings tries the less likely readings, if the halves have little in common as they were read.
func tryUnlikelyReadings(halves [2]half) [2]half {
	for i, h := range halves {
		others := slices.Concat(h.with(notation.Doubtful), h.with(notation.Unlikely))
		if !h.named && halves[1-i].format != notation.Binary { // the other may be a dump of this very text
			others = append(others, notation.AsBytes())
		}
		for _, r := range others {
			before := likeness(halves)
			if before >= 1-clearLead {
				return halves
			}
			trial := halves
			var err error
			trial[i], err = h.read(r)
			if err == nil && len(trial[i].data()) >= 4 && likeness(trial) >= max(resembles, before+2*clearLead) {
				halves = trial
			}
		}
	}
	return halves
}

func asBytes(halves [2]half) (plain [2]half, err error) {
	for i, h := range halves {
		plain[i], err = h.read(notation.AsBytes())
		if err != nil {
			break
		}
	}
	return plain, err
}

// checkAgainstText decides whether to compare the decoded bytes or the texts themselves, and refuses
// if that is ambiguous.
func checkAgainstText(halves [2]half) ([2]half, error) {
	was, is := halves[0], halves[1]
	switch {
	case was.named && is.named || bytes.Equal(was.text, is.text):
		return halves, nil
	case was.format == notation.Binary || is.format == notation.Binary:
		return checkUndecoded(halves)
	case was.format != is.format || !was.equal(is):
		return halves, nil
	}
	plain, err := asBytes(halves)
	switch {
	case was.format == notation.Hex && notation.CaseFlipped(was.text, is.text):
		return plain, err
	case was.Around != is.Around && was.Around != "" && is.Around != "":
		return halves, ambiguous(halves, plain)
	}
	return halves, nil
}

// checkUndecoded refuses to take a text for its own bytes if it looks like a dump, or like the other half's text.
func checkUndecoded(halves [2]half) ([2]half, error) {
	for i, h := range halves {
		other := halves[1-i]
		if h.format != notation.Binary || h.named {
			continue
		}
		sameText := resemblance(h.text, other.text) >= resembles
		var suspect bool
		switch {
		case other.format == notation.Binary:
			suspect = notation.LooksLikeDump(h.text) && (other.isText() || !sameText) ||
				!sameText && other.isData() && h.isPrintable() && notation.MayBeDump(h.text)
		case likeness(halves) >= resembles:
		case sameText && !h.isText() && !other.named &&
			(other.format == notation.Hex || other.format == notation.Base64):
			// Hex and base64 files are often sent as text. This one gained a NUL on the way, so the texts are the
			// halves.
			return asBytes(halves)
		default:
			suspect = sameText || h.failure != nil || notation.MayBeDump(h.text)
		}
		if suspect {
			err := fmt.Errorf("%s looks like a dump of bytes, but is in no form that diff can read", h.label)
			const advice = "name its form with --from, or add --from binary to compare the files byte by byte"
			return halves, cmp.Or(h.failure, hint.With(err, advice))
		}
	}
	return halves, nil
}

// isData says that a source is plainly no text, nor one that was zeroed.
func (s *source) isData() bool {
	return (!s.isText() || len(s.text) < notation.HeadSize && !utf8.Valid(s.text)) && !align.AllZero(s.text)
}

// isPrintable tells a dump from binary data that was decoded as text.
func (s *source) isPrintable() bool {
	return !slices.ContainsFunc(s.text[:min(len(s.text), 256)], func(c byte) bool {
		return c > '~' || c < ' ' && c != '\n' && c != '\r' && c != '\t'
	})
}

func (s *source) isText() bool { return len(notation.Head(s.text)) > 0 }
