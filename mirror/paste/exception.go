package paste

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/lazy"
	"wireproof/mirror"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

// The misspelling is in the code that Presto's engineers ran.
var (
	firstHalf  = marker("Slice, first half:")
	secondHalf = append(marker("Slice, secnd half:"), marker("Slice, second half:")...)
	hashesLine = marker("Hash mismatch")

	hashes = lazy.Regexp(`(?i)^,? read: (-?\d+), calculated: (-?\d+)`)
)

// spellings is a phrase as written, in lower case and in upper case.
type spellings [][]byte

func marker(phrase string) spellings {
	return spellings{[]byte(phrase), bytes.ToLower([]byte(phrase)), bytes.ToUpper([]byte(phrase))}
}

// after returns the text after the phrase.
func (s spellings) after(text []byte) ([]byte, bool) {
	for _, phrase := range s {
		if at := align.Index(text, phrase); at >= 0 {
			return text[at+len(phrase):], true
		}
	}
	return nil, false
}

// exception collects the parts of a Java exception that quotes both halves.
type exception struct {
	// hashed says that read and calculated are known.
	hashed           bool
	read, calculated uint64
	first            []byte
	// firstLine is 0 until the first half has been read.
	firstLine int
}

// take reads what the current line adds, and returns a pair once it has both halves.
func (x *exception) take(l *stream) (pair *Pair, err error) {
	text := l.Text
	if rest, ok := hashesLine.after(text); ok {
		if found := hashes().FindSubmatch(rest[:min(len(rest), 80)]); found != nil {
			read, errRead := strconv.ParseInt(string(found[1]), 10, 64)
			calculated, errCalculated := strconv.ParseInt(string(found[2]), 10, 64)
			x.hashed, x.read, x.calculated = errRead == nil && errCalculated == nil, uint64(read), uint64(calculated)
		}
	}
	if rest, ok := firstHalf.after(text); ok {
		if err := x.finish(); err != nil {
			return nil, err
		}
		x.firstLine = l.Number
		x.first, text, err = readSlice(l, rest)
		if err != nil {
			return nil, err
		}
	}
	rest, ok := secondHalf.after(text)
	if !ok {
		return nil, nil
	}
	if x.firstLine == 0 {
		return nil, l.Errorf("the log is cut short: a second half has no first half before it")
	}
	second, _, err := readSlice(l, rest)
	if err != nil {
		return nil, err
	}
	return x.pair(second), nil
}

func (x *exception) finish() error {
	if x.firstLine == 0 {
		return nil
	}
	return notation.Errorf(x.firstLine, "the log is cut short: no second half follows this first half")
}

// readSlice decodes one half, and goes on over lines that a terminal wrapped.
// It returns what follows the hex on its last line.
func readSlice(l *stream, text []byte) (data, rest []byte, err error) {
	data, rest = notation.AppendHex(make([]byte, 0, len(text)/2), notation.SkipSpace(text))
	for len(rest) == notation.HexRun(rest) {
		odd, line := bytes.Clone(rest), l.Number
		more := l.Next()
		if !more || !notation.IsHex(l.Text) {
			if l.Number > line {
				l.Unread()
			}
			if len(odd) > 0 {
				return nil, nil, notation.Errorf(line, "the hex has an odd number of digits, so one is missing")
			}
			return data, nil, nil
		}
		data, rest = notation.AppendHex(data, append(odd, l.Text...))
	}
	if len(data) > notation.MaxHalf {
		return nil, nil, l.Errorf("%w", notation.ErrTooLarge)
	}
	// A log in JSON goes on with an escape or a quote.
	if strings.IndexByte(" \t\\\"", rest[0]) < 0 {
		return nil, nil, l.Errorf("%s is not hex", notation.Quote(rest))
	}
	return data, rest, nil
}

// pair lets the hashes decide which half is the original.
func (x *exception) pair(second []byte) *Pair {
	p := &Pair{Halves: mirror.Halves{Original: second, Changed: x.first}, Failed: x.hashed && x.read != x.calculated}
	var note string
	switch first := xxhash.Sum64(x.first); {
	case !x.hashed:
		p.Original, p.Changed = x.first, second
		note = logHasNoHashes
	case first == x.read:
		p.Original, p.Changed = x.first, second
		note = firstHalfMatches
	case xxhash.Sum64(second) == x.read:
		note = secondHalfMatches
	case first == x.calculated:
		note = noHalfMatches
	default:
		note = noHashMatches
	}
	p.Notes, *x = []string{note}, exception{}
	if len(p.Original) != len(p.Changed) { // they were sent as one length, so the log cut one short
		p.OriginalOpen, p.ChangedOpen = true, true
		p.Notes = append(p.Notes, halfCutShort)
		p.Doubt = "the log cuts one half short; the whole line of the log would decide it"
	}
	return p
}

// Notes on which half of a Java exception is the original.
const (
	logHasNoHashes    = "The original is unconfirmed: the log has no hashes, so the first half is taken for it."
	firstHalfMatches  = "The second half is the changed one: the first half matches the hash that was read."
	secondHalfMatches = "The first half is the changed one: the second half matches the hash that was read."
	noHalfMatches     = "The original is unconfirmed: neither half matches the hash that was read, " +
		"so the hash or both halves changed. The second half is taken for it."
	noHashMatches = "The original is unconfirmed: neither half matches either hash, " +
		"so the log may be incomplete or altered. The second half is taken for it."
	halfCutShort = "The log cuts one half short, so only the bytes that both hold are compared."
)
