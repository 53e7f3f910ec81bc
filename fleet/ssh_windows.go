package fleet

import (
	"os/exec"

	"golang.org/x/sys/windows"
)

// withArguments adds arguments to a command line. No shell sees them.
func withArguments(line string, args []string) *exec.Cmd {
	words, err := windows.DecomposeCommandLine(line)
	if err != nil {
		return &exec.Cmd{Path: line, Err: err}
	}
	return exec.Command(words[0], append(words[1:], args...)...) //nolint:noctx // it outlives the login
}
