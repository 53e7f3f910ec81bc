package mirror

import (
	"fmt"
	"math/bits"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/mirror/align"
	"wireproof/mirror/rule"
)

// applyRule looks for a rule that explains most of the changes. A rule is a claim about every byte, so
// halves with gaps get none.
func (h Halves) applyRule(plain []align.Change, limit int) explanation {
	if len(h.Gaps) > 0 || h.Clipped {
		return explanation{changes: plain}
	}
	found := rule.Find(h.Original, h.Changed, plain, limit)
	if found == nil {
		return explanation{changes: plain}
	}
	r := found.Rule
	text := ruleText(r.Kind, found.Count, r.From, r.To)
	return explanation{found.Changes, &event.Rule{Kind: r.Kind, Count: found.Count, Text: text}, found.ByRule}
}

// ruleText puts a rule in words, with its count and its usual cause. From and to are those of rule.Rule.
func ruleText(kind event.RuleKind, count int64, from, to byte) string {
	times := phrase.Counted(count, "time")
	if count == 1 {
		times = "once"
	}
	const asText, lineEnds = "a program that handles binary data as a string", "a transfer in text mode"
	what, cause := ruleName(kind), asText
	switch kind {
	case event.RuleCRAdded:
		cause = lineEnds + ", or a terminal (ssh -t, docker exec -t)"
		if from == '\r' {
			what, cause = what+" that had none", "a conversion of line ends, as by unix2dos or git"
		}
	case event.RuleCRRemoved:
		cause = lineEnds + ", or a conversion of line ends"
	case event.RuleUTF8Replaced:
		what = fmt.Sprintf("%s, with %s for each invalid sequence", what, replacementMark(to))
		times += ", and the ASCII bytes survived"
	case event.RuleUTF8Dropped:
	case event.RuleASCIIReplaced:
		what = fmt.Sprintf("%s, with %s for each byte from 0x80 up", what, replacementMark(to))
	case event.RuleLatin1:
		if from != 0 {
			what = "the bytes were decoded as Windows-1252, a variant of Latin-1, and re-encoded as UTF-8"
		}
	case event.RuleValueDropped:
		what, cause = fmt.Sprintf("every %s was dropped", byteName(from)), valueCause(from)
	case event.RuleValueDoubled:
		what, cause = fmt.Sprintf("every %s was doubled", byteName(from)), "escaping that was never undone"
	case event.RuleValueReplaced:
		what, cause = fmt.Sprintf("every %s became %s", byteName(from), byteName(to)), valueCause(from)
	case event.RuleStuckBit:
		what = fmt.Sprintf("bit %d (%#02x) is stuck at %d throughout", bits.TrailingZeros8(from), from, min(to, 1))
		times, cause = "which changed "+phrase.Counted(count, "byte"), "a broken data line or memory cell"
		if from == 0x80 {
			cause = "a 7-bit path, such as a serial line with parity or a terminal with istrip"
		}
	}
	return fmt.Sprintf("%s, %s; the usual cause is %s", what, times, cause)
}

func replacementMark(to byte) string {
	if to == '?' {
		return "a question mark"
	}
	return "U+FFFD (EF BF BD)"
}

func byteName(c byte) string {
	names := map[byte]string{0: "NUL", '\n': "LF", '\r': "CR", 0x11: "XON", 0x13: "XOFF", 0x1a: "Ctrl-Z", 0x1b: "ESC"}
	if name, ok := names[c]; ok {
		return fmt.Sprintf("%#02x (%s)", c, name)
	}
	return fmt.Sprintf("%#02x", c)
}

func valueCause(c byte) string {
	switch c {
	case 0x11, 0x13:
		return "software flow control on a serial line or a terminal"
	case 0:
		return "a shell variable or a C string that holds binary data"
	case '\r', '\n':
		return "a terminal or a conversion of line ends"
	case 0xff:
		return "telnet, for which this byte starts a command"
	}
	return "a filter or a terminal for which this byte has a meaning"
}
