package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wireproof/internal/event"
)

// journalEnding ends the name of the file that holds a run's events.
const journalEnding = ".events.jsonl"

// IsJournal says whether a file is named like one that holds a run's events.
func IsJournal(path string) bool { return strings.HasSuffix(path, journalEnding) }

const (
	// maxHeldIntervals is about as many as a chart shows. Past it, neighbours are joined.
	maxHeldIntervals = 512
	// maxHeldOthers bounds a run's other events that wait for its first damage.
	maxHeldOthers = 64
	// progressShare divides the cap into what one run's mismatches and intervals may take.
	progressShare = 16
)

var errNoRoom = errors.New("the directory has reached --max-dump-bytes")

// Journal keeps the events of each damaged run in a file beside its dumps. Until there is damage it holds
// a bounded digest of them, so a clean run writes nothing. It takes one event at a time.
type Journal struct {
	dumps  *Directory
	encode func(io.Writer, event.Event) error
	runs   map[string]*journalRun
}

type journalRun struct {
	began     time.Time
	held      []event.Event
	intervals []*event.Interval
	// file is nil until the first damage. failed says that it takes no more.
	file    *os.File
	written int64
	failed  bool
}

// NewJournal writes to the directory of dumps, with encode for each line.
func NewJournal(dumps *Directory, encode func(io.Writer, event.Event) error) *Journal {
	return &Journal{dumps: dumps, encode: encode, runs: map[string]*journalRun{}}
}

// Add takes any event. For the summary of a run whose events it kept, it returns where they are: the
// directory, or the file if other runs' evidence lies there too. It returns at most one error for a run.
func (j *Journal) Add(e event.Event) (kept string, err error) {
	id := e.Head().Run
	if j.runs[e.Head().Parent] != nil {
		id = e.Head().Parent
	}
	if id == "" {
		return "", nil
	}
	r := j.run(id)
	switch e := e.(type) {
	case *event.Interval:
		if r.addInterval(e); r.file != nil && j.progressFits(r) {
			err = j.flush(r)
		}
	case *event.Mismatch:
		err = j.addMismatch(id, r, e)
	default:
		if r.file != nil {
			err = j.flush(r, e)
		} else if len(r.held) < maxHeldOthers {
			r.held = append(r.held, e)
		}
	}
	if _, ends := e.(*event.Summary); ends && e.Head().Run == id {
		if r.file != nil {
			kept = j.placeOf(r)
		}
		err = cmp.Or(err, j.end(id))
	}
	return kept, err
}

// Close ends the runs that had no summary.
func (j *Journal) Close() (err error) {
	for id := range j.runs {
		err = cmp.Or(err, j.end(id))
	}
	return err
}

func (j *Journal) run(id string) *journalRun {
	if j.runs[id] == nil {
		if len(j.runs) >= recentRuns {
			byAge := func(a, b string) int { return j.runs[a].began.Compare(j.runs[b].began) }
			_ = j.end(slices.MinFunc(slices.Collect(maps.Keys(j.runs)), byAge)) // its summary never came
		}
		j.runs[id] = &journalRun{began: time.Now()}
	}
	return j.runs[id]
}

func (j *Journal) end(id string) error {
	r := j.runs[id]
	delete(j.runs, id)
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// addMismatch begins the file with the first dump, or with damage that can have none. So whatever
// forbids dumps also keeps the bytes that events quote off the disk.
func (j *Journal) addMismatch(id string, r *journalRun, m *event.Mismatch) error {
	switch {
	case r.failed:
	case r.file == nil && (m.Dump != nil || !m.HoldsBytes()):
		j.dumps.usage.refresh(j.dumps.Dir, j.dumps.MaxBytes/2)
		text, err := j.take(r, m)
		if err == nil {
			r.file, err = createPrivate(j.dumps.Dir, fileName(m.Time, id)+"-*"+journalEnding)
		}
		return j.write(r, text, err)
	case r.file != nil && j.progressFits(r):
		return j.flush(r, m)
	}
	return nil
}

// progressFits leaves room for dumps, and for the run's summary, which counts what is then left out.
func (j *Journal) progressFits(r *journalRun) bool {
	limit := j.dumps.MaxBytes
	return !r.failed && r.written < limit/progressShare && j.dumps.usage.known.Load() < limit-limit/4
}

// flush writes what is held, and then more.
func (j *Journal) flush(r *journalRun, more ...event.Event) error {
	if r.failed {
		return nil
	}
	text, err := j.take(r, more...)
	return j.write(r, text, err)
}

// take encodes what is held, and then more, if the directory has room for that.
func (j *Journal) take(r *journalRun, more ...event.Event) ([]byte, error) {
	events := r.held
	for _, interval := range r.intervals {
		events = append(events, interval)
	}
	r.held, r.intervals = nil, nil
	var text bytes.Buffer
	for _, e := range append(events, more...) {
		if err := j.encode(&text, e); err != nil {
			return nil, err
		}
	}
	if j.dumps.usage.known.Load()+int64(text.Len()) > j.dumps.MaxBytes {
		return nil, errNoRoom
	}
	return text.Bytes(), nil
}

// write appends text, unless making it has failed with err.
func (j *Journal) write(r *journalRun, text []byte, err error) error {
	if err == nil {
		r.written += int64(len(text))
		_, err = r.file.Write(text)
		j.dumps.usage.add(j.dumps.Dir, int64(len(text)))
	}
	if err != nil {
		r.failed = true
		return fmt.Errorf("cannot keep this run's events beside its dumps: %w", err)
	}
	return nil
}

func (j *Journal) placeOf(r *journalRun) string {
	for _, name := range namesIn(j.dumps.Dir) {
		// A dump's name begins with its time, which another host's clock may have given.
		info, err := os.Lstat(filepath.Join(j.dumps.Dir, name))
		other := IsJournal(name) || err == nil && info.ModTime().Before(r.began.Add(-time.Second))
		if other && name != filepath.Base(r.file.Name()) {
			return r.file.Name()
		}
	}
	return j.dumps.Dir
}

// addInterval halves the number of intervals that are held when there are too many, by joining the shortest.
func (r *journalRun) addInterval(interval *event.Interval) {
	r.intervals = append(r.intervals, interval)
	if len(r.intervals) <= maxHeldIntervals {
		return
	}
	var seconds float64
	for _, held := range r.intervals {
		seconds += held.Seconds
	}
	longest, fewer := 4*seconds/maxHeldIntervals, []*event.Interval{r.intervals[0]}
	for _, next := range r.intervals[1:] {
		if last := &fewer[len(fewer)-1]; (*last).Seconds+next.Seconds <= longest {
			*last = joined(*last, next)
		} else {
			fewer = append(fewer, next)
		}
	}
	r.intervals = fewer
}

// joined is one interval that covers two.
func joined(first, second *event.Interval) *event.Interval {
	sum := *second
	sum.Seconds += first.Seconds
	sum.BytesVerified += first.BytesVerified
	sum.Mismatches += first.Mismatches
	sum.Pairs = slices.Clone(second.Pairs)
	for _, pair := range first.Pairs {
		same := func(p event.Pair) bool { return p.Ends() == pair.Ends() && p.Direction == pair.Direction }
		i := slices.IndexFunc(sum.Pairs, same)
		if i < 0 {
			sum.Pairs = append(sum.Pairs, pair)
			continue
		}
		sum.Pairs[i].BytesVerified += pair.BytesVerified
		sum.Pairs[i].Mismatches += pair.Mismatches
		sum.Pairs[i].Discarded += pair.Discarded
	}
	return &sum
}
