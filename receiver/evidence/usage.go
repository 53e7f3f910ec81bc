package evidence

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// A small directory is measured for each dump. A large one gets a tally file, to which every
// process appends a byte for each tallyUnit of evidence that it has written. So the file's
// growth bounds what all have added since a measurement, and needs no lock.
const (
	tallyName = ".wireproof-tally"
	tallyUnit = 4 << 10
	// largeDirectory counts files.
	largeDirectory = 500
	// measureEvery is how long it may take to notice files that are deleted or copied in.
	measureEvery = 5 * time.Second
)

// usage is the size of the evidence in a directory that several processes may write to.
type usage struct {
	// known is the size at the last refresh, and what this process has added since.
	known atomic.Int64

	mu       sync.Mutex
	measured int64
	at       time.Time
	// tally is the tally file just before the measurement, or nil.
	tally os.FileInfo
}

// refresh returns the size. Up to limit it may be too high; above, it is exact.
func (u *usage) refresh(dir string, limit int64) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	added, tallied := u.addedTo(dir)
	if !tallied || added > 0 && u.measured+added > limit {
		u.measure(dir)
		added = 0
	}
	u.known.Store(u.measured + added)
	return u.measured + added
}

// addedTo bounds what was written since the measurement, if the tally can tell.
func (u *usage) addedTo(dir string) (bytes int64, tallied bool) {
	if u.tally == nil || time.Since(u.at) > measureEvery {
		return 0, false
	}
	now := statTally(dir)
	if now == nil || !os.SameFile(now, u.tally) || now.Size() < u.tally.Size() {
		return 0, false
	}
	return (now.Size() - u.tally.Size()) * tallyUnit, true
}

func (u *usage) measure(dir string) {
	u.measured, u.tally = 0, statTally(dir)
	names := namesIn(dir)
	if u.tally == nil && len(names) >= largeDirectory && appendTally(dir, os.O_CREATE|os.O_EXCL, 0) == nil {
		// What was written before the tally existed must be in the list.
		u.tally = statTally(dir)
		names = namesIn(dir)
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && isEvidence(name) {
			u.measured += info.Size()
		}
	}
	u.at = time.Now()
}

// add counts evidence once it has been written.
func (u *usage) add(dir string, bytes int64) {
	u.known.Add(bytes)
	if statTally(dir) != nil {
		_ = appendTally(dir, 0, (bytes+tallyUnit-1)/tallyUnit) // the next measurement makes up for a failure
	}
}

// namesIn lists a directory, in no order.
func namesIn(dir string) []string {
	listing, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = listing.Close() }()
	names, _ := listing.Readdirnames(0)
	return names
}

func statTally(dir string) os.FileInfo {
	if info, err := os.Lstat(filepath.Join(dir, tallyName)); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

// appendTally follows no link out of the directory, which others may be able to write to.
func appendTally(dir string, flags int, units int64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(tallyName, os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = file.Write(make([]byte, units))
	return err
}
