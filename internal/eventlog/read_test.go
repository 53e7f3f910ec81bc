package eventlog_test

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/report"
	"wireproof/report/ledger"
	"wireproof/report/trino"
)

const (
	start   = `{"event":"start","schema":1,"run":"r"}`
	summary = `{"event":"summary","schema":1,"run":"r","verdict":"intact"}`
)

type recorder struct{ strings.Builder }

func (r *recorder) Emit(e event.Event) { r.WriteString(e.Name() + " ") }
func (r *recorder) Text([]byte)        {}
func (r *recorder) Damaged(line int)   { fmt.Fprintf(r, "damaged:%d ", line) }

func TestEventsAreFoundAsUsersSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).
		NewEncoder().
		String(start + "\r\n" + summary + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	const both = "start summary "
	for name, c := range map[string]struct{ text, want, failure string }{
		"plain":        {text: start + "\n" + summary, want: both},
		"BOM and CRLF": {text: "\ufeff" + start + "\r\n\r\n" + summary + "\r\n", want: both},
		"UTF-16":       {text: utf16, want: both},
		"among text": {
			text: "$ kubectl logs {pod}\n[pod/a] 2027-01-02T03:04:05Z " +
				start + "\n  1.0 s\n" + summary + "testing a\n",
			want: both,
		},
		"on one line": {text: start + "\r" + summary, want: both},
		"respaced":    {text: start + "\n" + `{"run": "r", "schema": 1, "event": "summary"}`, want: both},
		"other events": {
			text: `{"event":"start","user":1}` + "\n" + `{"event":"error","message":{}}` + "\n" +
				`{"event":"future","schema":1}`,
		},
		"cut off":       {text: start + "\n" + summary[:40], want: "start damaged:2 "},
		"torn":          {text: start[:30] + summary + "\n", want: "damaged:1 summary "},
		"wrong type":    {text: `{"event":"mismatch","schema":1,"frame":"x"}`, want: "damaged:1 "},
		"quoted schema": {text: `{"event":"mismatch","schema":"1"}`, want: "damaged:1 "},
		"long line": {
			text: start + strings.Repeat(" ", 3*eventlog.BlockSize) + "\n" + summary[:40], want: "start damaged:2 ",
		},
		"very long": {
			text: start + "\n" + strings.Repeat("\x00", 3*eventlog.LongLine) + summary + "\n" + start,
			want: both + "start ",
		},
		"too long": {
			text: start + "\n" + strings.Repeat("\x00", eventlog.MaxLine+eventlog.BlockSize), want: "start ",
			failure: "line 2: the line is longer",
		},
		"many blocks": {
			text: strings.Repeat("text\n", eventlog.BlockSize) + summary[:40],
			want: fmt.Sprintf("damaged:%d ", eventlog.BlockSize+1),
		},
		"a JSON report": {
			text: `{"event":"summary","schema":1,"evidence":[{}],"triages":[{}]}`, want: "mismatch triage summary ",
		},
		"newer schema": {text: `{"event":"start","schema":2,"run":7}`, failure: "line 1: the event has schema 2"},
		"indented":     {text: "{\n  \"event\": \"start\",\n}", failure: "line 2: an event is spread"},
	} {
		var got recorder
		err := eventlog.Read(iotest.HalfReader(strings.NewReader(c.text)), &got)
		if got.String() != c.want || (err == nil) != (c.failure == "") ||
			err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %q and %v, want %q and %q", name, got.String(), err, c.want, c.failure)
		}
	}
}

type lastSummary struct {
	recorder
	summary *event.Summary
}

func (l *lastSummary) Emit(e event.Event) {
	l.recorder.Emit(e)
	if s, ok := e.(*event.Summary); ok {
		l.summary = s
	}
}

