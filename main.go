// Wireproof proves that a network path delivers bytes unchanged.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"wireproof/cmd"
)

func main() {
	// A closed standard output must not end the process before its log, report and exit code are complete.
	signal.Ignore(syscall.SIGPIPE)
	stdio := cmd.Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	ctx, terminated := watchSignals()
	os.Exit(cmd.Execute(ctx, terminated, stdio, os.Args[1:]))
}

// watchSignals ends ctx at the first signal, so that a run can drain, and exits at the second.
// It closes terminated unless the first was Ctrl-C, whose user may be reading in a pager.
func watchSignals() (ctx context.Context, terminated chan struct{}) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, drain := context.WithCancel(context.Background())
	terminated = make(chan struct{})
	go func() {
		if <-signals != os.Interrupt {
			close(terminated)
		}
		drain()
		<-signals
		os.Exit(cmd.ExitIncomplete)
	}()
	return ctx, terminated
}
