package mirror_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
)

func replacing(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
}

func eachByte(change func(byte) string) func([]byte) []byte {
	return func(data []byte) (changed []byte) {
		for _, c := range data {
			changed = append(changed, change(c)...)
		}
		return changed
	}
}

var rules = []struct {
	kind   event.RuleKind
	phrase string
	apply  func([]byte) []byte
}{
	{event.RuleCRAdded, "a CR was put before every LF", replacing("\n", "\r\n")},
	{event.RuleCRRemoved, "removed from every CR LF", replacing("\r\n", "\n")},
	{event.RuleUTF8Replaced, "U+FFFD", func(data []byte) []byte { return []byte(string([]rune(string(data)))) }},
	{event.RuleUTF8Replaced, "U+FFFD", func(data []byte) []byte { return bytes.ToValidUTF8(data, []byte("\ufffd")) }},
	{event.RuleUTF8Dropped, "not valid UTF-8", func(data []byte) []byte { return bytes.ToValidUTF8(data, nil) }},
	{event.RuleLatin1, "Latin-1", eachByte(func(c byte) string { return string(rune(c)) })},
	{event.RuleValueDropped, "every 0x11 (XON) was dropped", replacing("\x11", "")},
	{event.RuleValueReplaced, "every 0x00 (NUL) became 0x20", replacing("\x00", " ")},
	{event.RuleValueDoubled, "every 0xff was doubled", replacing("\xff", "\xff\xff")},
	{event.RuleStuckBit, "7-bit path", eachByte(func(c byte) string { return string([]byte{c &^ 0x80}) })},
	{event.RuleStuckBit, "bit 2 (0x04) is stuck at 1", eachByte(func(c byte) string { return string([]byte{c | 4}) })},
}

// withLines returns random bytes with CR LF among them.
func withLines(seed uint64, size int) []byte {
	return replacing("\x01", "\r\n")(random(seeded(seed), size))
}

func TestRules(t *testing.T) {
	t.Parallel()
	for i, rule := range rules {
		for _, size := range []int{3000, 40_000} {
			original := withLines(uint64(i), size)
			changed := rule.apply(original)
			d := compare(original, changed)
			if d.Rule == nil || d.Rule.Kind != rule.kind || !strings.Contains(d.Rule.Text, rule.phrase) ||
				len(d.OwnFindings()) > 0 {
				t.Errorf("%s, %d bytes: %+v, and %q", rule.phrase, size, d.Rule, sentences(d.OwnFindings()))
			}
			checkFindings(t, original, changed)

			live := mirror.Dump{Original: original, Changed: changed}
			mirror.Diagnose(&live)
			if m := live.Mismatch; m.Rule == nil || *m.Rule != *d.Rule || len(m.Findings) > 105 {
				t.Errorf("%s, live: %+v, with %d findings", rule.phrase, m.Rule, len(m.Findings))
			}
		}
	}
}

func TestARuleCountsItsPlaces(t *testing.T) {
	original := withLines(1, 20_000)
	if d := compare(original, rules[0].apply(original)); d.Rule.Count != int64(bytes.Count(original, []byte("\n"))) {
		t.Errorf("%+v", d.Rule)
	}
}

func TestARuleListsWhatItDoesNotExplain(t *testing.T) {
	t.Parallel()
	kinds := event.DamageKinds()
	for seed := range uint64(3 * len(rules)) {
		rule, r := rules[int(seed)%len(rules)], seeded(seed)
		original := withLines(seed, 12_000)
		changed, f := damage(r, rule.apply(original), kinds[r.IntN(len(kinds))], 40, random)
		if d := compare(original, changed); d.Rule == nil || d.Rule.Kind != rule.kind || len(d.OwnFindings()) == 0 {
			t.Errorf("%s, then %+v: %+v, and %d other findings", rule.phrase, f, d.Rule, len(d.OwnFindings()))
		}
		checkFindings(t, original, changed)
	}
}

