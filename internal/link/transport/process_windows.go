package transport

import (
	"os/exec"
	"syscall"
)

func shell(line string) *exec.Cmd {
	command := exec.Command("cmd.exe") //nolint:noctx // it outlives the dial
	// cmd.exe does not undo the quoting that Go gives to arguments.
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}

// Detached keeps Ctrl-C from a command, so that it drains a run and does not cut its connections.
func Detached(command *exec.Cmd) *exec.Cmd {
	if command.SysProcAttr == nil {
		command.SysProcAttr = new(syscall.SysProcAttr)
	}
	command.SysProcAttr.CreationFlags |= syscall.CREATE_NEW_PROCESS_GROUP
	return command
}

func kill(command *exec.Cmd) { _ = command.Process.Kill() }
