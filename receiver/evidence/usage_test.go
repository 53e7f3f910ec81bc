package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func filledDirectory(t *testing.T, files int) string {
	t.Helper()
	dir := t.TempDir()
	for i := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, DumpExtension)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func sizeOf(dir string) int64 { return new(usage).refresh(dir, 0) }

func keepFirstOfRun(s *Directory, run int) bool {
	f := faultOn(1, 0)
	f.Mismatch.Run = fmt.Sprint(run)
	return s.Keep(f)
}

func TestWritersThatShareADirectoryFillItToItsCapAndNoFurther(t *testing.T) {
	for _, files := range []int{0, largeDirectory} {
		synctest.Test(t, func(t *testing.T) {
			const limit = 20 << 10
			dir := filledDirectory(t, files)
			idle := &Directory{Dir: dir, MaxBytes: limit, Warn: func(string) {}}
			busy := &Directory{Dir: dir, MaxBytes: limit, Warn: func(string) {}}
			keepFirstOfRun(idle, 1000)
			one := sizeOf(dir)
			for run := 1001; keepFirstOfRun(busy, run); {
				run++
			}
			if kept, size := keepFirstOfRun(idle, 9999), sizeOf(dir); kept || size > limit || size+one <= limit {
				t.Errorf("among %d files: %d bytes in dumps of %d, and one more kept: %v", files, size, one, kept)
			}
			if tallied := statTally(dir) != nil; tallied != (files > 0) {
				t.Errorf("among %d files, a tally: %v", files, tallied)
			}
		})
	}
}

func TestALargeDirectoryIsMeasuredOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Directory{Dir: filledDirectory(t, largeDirectory), MaxBytes: 1 << 20, Warn: func(string) {}}
		first, copied := keepFirstOfRun(s, 0), filepath.Join(s.Dir, "copied"+DumpExtension)
		measured := s.usage.at
		time.Sleep(measureEvery / 2)
		if !first || !keepFirstOfRun(s, 1) || !s.usage.at.Equal(measured) {
			t.Error("the second dump was refused, or measured the directory again")
		}
		_ = os.WriteFile(copied, make([]byte, s.MaxBytes), 0o600)
		if time.Sleep(measureEvery); keepFirstOfRun(s, 2) {
			t.Error("a file that was copied in is not counted")
		}
		_, _ = os.Remove(copied), os.Remove(filepath.Join(s.Dir, tallyName))
		if !keepFirstOfRun(s, 3) {
			t.Error("a directory that was cleared is still taken for full")
		}
	})
}
