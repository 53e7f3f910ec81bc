package event

import (
	"encoding/hex"
	"slices"
)

// Diagnosis is what the differ found between two halves.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
	// Rule is set where one rule explains the findings that are marked ByRule.
	Rule *Rule `json:"rule,omitempty"`
	// ChecksumNeutral says that the halves differ, yet have one length and one
	// TCP checksum.
	ChecksumNeutral bool   `json:"checksum_neutral"`
	Clues           []Clue `json:"clues,omitempty"`
	// Start is the offset of both halves' first byte: 0, but for a pasted dump.
	Start         int64 `json:"start,omitempty"`
	OriginalBytes int64 `json:"original_bytes"`
	ChangedBytes  int64 `json:"changed_bytes"`
	// Excerpt aligns the halves from their start. It stops early when there
	// are more findings than it has room for.
	Excerpt []Span `json:"excerpt,omitempty"`
}

// OwnFindings returns the findings that no rule explains.
func (d *Diagnosis) OwnFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f Finding) bool { return f.ByRule })
}

// Headline returns the sentence that says most about the damage, or nothing if there is none.
func (d *Diagnosis) Headline() string {
	switch {
	case d.Rule != nil:
		return d.Rule.Text
	case len(d.Findings) > 0:
		return d.Findings[0].Text
	}
	return ""
}

// Rule is one change that was made wherever it could be.
type Rule struct {
	Kind RuleKind `json:"kind"`
	// Count is how often it was made.
	Count int64 `json:"count"`
	// Period is the distance from one place to the next, for periodic damage.
	Period int64 `json:"period,omitempty"`
	// Text is a sentence with the count and the usual cause.
	Text string `json:"text"`
}

// RuleKind names a rule for scripts.
type RuleKind string

// The kinds of rule.
const (
	RuleCRAdded       RuleKind = "cr_added"
	RuleCRRemoved     RuleKind = "cr_removed"
	RuleUTF8Replaced  RuleKind = "utf8_replaced"
	RuleUTF8Dropped   RuleKind = "utf8_dropped"
	RuleASCIIReplaced RuleKind = "ascii_replaced"
	RuleLatin1        RuleKind = "latin1_to_utf8"
	RuleValueDropped  RuleKind = "value_dropped"
	RuleValueReplaced RuleKind = "value_replaced"
	RuleValueDoubled  RuleKind = "value_doubled"
	RuleStuckBit      RuleKind = "stuck_bit"
	RulePeriodic      RuleKind = "periodic"
	RuleGzipAdded     RuleKind = "gzip_added"
	RuleGzipRemoved   RuleKind = "gzip_removed"
	RuleChunksAdded   RuleKind = "chunks_added"
	RuleChunksRemoved RuleKind = "chunks_removed"
)

// Span is a stretch of the original and what stands for it in the changed half.
type Span struct {
	Offset        int64 `json:"offset"`
	Length        int64 `json:"length"`
	ChangedOffset int64 `json:"changed_offset"`
	ChangedLength int64 `json:"changed_length"`
	// Finding numbers the finding that covers the span, from 1. It is 0 where
	// the halves are equal.
	Finding int `json:"finding,omitempty"`
	// Folded says that the bytes are left out for brevity. Otherwise a side
	// that has a length and no bytes was withheld.
	Folded bool `json:"folded,omitempty"`
	// Unknown marks a folded span of which the input does not show every byte.
	Unknown  bool  `json:"unknown,omitempty"`
	Original Bytes `json:"original,omitempty"`
	Changed  Bytes `json:"changed,omitempty"`
}

// Clue is something about the damage that hints at its cause.
type Clue struct {
	Kind ClueKind `json:"kind"`
	// Finding numbers the finding that the clue is about, from 1; 0 is all.
	Finding int `json:"finding,omitempty"`
	// Text is a whole sentence. Bytes of the data stand only in Quote.
	Text  string `json:"text"`
	Quote string `json:"quote,omitempty"`
}

// ClueKind names a clue for scripts.
type ClueKind string

// The kinds of clue.
const (
	ClueChecksumNeutral ClueKind = "checksum_neutral"
	ClueChecksumChanged ClueKind = "checksum_changed"
	ClueLengthChanged   ClueKind = "length_changed"
	ClueCacheLine       ClueKind = "cache_line"
	CluePage            ClueKind = "page"
	ClueSegment         ClueKind = "segment"
	ClueTLSRecord       ClueKind = "tls_record"
	ClueSameBit         ClueKind = "same_bit"
	ClueLineCode        ClueKind = "64b66b"
	ClueText            ClueKind = "text"
	CluePart            ClueKind = "part"
	ClueUnrelated       ClueKind = "unrelated"
)

// Bytes is data that travels as hexadecimal text.
type Bytes []byte

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}
