package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"wireproof/internal/hint"
	"wireproof/report"
	"wireproof/report/logs"
)

func newReportCommand(out *output) *cobra.Command {
	options := report.Options{Format: report.FormatText}
	command := &cobra.Command{
		Use:   "report [FILE|DIR...]",
		Short: "Render saved events or Trino logs as text, JSON, JUnit or HTML",
		Long: `report adds up the JSON events of one run or of many hosts, and counts what
both ends logged once. It finds them in --log files, --json output, dumps and
container logs, Docker's JSON ones too. A run that finds damage keeps its events
beside its dumps, so that directory is enough. report also counts the checksum
failures in Trino and Presto logs.
With no FILE, or for -, it reads standard input.

Exit codes: 0 intact, 1 corrupt, 2 unreadable or empty input, 3 incomplete,
as is a log that ends before its summary.`,
		Example: `  wireproof report wireproof-dumps
  wireproof report logs/*.jsonl
  wireproof report --format zip wireproof-dumps > ticket.zip
  kubectl logs job/wireproof-mesh | wireproof report --format junit > junit.xml
  wireproof report server.log`,
		RunE: func(command *cobra.Command, paths []string) error {
			if out.json && command.Flags().Changed("format") && options.Format != report.FormatJSON {
				return fmt.Errorf("--json and --format %s both want standard output", options.Format)
			}
			return runReport(command.Context(), out, paths, options)
		},
	}
	flags := command.Flags()
	flags.VarP(&options.Format, "format", "f", "write `FORMAT`: text, json, junit, html or zip")
	flags.BoolVar(&options.ShowForeign, "show-foreign", false,
		"in html, junit and zip, show bytes that are not\nwireproof's own")
	return command
}

func runReport(ctx context.Context, out *output, paths []string, options report.Options) error {
	if len(paths) == 0 && isTerminal(out.stdio.In) {
		return hint.With(errors.New("nothing to report on"),
			"give a file from --log, or pipe in --json; see 'wireproof report --help'")
	}
	if options.Format == report.FormatZip && isTerminal(out.stdio.Out) {
		return hint.With(errors.New("--format zip would write to the terminal"), "add > ticket.zip")
	}
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	logs.SpareMemory()
	// Text and JSON are for whoever holds the logs, which have those bytes anyway.
	options.ShowForeign = options.ShowForeign || options.Format.Private()
	options.Style = styleFor(out.stdio.Out)
	inputs, writer := logs.InputsAt(paths), report.NewWriter(out.results, options)
	r, unread := logs.Read(ctx, inputs, out.stdio.In, writer)
	if r == nil {
		return unread
	}
	out.conclude(r.Verdict)
	r.Replay(out)
	if out.json {
		return unread
	}
	if err := writer.Finish(r, inputs.Files); out.stdout.failure() == nil { // out reports its own failure
		return errors.Join(unread, err)
	}
	return unread
}
