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
	// A closed standard output must become a write error, not a silent death.
	signal.Ignore(syscall.SIGPIPE)
	stdio := cmd.Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cmd.Execute(untilSignalled(), stdio, os.Args[1:]))
}

// untilSignalled ends at the first signal, so that a run can drain. A second
// signal exits at once.
func untilSignalled() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, drain := context.WithCancel(context.Background())
	go func() {
		<-signals
		drain()
		<-signals
		os.Exit(cmd.ExitIncomplete)
	}()
	return ctx
}
