//go:build unix

package fleet

import "os/exec"

// withArguments adds arguments to a shell line, and keeps them text. The command
// ignores Ctrl-C, which must drain a run and not cut its link.
func withArguments(line string, args []string) *exec.Cmd {
	script := []string{"-c", `trap '' INT; exec env ` + line + ` "$@"`, "sh"}
	return exec.Command("/bin/sh", append(script, args...)...) //nolint:noctx // it outlives the login
}