func TestALargeSummaryReadsAsASmallOneDoes(t *testing.T) {
	want := event.Stamp(&event.Summary{Verdict: event.Corrupt, Notes: []string{"after the pairs"}})
	for i := range int64(20_000) {
		want.Pairs = append(want.Pairs, event.Pair{
			Sender: event.Node{Name: fmt.Sprint(i / 150)}, Receiver: event.Node{Address: fmt.Sprint(i % 150)},
			Verdict: event.Incomplete, BytesVerified: i, Mismatches: i % 3, Discarded: i % 2, Reason: fmt.Sprint(i % 7),
		})
	}
	var text strings.Builder
	if err := report.WriteJSON(&text, want); err != nil {
		t.Fatal(err)
	}
	line := strings.TrimSpace(text.String())
	for name, c := range map[string]struct{ text, want string }{
		"among others":  {start + "\n[pod/a] " + line + "\r\n" + summary[:40], "start summary damaged:3 "},
		"on one line":   {start + line + start, "start summary start "},
		"a JSON report": {line[:len(line)-1] + `,"evidence":[{}]}`, "mismatch summary "},
		"cut off":       {line[:len(line)-5000] + "\n" + start, "damaged:1 start "},
	} {
		var got lastSummary
		err := eventlog.Read(strings.NewReader(c.text), &got)
		if err != nil || got.String() != c.want || got.summary != nil && !reflect.DeepEqual(got.summary, want) {
			t.Errorf("%s: got %q and %v, want %q and the same summary", name, got.String(), err, c.want)
		}
	}
}

// logReport is what the report command does with a log.
type logReport struct {
	*ledger.Ledger
	trino  trino.Log
	damage bool
}

func (b *logReport) Emit(e event.Event) {
	_, mismatch := e.(*event.Mismatch)
	b.damage = b.damage || mismatch
	b.Ledger.Emit(e)
}
func (b *logReport) Text(line []byte) { b.trino.Line(line) }
func (b *logReport) Damaged(int)      { b.Missing("damaged") }

func storedLog(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/schema1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Users keep logs, so this file must read the same in every release.
func TestAStoredLogStillReads(t *testing.T) {
	b := &logReport{Ledger: ledger.New()}
	if err := eventlog.Read(strings.NewReader(storedLog(t)), b); err != nil {
		t.Fatal(err)
	}
	r := b.Close()
	if r.Verdict != event.Corrupt || r.Mismatches != 1 || len(r.Reasons) > 0 || len(r.Pairs) != 1 ||
		len(r.Hosts) != 2 ||
		len(r.Throughput) == 0 ||
		len(r.EvidenceFor(&r.Pairs[0])) != 1 ||
		r.Evidence[0].Findings[0].Kind != event.Displaced ||
		len(r.Evidence[0].Excerpt) == 0 {
		t.Errorf("got %+v", r)
	}
}

// FuzzRead takes any text through to every format.
func FuzzRead(f *testing.F) {
	f.Add(storedLog(f))
	for line := range strings.Lines(storedLog(f)) {
		f.Add(line)
	}
	f.Add(`{"event":"plan","schema":1,"run":"m","left_out":1}{"event":"triage","schema":1,"overlays":[{"name":"a"}]}`)
	f.Add(
		`{"event":"summary","schema":1,"pairs":[{"verdict":"corrupt"},` +
			`{"sender":{"name":"a"}},{"receiver":{"name":"b"},"verdict":"intact"}]}`,
	)
	f.Add("Checksum verification failure on b when reading from http://a:8080/v1\n")
	f.Fuzz(func(t *testing.T, text string) {
		b := &logReport{Ledger: ledger.New()}
		_ = eventlog.Read(strings.NewReader(text), b) // what was read before an error is reported too
		b.trino.Flush()
		if b.trino.Messages > 0 {
			b.AddForeign(b.trino.Result())
		}
		r := b.Close()
		if b.damage && r.Verdict != event.Corrupt || r.Verdict == "" {
			t.Errorf("the verdict is %q, and damage was seen: %v", r.Verdict, b.damage)
		}
		for _, format := range []report.Format{"text", "json", "junit", "html"} {
			// JSON has no way to write a sum that overflowed.
			if err := report.Write(io.Discard, r, report.Options{Format: format}); err != nil &&
				format != report.FormatJSON {
				t.Errorf("%s: %v", format, err)
			}
		}
	})
}
