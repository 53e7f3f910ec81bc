package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDiffOnASmallLogStartsLightly(t *testing.T) {
	t.Parallel()
	if racing {
		t.Skip("the race detector changes what is allocated")
	}
	// initLimit is what all of this module's packages may allocate before main.
	const initLimit = 512 << 10
	half := strings.Repeat("C96A250000000000", 62_500)
	p := command(t, "diff", "log")
	log := fmt.Sprintf("Slice, first half: 01%s\nSlice, secnd half: 00%s\n", half, half)
	if err := os.WriteFile(filepath.Join(p.Dir, "log"), []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, "GOGC=100", "GODEBUG=inittrace=1,gctrace=1")
	<-p.start().exited
	allocated := 0
	for line := range strings.Lines(p.stderr.String()) {
		var name string
		var at, took float64
		var size int
		if strings.HasPrefix(line, "gc ") {
			t.Errorf("garbage was collected: %s", line)
		}
		_, _ = fmt.Sscanf(line, "init wireproof/%s @%f ms, %f ms clock, %d bytes", &name, &at, &took, &size)
		allocated += size
	}
	if p.ProcessState.ExitCode() != 1 || allocated == 0 || allocated > initLimit {
		t.Errorf("initialisers allocated %d bytes; lazy.Regexp puts work off\n%v", allocated, p)
	}
}
