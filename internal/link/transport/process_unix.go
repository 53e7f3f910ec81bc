//go:build unix

package transport

import (
	"os/exec"
	"syscall"
)

func shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) } //nolint:noctx // it outlives the dial

// Detached takes a command away from the terminal, so that Ctrl-C drains a run
// and does not cut its connections.
func Detached(command *exec.Cmd) *exec.Cmd {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

// kill ends a detached command's children too. One at the terminal gets the chance to restore it.
func kill(command *exec.Cmd) {
	if command.SysProcAttr != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	} else {
		_ = command.Process.Signal(syscall.SIGTERM)
	}
}
