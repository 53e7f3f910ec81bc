package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/notation"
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
	return slices.DeleteFunc(slices.Clone(s.readings),
		func(r notation.Reading) bool { return r.Confidence != confidence })
}

// isDump says that the text is likely a notation for other bytes.
func (s *source) isDump() bool {
	likely := s.with(notation.Likely)
	return len(likely) > 0 && likely[0].Format != notation.Binary
}

// promoteDoubtful promotes the doubtful readings to likely, once something else shows that the text is a dump.
func (s *source) promoteDoubtful() {
	if s.isDump() {
		return
	}
	for i, r := range s.readings {
		if r.Confidence == notation.Doubtful {
			s.readings[i].Confidence = notation.Likely
		}
	}
	if len(s.text) > 0 && len(s.text) < 12 && len(bytes.Trim(s.text, "0\r\n")) == 0 &&
		bytes.Count(s.text, []byte("0")) >= 6 {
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

// decodeBeside decodes a dump, and then s. It takes s for a dump too, unless its raw text resembles
// the first one's bytes.
func (s *source) decodeBeside(dump *source) error {
	if len(s.text) == 0 && !s.named {
		err := fmt.Errorf("%s: %w, and %s is a dump of bytes", s.label, ErrEmpty, dump.label)
		return hint.With(err, "if no bytes arrived, name both formats with --from")
	}
	if err := dump.decode(); err != nil {
		return err
	}
	if !slices.ContainsFunc(dump.decoded, func(h half) bool { return resemblance(h.data(), s.text) >= resembles }) {
		s.promoteDoubtful()
	}
	return s.decode()
}

func (h half) equal(other half) bool {
	return slices.EqualFunc(h.Pieces, other.Pieces,
		func(x, y notation.Piece) bool { return bytes.Equal(x.Data, y.Data) })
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
	return checkAgainstText(tryUnlikelyReadings(halves))
}
