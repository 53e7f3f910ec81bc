package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

var (
	alpha = event.Node{Name: "alpha", Address: "192.0.2.1"}
	beta  = event.Node{Name: "beta", Address: "192.0.2.2:20165"}
	noon  = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	head  = event.Header{Run: "r", Time: noon}
)

func summaryOf(verdict event.Verdict, mismatches int64) *event.Summary {
	return &event.Summary{
		Header:        head,
		Role:          event.Dialer,
		Verdict:       verdict,
		BytesSent:     3 << 30,
		BytesVerified: 3 << 30,
		WireBytes:     4 << 30,
		Seconds:       10,
		Mismatches:    mismatches,
		Connections:   16,
		Command:       "wireproof send beta -P 16 -t 10s",
		Setup: &event.Setup{
			Parallel: 16, Unpinned: "wireproof send beta -t 10s",
			Longer: "wireproof send beta -t 100s", Locate: "wireproof locate beta",
		},
		Pairs: []event.Pair{
			{Sender: alpha, Receiver: beta, Verdict: verdict, BytesVerified: 3 << 30, Mismatches: mismatches},
		},
	}
}

// mismatchOf has foreign bytes in place of zeros.
func mismatchOf(frame uint64, foreign string) *event.Mismatch {
	n := int64(len(foreign))
	return &event.Mismatch{
		Header:             head,
		Sender:             event.Node{Name: "alpha", Address: "192.0.2.1:40001"},
		Receiver:           beta,
		Direction:          event.Forward,
		Connection:         3,
		Frame:              frame,
		StreamOffset:       4096,
		Checksum:           "xxh64",
		ChecksumRead:       0xaa,
		ChecksumCalculated: 0xbb,
		Diagnosis: event.Diagnosis{
			OriginalBytes: n,
			ChangedBytes:  n,
			Findings: []event.Finding{
				{
					Kind:          event.Overwritten,
					Length:        n,
					ChangedLength: n,
					Bytes:         []byte(foreign),
					Text:          "some bytes were overwritten",
				},
			},
			Clues: []event.Clue{{Kind: event.ClueText, Text: "They are text.", Quote: foreign}},
			Excerpt: []event.Span{
				{Length: n, ChangedLength: n, Finding: 1, Original: make([]byte, n), Changed: []byte(foreign)},
			},
		},
	}
}

// meshOf has a bad sender (2), a bad pair (5 to 8) and a dead node (the last).
func meshOf(nodes int, prefix string) *event.Summary {
	s := &event.Summary{Header: head, Role: event.Coordinator, Verdict: event.Corrupt, Seconds: 45}
	node := func(i int) event.Node {
		return event.Node{Name: fmt.Sprint(prefix, i), Address: fmt.Sprintf("10.0.0.%d:20165", i)}
	}
	for from := 1; from <= nodes; from++ {
		for to := 1; to <= nodes; to++ {
			pair := event.Pair{Sender: node(from), Receiver: node(to), Verdict: event.Intact, BytesVerified: 1 << 30}
			switch {
			case from == to:
				continue
			case from == nodes || to == nodes:
				pair.Verdict, pair.BytesVerified, pair.Reason = event.Incomplete, 0, "refused"
			case from == 2 || from == 5 && to == 8:
				pair.Verdict, pair.Mismatches = event.Corrupt, 1
			}
			s.Pairs = append(s.Pairs, pair)
			s.Mismatches += pair.Mismatches
			s.BytesVerified += pair.BytesVerified
		}
	}
	blame.Explain(s)
	return s
}

// live returns what a console prints as results and as progress.
func live(style Style, events ...event.Event) (results, progress string) {
	var out, errs strings.Builder
	console := NewConsole(&out, style, &errs, style)
	for _, e := range events {
		console.Emit(e)
	}
	return out.String(), errs.String()
}

func render(t *testing.T, options Options, events ...event.Event) string {
	t.Helper()
	l := ledger.New()
	for _, e := range events {
		l.Emit(e)
	}
	var text strings.Builder
	if err := Write(&text, l.Close(), options); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// says checks for phrases however they are wrapped. One that starts with "!" must be absent.
func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if wanted, absent := strings.CutPrefix(phrase, "!"); strings.Contains(flat, wanted) == absent {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func fits(t *testing.T, text string, lines int) {
	t.Helper()
	const width = 80
	if strings.Count(text, "\n") > lines {
		t.Errorf("more than %d lines:\n%s", lines, text)
	}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if doc.Width(line) > width {
			t.Errorf("wider than %d: %q", width, line)
		}
	}
}
