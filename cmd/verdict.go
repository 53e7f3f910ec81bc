package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"

	"wireproof/internal/event"
	"wireproof/report"
)

// maxVerdict is what Kubernetes keeps of a termination message. Of a longer one it keeps only the end.
const maxVerdict = 4096

// keepVerdict has the first lines of the summary written to a file, unless the path is empty.
func keepVerdict(out *output, path string) error {
	if path == "" {
		return nil
	}
	out.add(event.SinkFunc(func(e event.Event) {
		if _, isSummary := e.(*event.Summary); !isSummary {
			return
		}
		var whole strings.Builder
		report.NewConsole(&whole, report.Style{}, io.Discard, report.Style{}).Emit(e)
		text := strings.TrimLeft(whole.String(), "\n")
		text = text[:1+strings.LastIndex(text[:min(len(text), maxVerdict)], "\n")]
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			printError(out.stderr, fmt.Errorf("--verdict: %w", err))
		}
	}))
	// An older verdict must not stand for a run that is killed.
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		return fmt.Errorf("--verdict: %w", err)
	}
	return nil
}
