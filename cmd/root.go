// Package cmd is the command line: flags in, exit code out.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/host"
	"wireproof/internal/printable"
)

// The exit codes.
const (
	ExitIntact     = 0
	ExitCorrupt    = 1
	ExitCannotRun  = 2
	ExitIncomplete = 3
)

// Stdio is the standard streams of the process.
type Stdio struct {
	In, Out, Err *os.File
}

// Execute runs one command line and returns its exit code. The end of ctx asks a running test
// to drain. Once terminated is closed too, nobody is there to unblock a standard stream.
func Execute(ctx context.Context, terminated <-chan struct{}, stdio Stdio, args []string) int {
	out := newOutput(stdio, terminated)
	root := newRootCommand(out)
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRunE = func(command *cobra.Command, args []string) error {
		parsed = true
		return out.open(command, args)
	}
	err := root.ExecuteContext(ctx)
	if err != nil && !parsed {
		err = withIperfAdvice(root, args, err)
	}
	if errors.Is(err, out.stdout.failure()) {
		err = nil // close reports it
	} else if err != nil {
		out.fail(err)
	}
	if lost := out.close(); lost != nil {
		printError(out.stderr, lost)
		err = errors.Join(err, lost)
	}
	return exitCode(out.verdict, err)
}

// exitCode never lets an error hide damage, or a verdict hide an error.
func exitCode(verdict event.Verdict, err error) int {
	switch {
	case verdict == event.Corrupt:
		return ExitCorrupt
	case err != nil:
		return ExitCannotRun
	case verdict == event.Incomplete:
		return ExitIncomplete
	default:
		return ExitIntact
	}
}

// printError prints a cause, and its hints below it.
func printError(w io.Writer, err error) {
	prefix := "wireproof: "
	for line := range strings.SplitSeq(hint.Text(err), "\n") {
		_, _ = fmt.Fprintln(w, prefix+printable.Line(line))
		prefix = "  "
	}
}

func seeHelp(command *cobra.Command, err error) error {
	return hint.With(err, "see '"+command.CommandPath()+" --help'")
}

func newRootCommand(out *output) *cobra.Command {
	root := &cobra.Command{
		Use:   "wireproof",
		Short: "Prove that a network path delivers bytes unchanged",
		Long: `wireproof proves that a network path delivers bytes unchanged. When it does not,
wireproof shows what changed, where, and under what traffic.

Exit codes: 0 intact, 1 corrupt, 2 could not run, 3 incomplete.`,
		Version:       host.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(out.stdout)
	root.SetErr(out.stderr)
	root.SetFlagErrorFunc(seeHelp)
	out.bind(root.PersistentFlags())
	root.AddCommand(newSmokeCommand(out), newReceiveCommand(out), newSendCommand(out), newTriageCommand(out),
		newLocateCommand(out), newDiffCommand(out), newInjectCommand(out), newMeshCommand(out), newReportCommand(out),
		newRecheckCommand(out), newWatchCommand(out),
		newConnectCommand(out), newVersionCommand(out), newNodeCommand(out))
	addHelp(root)
	return root
}

func newVersionCommand(out *output) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(out.stdout, "wireproof version", host.Version())
			return err
		},
	}
}
