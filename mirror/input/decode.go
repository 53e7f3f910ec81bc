package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/hint"
	"wireproof/mirror/input/notation"
)

// source is the text of one half, and the ways to read it.
type source struct {
	label    string
	text     []byte
	named    bool
	readings []notation.Reading
	// decoded are the readings that were chosen and succeeded.
	decoded []half
	// failure is why the first of the others did not.
	failure error
}

// half is a source, read one way.
type half struct {
	notation.Half
	*source
	format Format
}

func (h half) data() []byte { return h.Pieces[0].Data }

func newSource(label string, text []byte, named Format) *source {
	s := &source{label: label, text: text, named: named != ""}
	if s.named {
		s.readings = []notation.Reading{notation.Named(text, named)}
	} else {
		s.readings = notation.Detect(text)
	}
	return s
}

func (s *source) with(confidence notation.Confidence) []notation.Reading {
	return slices.DeleteFunc(slices.Clone(s.readings), func(r notation.Reading) bool { return r.Confidence != confidence })
}

// isDump says that the text is likely a notation for other bytes.
func (s *source) isDump() bool {
	likely := s.with(notation.Likely)
	return len(likely) > 0 && likely[0].Format != notation.Binary
}

// trust raises the doubtful readings, once something else shows that the text is a dump.
func (s *source) trust() {
	if s.isDump() {
		return
	}
	for i, r := range s.readings {
		if r.Confidence == notation.Doubtful {
			s.readings[i].Confidence = notation.Likely
		}
	}
	if len(s.text) > 0 && len(s.text) < 12 && len(bytes.Trim(s.text, "0\r\n")) == 0 && bytes.Count(s.text, []byte("0")) >= 6 {
		s.readings = []notation.Reading{notation.Named(nil, notation.OD)} // od's dump of an empty file
	}
}

func (s *source) read(r notation.Reading) (half, error) {
	h, err := r.Read(s.text)
	switch {
	case err == nil:
	case s.named || errors.Is(err, notation.ErrTooLarge):
		err = fmt.Errorf("%s: %w", s.label, err)
	default:
		advice := fmt.Sprintf("it was read as %s; --from binary compares it byte by byte", r.Format)
		err = hint.With(fmt.Errorf("%s: %w", s.label, err), advice)
	}
	return half{h, s, r.Format}, err
}

// decode tries the likely readings. Where there is none, the text stands for itself.
func (s *source) decode() error {
	likely := s.with(notation.Likely)
	for _, r := range likely {
		h, err := s.read(r)
		s.failure = cmp.Or(s.failure, err)
		if err == nil && !slices.ContainsFunc(s.decoded, h.equal) {
			s.decoded = append(s.decoded, h)
		}
	}
	if len(s.decoded) > 0 {
		return nil
	}
	if len(likely) > 0 && (!likely[0].Tentative || errors.Is(s.failure, notation.ErrTooLarge)) {
		return s.failure
	}
	h, err := s.read(notation.AsBytes())
	s.decoded = []half{h}
	return err
}

// decodeBeside decodes a dump, and then s, which is taken for a dump too unless it resembles that one's bytes as it is.
func (s *source) decodeBeside(dump *source) error {
	if len(s.text) == 0 && !s.named {
		err := fmt.Errorf("%s: %w, and %s is a dump of bytes", s.label, ErrEmpty, dump.label)
		return hint.With(err, "if no bytes arrived, name both formats with --from")
	}
	if err := dump.decode(); err != nil {
		return err
	}
	if !slices.ContainsFunc(dump.decoded, func(h half) bool { return resemblance(h.data(), s.text) >= resembles }) {
		s.trust()
	}
	return s.decode()
}

func (h half) equal(other half) bool {
	return slices.EqualFunc(h.Pieces, other.Pieces, func(x, y notation.Piece) bool { return bytes.Equal(x.Data, y.Data) })
}

// decodeBoth reads two halves. It refuses where a wrong guess would go unnoticed.
func decodeBoth(sources [2]*source) (halves [2]half, err error) {
	switch first, second := sources[0], sources[1]; {
	case first.isDump() == second.isDump():
		err = inParallel(sources, (*source).decode)
	case first.isDump():
		err = second.decodeBeside(first)
	default:
		err = first.decodeBeside(second)
	}
	if err != nil {
		return halves, err
	}
	halves, err = choose(sources)
	if err != nil {
		return halves, err
	}
	return checkAgainstText(secondThoughts(halves))
}

// choose picks a reading of each source. Of several, only a clear resemblance to the other half picks one.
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
	err := fmt.Errorf("%s reads both as %s and as %s, and the two disagree", first[i].label, first[i].format, second[i].format)
	return hint.With(err, fmt.Sprintf("say which with %s or %s", flag(first), flag(second)))
}

// secondThoughts tries the less likely readings where the halves have little in common.
func secondThoughts(halves [2]half) [2]half {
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

// checkAgainstText weighs a pair of readings against comparing the texts themselves.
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
		decoded := other.format != notation.Binary
		if h.format != notation.Binary || h.named || decoded && likeness(halves) >= resembles {
			continue
		}
		isText := len(notation.Head(h.text)) > 0
		sameText := decoded && resemblance(h.text, other.text) >= resembles
		otherIsText := len(notation.Head(other.text)) > 0
		switch {
		case sameText && !isText && !other.named: // the text itself was sent, and gained a NUL
			return asBytes(halves)
		case !sameText && !notation.LooksLikeDump(h.text) && (!decoded || h.failure == nil):
		case !decoded && !otherIsText && resemblance(h.text, other.text) >= resembles:
		case h.failure != nil:
			return halves, h.failure
		default:
			err := fmt.Errorf("%s looks like a dump of bytes, but is in no form that diff can read", h.label)
			return halves, hint.With(err, "name its form with --from, or add --from binary to compare the files byte by byte")
		}
	}
	return halves, nil
}
