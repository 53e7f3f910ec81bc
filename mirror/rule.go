package mirror

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/dustin/go-humanize"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/mirror/align"
	"wireproof/mirror/rule"
)

// explain finds the changes, and a rule that most of them follow. A rule is a claim about every byte, so
// halves with gaps get none.
func (h Halves) explain(limit int) explanation {
	a, b := h.buffer(original), h.buffer(changed)
	if len(h.Gaps) > 0 || h.Clipped {
		return explanation{changes: align.Compare(a, b, limit)}
	}
	found := rule.FindEncoding(a, b, limit)
	if found == nil {
		plain := align.Compare(a, b, limit)
		found = rule.Find(a, b, plain, limit)
		if found == nil {
			return explanation{changes: plain}
		}
	}
	r := &event.Rule{Kind: found.Rule.Kind, Count: found.Count, Text: describeRule(found.Rule, found.Count)}
	if period := found.Rule.Period; period != nil {
		r.Period = int64(period.Every)
	}
	return explanation{found.Changes, r, found.ByRule}
}

// describeRule puts a rule in words, with its count and its usual cause.
func describeRule(r *rule.Rule, count int64) string {
	kind, from, to := r.Kind, r.From, r.To
	if cause := encodingCause(kind); cause != "" {
		return fmt.Sprintf("%s; the usual cause is %s", ruleName(kind), cause)
	}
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
	case event.RulePeriodic:
		what, cause = describePeriod(r.Period)
	case event.RuleStuckBit:
		what = fmt.Sprintf("bit %d (%#02x) is stuck at %d throughout", bits.TrailingZeros8(from), from, min(to, 1))
		times, cause = "which changed "+phrase.Counted(count, "byte"), "a broken data line or memory cell"
		if from == 0x80 {
			cause = "a 7-bit path, such as a serial line with parity or a terminal with istrip"
		}
	}
	return fmt.Sprintf("%s, %s; the usual cause is %s", what, times, cause)
}

// encodingCause is empty for a rule that is no encoding.
func encodingCause(kind event.RuleKind) string {
	switch kind {
	case event.RuleGzipAdded:
		return "a Content-Encoding that was lost or ignored (curl needs --compressed)"
	case event.RuleGzipRemoved:
		return "a gzip file that was served with Content-Encoding: gzip"
	case event.RuleChunksAdded:
		return "a proxy or an object store that lost or ignored Transfer-Encoding: chunked or aws-chunked"
	case event.RuleChunksRemoved:
		return "an original that was saved before HTTP decoded it"
	}
	return ""
}

func describePeriod(p *rule.Period) (what, cause string) {
	const widestBus = 64
	every := phrase.Grouped(p.Every)
	nth := every + strings.TrimLeft(humanize.Ordinal(p.Every), "0123456789")
	subject, was := fmt.Sprintf("%d bytes in every %s", p.Size, every), wasOrWere(int64(p.Size))
	if p.Size == 1 {
		subject = fmt.Sprintf("every %s byte", nth)
	}
	switch {
	case p.Effect == rule.Gained:
		what = fmt.Sprintf("%s %s inserted every %s bytes", byteCount(int64(p.Size), int64(p.Size), false), was, every)
	case p.Effect == rule.Dropped:
		what = fmt.Sprintf("%s %s dropped", subject, was)
	case p.Effect == rule.Flipped:
		what = fmt.Sprintf("%s had %s flipped", subject, maskName(p.Mask))
	case p.Effect == rule.Stuck:
		what = fmt.Sprintf("%s had %s stuck", subject, maskName(p.Mask))
	case align.AllZero(p.Value):
		what = subject + " became zero"
	default:
		what = fmt.Sprintf("%s %s overwritten with the same value", subject, was)
	}
	cause = "a program or a device that mishandles one place in each block of that size"
	if p.Mask != nil && widestBus%p.Every == 0 {
		cause = "a broken data line"
	}
	return fmt.Sprintf("%s, from %#x on", what, p.First), cause
}

func maskName(mask []byte) string {
	if len(mask) == 1 && bits.OnesCount8(mask[0]) == 1 {
		return fmt.Sprintf("bit %d", bits.TrailingZeros8(mask[0]))
	}
	return "the same bits"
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
