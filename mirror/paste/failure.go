package paste

import (
	"bytes"
	"cmp"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

var abridged = lines.Pattern(`\.\.\.|\[\d+ chars\]`)

// readFailures reads each two neighbouring values that a test expected and got.
func readFailures(text []byte, named Format) (pairs []found, failure error) {
	s := failureScanner{text: text, rest: text, line: 1}
	s.advance(len(text) - len(bytes.TrimLeft(text, "\n")))
	s.lastLabel = s.line
	var previous labelled
	for {
		v, ok := s.next()
		if !ok {
			return pairs, failure
		}
		if previous.text == nil || !previous.role.pairsWith(v.role) {
			previous = v
			continue
		}
		p, err := failurePair(previous, v, named)
		failure = cmp.Or(failure, err)
		if p != nil {
			pairs, v = append(pairs, found{p, previous.line}), labelled{}
		}
		previous = v
	}
}

func failurePair(first, second labelled, named Format) (*Pair, error) {
	if first.role == roleChanged || second.role == roleStandard {
		first, second = second, first
	}
	var sources [2]*source
	for i, v := range []labelled{first, second} {
		sources[i] = newSource([]string{"the expected value", "the actual value"}[i], v.text, named)
		if v.delimited {
			sources[i].promoteDoubtful()
		}
	}
	if !sources[0].isDump() && !sources[1].isDump() {
		return nil, nil
	}
	// pytest and unittest leave out the middle of a long string, with no other mark.
	if first.role == roleEither && first.delimited && len(first.text) < 256 && abridged().Match(first.text) &&
		abridged().Match(second.text) {
		err := lines.Errorf(first.line, "the test left out some of the bytes")
		return nil, hint.With(err, "print both values whole; pytest does with -vv")
	}
	halves, err := decodeBoth(sources)
	if err != nil {
		return nil, lines.Errorf(min(first.line, second.line), "%w", err)
	}
	if halves[0].format == notation.Binary || halves[1].format == notation.Binary {
		return nil, nil
	}
	p, err := pairOf(halves)
	if err == nil && first.role == roleEither {
		p.Notes = append(p.Notes, leftIsOriginal)
	}
	return p, err
}

const leftIsOriginal = "The left side is taken as the original."