func TestNoRuleUnlessItHoldsThroughout(t *testing.T) {
	t.Parallel()
	for i, rule := range rules {
		original := withLines(uint64(i), 30_000)
		for _, part := range [][2]int{{0, 15_000}, {10_000, 20_000}, {15_000, len(original)}} {
			changed := slices.Concat(original[:part[0]], rule.apply(original[part[0]:part[1]]), original[part[1]:])
			if d := compare(original, changed); d.Rule != nil {
				t.Errorf("%s in %v only: %+v", rule.phrase, part, d.Rule)
			}
		}
	}
	// Every LF but one.
	original := withLines(1, 20_000)
	at := 9000 + bytes.IndexByte(original[9000:], '\n')
	for _, rule := range []func([]byte) []byte{replacing("\n", "\r\n"), replacing("\n", "")} {
		oneSpared := slices.Concat(rule(original[:at]), []byte("\n"), rule(original[at+1:]))
		if d := compare(original, oneSpared); d.Rule != nil {
			t.Errorf("%+v", d.Rule)
		}
	}
}

func TestShortShiftedRunsStayIntact(t *testing.T) {
	for _, c := range [][3]string{
		{"\x91QRSTUV\n", "\xef\xbf\xbdQRSTUV\r\n", "QRSTUV"},
		{"head \xa7wide-open\xb3 tail", "head <1>wide-open<2> tail", "wide-open"},
		{"head \xa7harbours#$% tail", "head <1>harbours\x01 tail", "harbours"},
	} {
		checkFindings(t, []byte(c[0]), []byte(c[1]))
		from := int64(strings.Index(c[0], c[2]))
		for _, f := range compare([]byte(c[0]), []byte(c[1])).Findings {
			if f.Kind != event.Inserted && f.Offset < from+int64(len(c[2])) && f.Offset+f.Length > from {
				t.Errorf("%q to %q: %s", c[0], c[1], f.Text)
			}
		}
	}
}

// The changed stretch is also a copy of the original from one byte on, which would read as a stale buffer.
func TestAShiftThatEndsInARepeatedByteIsNoCopy(t *testing.T) {
	original := random(seeded(1), 1400)
	original[300], original[1000] = 0xff, 0
	found := compare(original, slices.Concat(original[:300], original[301:1001], original[1000:])).Findings
	if len(found) != 2 || found[0].Kind != event.Dropped || found[1].Kind != event.Inserted {
		t.Errorf("found %+v", found)
	}
}

func TestWhatKeepsComingBack(t *testing.T) {
	recurring := func(place func(i int) int64, wrong func(i int) []byte) (kinds []event.RecurrenceKind) {
		var groups mirror.Grouper
		for i := range 8 {
			const frame = 4096
			d := mirror.Dump{Original: random(seeded(uint64(i)), frame+4)}
			d.Mismatch.StreamOffset, d.Changed = place(i)/frame*frame, slices.Clone(d.Original)
			copy(d.Changed[place(i)%frame:], wrong(i))
			groups.Add(&event.Diff{Diagnosis: d.Compare(mirror.View{}), Mismatch: &d.Mismatch})
		}
		for _, r := range groups.Groups().Groups[0].Recurring {
			kinds = append(kinds, r.Kind)
		}
		return kinds
	}
	anywhere := func(i int) int64 { return int64(i*i*7919 + 100_003*i) }
	anything := func(i int) []byte { return random(seeded(uint64(100+i)), 4) }
	for want, got := range map[event.RecurrenceKind][]event.RecurrenceKind{
		"":                     recurring(anywhere, anything),
		event.SameBytes:        recurring(anywhere, func(int) []byte { return []byte("\xde\xad\xbe\xef") }),
		event.SameOffset:       recurring(func(i int) int64 { return int64(i*8192 + 200) }, anything),
		event.SameSegmentPlace: recurring(func(i int) int64 { return int64((i*i+7*i)*1448 + 200) }, anything),
	} {
		if want == "" && len(got) > 0 || want != "" && !slices.Equal(got, []event.RecurrenceKind{want}) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
