// Package rule finds one rule that explains how a buffer changed, such as "a CR
// was put before every LF". A rule counts only if applying it to the whole
// original gives the changed buffer, apart from a few other changes.
package rule

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"wireproof/internal/event"
)

// Rule is a change that is made wherever it can be.
type Rule struct {
	Kind event.RuleKind
	// From is the value that the rule is about, or the mask of a stuck bit. To is what it became.
	From, To byte
	// Period is set for damage with a period.
	Period *Period
	// least is the fewest separate places that tell the rule from chance.
	least int
	next  finder
}

// finder finds the first place from an index on that a rule changes.
type finder func(v view, from int) (site, bool)

// view is some bytes of the original, and the offset of the first.
type view struct {
	data   []byte
	offset int
}

// site is one place where a rule applies: size bytes at an index are replaced by with.
type site struct {
	at, size int
	with     []byte
}

func replacing(old, with []byte) finder {
	return func(v view, from int) (site, bool) {
		skip := bytes.Index(v.data[from:], old)
		return site{from + skip, len(old), with}, skip >= 0
	}
}

// mapping changes each byte for which with returns something else.
func mapping(with func(byte) []byte) finder {
	var table [256][]byte
	var changes [256]bool
	for c := range table {
		table[c] = with(byte(c))
		changes[c] = !bytes.Equal(table[c], []byte{byte(c)})
	}
	return func(v view, from int) (site, bool) {
		for i, c := range v.data[from:] {
			if changes[c] {
				return site{from + i, 1, table[c]}, true
			}
		}
		return site{}, false
	}
}

func mappingHigh(with func(byte) string) finder {
	return mapping(func(c byte) []byte {
		if c < utf8.RuneSelf {
			return []byte{c}
		}
		return []byte(with(c))
	})
}

var crlf, lf = []byte("\r\n"), []byte("\n")

// bareLF leaves alone an LF that has its CR, as unix2dos does.
func bareLF(v view, from int) (site, bool) {
	for {
		skip := bytes.IndexByte(v.data[from:], '\n')
		if at := from + skip; skip < 0 || at == 0 || v.data[at-1] != '\r' {
			return site{at, 1, crlf}, skip >= 0
		}
		from += skip + 1
	}
}

// invalidUTF8 changes what is not UTF-8. Decoders differ in how much of it they take at a time.
func invalidUTF8(size func([]byte) int, with string) finder {
	replacement := []byte(with)
	return func(v view, from int) (site, bool) {
		for at := from; at < len(v.data); {
			char, length := utf8.DecodeRune(v.data[at:])
			if char == utf8.RuneError && length == 1 {
				return site{at, size(v.data[at:]), replacement}, true
			}
			at += length
		}
		return site{}, false
	}
}

// oneByte is how Go ranges over a string.
func oneByte([]byte) int { return 1 }

// longestStart is Unicode's advice, which Python, JavaScript and Rust follow: all that could begin a character.
func longestStart(data []byte) int {
	n := 1
	for n < len(data) && !utf8.FullRune(data[:n+1]) {
		n++
	}
	return n
}

// withSurrogates is Java's way: as longestStart, but an encoded surrogate goes as a whole.
func withSurrogates(data []byte) int {
	if data[0] != 0xed {
		return longestStart(data)
	}
	n := 1
	for n < min(len(data), 3) && !utf8.RuneStart(data[n]) {
		n++
	}
	return n
}

// wholeRun is how Go's ToValidUTF8 does it.
func wholeRun(data []byte) int {
	n := 1
	for n < len(data) {
		if _, length := utf8.DecodeRune(data[n:]); length > 1 || data[n] < utf8.RuneSelf {
			break
		}
		n++
	}
	return n
}

// windows1252 passes the five bytes that it has no character for as Latin-1 does, or else as U+FFFD.
func windows1252(passes bool) func(byte) string {
	return func(c byte) string {
		char := charmap.Windows1252.DecodeByte(c)
		if char == utf8.RuneError && passes {
			char = rune(c)
		}
		return string(char)
	}
}

// textRules are what programs do that take bytes for text. Of two that fit alike, the earlier is named.
func textRules() []*Rule {
	const fffd = "\ufffd"
	always := func(with string) func(byte) string { return func(byte) string { return with } }
	return []*Rule{
		{Kind: event.RuleCRAdded, From: '\n', least: 1, next: replacing(lf, crlf)},
		{Kind: event.RuleCRAdded, From: '\r', least: 2, next: bareLF},
		{Kind: event.RuleCRRemoved, least: 2, next: replacing(crlf, lf)},
		{Kind: event.RuleUTF8Replaced, least: 1, next: invalidUTF8(longestStart, fffd)},
		{Kind: event.RuleUTF8Replaced, least: 1, next: invalidUTF8(withSurrogates, fffd)},
		{Kind: event.RuleUTF8Replaced, least: 1, next: invalidUTF8(oneByte, fffd)},
		{Kind: event.RuleUTF8Replaced, least: 1, next: invalidUTF8(wholeRun, fffd)},
		{Kind: event.RuleLatin1, least: 1, next: mappingHigh(func(c byte) string { return string(rune(c)) })},
		{Kind: event.RuleLatin1, From: 0x80, least: 1, next: mappingHigh(windows1252(true))},
		{Kind: event.RuleLatin1, From: 0x80, least: 1, next: mappingHigh(windows1252(false))},
		{Kind: event.RuleASCIIReplaced, least: 1, next: mappingHigh(always(fffd))},
		{Kind: event.RuleStuckBit, From: 0x80, least: 2, next: stuck(0x80, 0)},
	}
}

// broadRules come last, since a rule about one value says more where both fit.
func broadRules() []*Rule {
	return []*Rule{
		{Kind: event.RuleASCIIReplaced, To: '?', least: 2, next: mappingHigh(func(byte) string { return "?" })},
		{Kind: event.RuleUTF8Replaced, To: '?', least: 3, next: invalidUTF8(longestStart, "?")},
		{Kind: event.RuleUTF8Dropped, least: 3, next: invalidUTF8(oneByte, "")},
	}
}

func stuck(mask, value byte) finder {
	return mapping(func(c byte) []byte { return []byte{c&^mask | value} })
}

// valueRules are those that turn one byte into another, or would have put that other in its place.
func valueRules(was, is byte) []*Rule {
	const least = 3
	rules := []*Rule{
		{Kind: event.RuleValueDropped, From: was, least: least, next: replacing([]byte{was}, nil)},
		{Kind: event.RuleValueDoubled, From: is, least: least, next: replacing([]byte{is}, []byte{is, is})},
	}
	if was != is {
		next := replacing([]byte{was}, []byte{is})
		rules = append(rules, &Rule{Kind: event.RuleValueReplaced, From: was, To: is, least: least, next: next})
	}
	if mask := was ^ is; mask != 0 && mask&(mask-1) == 0 {
		rules = append(rules,
			&Rule{Kind: event.RuleStuckBit, From: mask, To: is & mask, least: least, next: stuck(mask, is&mask)})
	}
	return rules
}
