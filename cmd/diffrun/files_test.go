package diffrun

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"wireproof/internal/event"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// compareLarge compares a large file with itself, and calls drawn for whatever the progress bar writes.
func compareLarge(ctx context.Context, t *testing.T, drawn func(path, bar string)) (event.Verdict, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "large")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, largeFile+1)); err != nil {
		t.Fatal(err)
	}
	run := New(Options{}, IO{
		Text: io.Discard, Events: event.SinkFunc(func(event.Event) {}), Failure: func() error { return nil },
		Terminal: writerFunc(func(p []byte) { drawn(path, string(p)) }),
	})
	return run.Finish(run.Compare(ctx, []string{path, path}))
}

func TestLargeFilesShowABarAndClearIt(t *testing.T) {
	var screen string
	verdict, err := compareLarge(t.Context(), t, func(_, bar string) { screen += bar })
	if verdict != event.Intact || err != nil || !strings.Contains(screen, "comparing") ||
		!strings.HasSuffix(screen, " \r") {
		t.Errorf("%s, %v, after %q", verdict, err, screen)
	}
}

func TestAComparisonThatIsCutShortGivesNoAllClear(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	verdict, err := compareLarge(ctx, t, func(_, _ string) { interrupt() })
	if verdict != "" || !errors.Is(err, errInterrupted) {
		t.Errorf("interrupted: %s, %v", verdict, err)
	}
	for _, size := range []int64{largeFile / 2, largeFile * 2} {
		verdict, err := compareLarge(t.Context(), t, func(path, _ string) { _ = os.Truncate(path, size) })
		if verdict != "" || err == nil || !strings.Contains(err.Error(), "changed while it was compared") {
			t.Errorf("resized to %d: %s, %v", size, verdict, err)
		}
	}
}
