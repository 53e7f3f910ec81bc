package evidence

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
)

func journalIn(t *testing.T, maxBytes int64) *Journal {
	t.Helper()
	dumps := &Directory{Dir: filepath.Join(t.TempDir(), "dumps"), MaxBytes: maxBytes}
	return NewJournal(dumps, func(w io.Writer, e event.Event) error { return json.NewEncoder(w).Encode(e) })
}

func add(t *testing.T, j *Journal, run string, e event.Event) string {
	t.Helper()
	e.Head().Run = run
	kept, err := j.Add(event.Stamp(e))
	if err != nil {
		t.Fatal(err)
	}
	return kept
}

// readBack adds up the events of the only file in a journal's directory.
type readBack struct {
	names    map[string]int
	verified int64
	longest  float64
}

func (r *readBack) Text([]byte) { r.names["text"]++ }
func (r *readBack) Damaged(int) { r.names["damaged"]++ }
func (r *readBack) Emit(e event.Event) {
	r.names[e.Name()]++
	if interval, ok := e.(*event.Interval); ok {
		r.verified, r.longest = r.verified+interval.Pairs[0].BytesVerified, max(r.longest, interval.Seconds)
	}
}

func readJournal(t *testing.T, j *Journal) *readBack {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(j.dumps.Dir, "*"))
	if len(files) != 1 {
		t.Fatal(files)
	}
	file, _ := os.Open(files[0])
	defer func() { _ = file.Close() }()
	info, _ := file.Stat()
	if info.Size() > j.dumps.MaxBytes || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("%d bytes, mode %v", info.Size(), info.Mode())
	}
	r := &readBack{names: map[string]int{}}
	if err := eventlog.Read(file, r); err != nil {
		t.Fatal(err)
	}
	return r
}

func oneSecond() *event.Interval {
	return &event.Interval{Seconds: 1, BytesVerified: 10, Pairs: []event.Pair{{BytesVerified: 10}}}
}

func TestDamageAfterEightHoursHasAllThatWentBefore(t *testing.T) {
	const seconds = 8 * 3600
	j := journalIn(t, 1<<30)
	add(t, j, "long", &event.Start{})
	for range seconds {
		add(t, j, "long", oneSecond())
	}
	if _, err := os.Stat(j.dumps.Dir); err == nil || len(j.runs["long"].intervals) > maxHeldIntervals {
		t.Fatalf("before any damage: %v, with %d intervals held", err, len(j.runs["long"].intervals))
	}
	add(t, j, "child", &event.Mismatch{Header: event.Header{Parent: "long"}, Dump: new("a.dump")})
	if r := readJournal(t, j); r.verified != 10*seconds || r.names["start"] != 1 || r.longest > seconds/100 {
		t.Errorf("a run that is killed now leaves %+v", r)
	}
	if kept := add(t, j, "long", &event.Summary{}); kept != j.dumps.Dir || readJournal(t, j).names["summary"] != 1 {
		t.Errorf("kept in %q", kept)
	}
	add(t, j, "later", &event.Mismatch{Counted: true})
	if kept := add(t, j, "later", &event.Summary{}); !IsJournal(kept) {
		t.Errorf("beside another run's evidence, it is kept in %q", kept)
	}
}

func TestAStandingReceiverKeepsNothingOfRunsWithoutEvidence(t *testing.T) {
	j := journalIn(t, 1<<30)
	for i := range recentRuns + 10 {
		add(t, j, "ended", &event.Start{})
		add(t, j, "ended", &event.Mismatch{}) // as with --max-dumps 0
		add(t, j, "ended", &event.Summary{})
		add(t, j, fmt.Sprint("lost", i), &event.Start{})
	}
	if _, err := os.Stat(j.dumps.Dir); err == nil || len(j.runs) > recentRuns || j.runs["ended"] != nil {
		t.Errorf("%v, with %d runs held", err, len(j.runs))
	}
}

func TestAFloodLeavesRoomForTheSummary(t *testing.T) {
	j := journalIn(t, 400<<10)
	for range 2000 {
		add(t, j, "flood", &event.Mismatch{Dump: new("a.dump")})
		add(t, j, "flood", oneSecond())
	}
	add(t, j, "flood", &event.Summary{})
	if r := readJournal(t, j); r.names["summary"] != 1 || r.names["mismatch"] < 10 || r.verified != 20_000 {
		t.Errorf("%+v", r)
	}
	j.dumps.MaxBytes = sizeOf(j.dumps.Dir)
	if _, err := j.Add(&event.Mismatch{Header: event.Header{Run: "next"}, Counted: true}); err == nil {
		t.Error("a full directory took more")
	}
	readJournal(t, j)
}
