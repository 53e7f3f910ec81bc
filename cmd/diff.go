package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"wireproof/cmd/diffrun"
	"wireproof/internal/event"
	"wireproof/mirror/paste"
	"wireproof/report/doc"
)

type diffOptions struct {
	from, color, as, byteOrder string
	asOffset                   int64
	context, width             int
	html, extract              string
	showForeign                bool
}

// postponeCollection lets the heap grow four times as far before garbage is first collected. That
// collection reads megabytes of libraries' tables, which takes longer than a small diff.
var postponeCollection = sync.OnceFunc(func() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
})

func newDiffCommand(out *output) *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff [FILE...]",
		Short: "Say what happened to the bytes between two halves",
		Long: `diff aligns two buffers that should have been equal, and says what happened.
It reads files, folders, pasted hex, wireproof's dumps and packet captures.

Give it two files, the original and the changed one, each as binary or as text:
a hex dump from any tool, a list of bytes, a string literal or base64. Or give
it inputs that hold both halves: wireproof dumps, a directory of them, JSON
events, the output of cmp -l, a diff of two dumps, a test failure, a
side-by-side paste or a Java exception. With no FILE, or for -, it reads
standard input. Files may be of any size; a pasted or piped half, up to 1 GiB.

Given a folder and its copy, it pairs the files by their paths, compares their
bytes, and lists those that only one side has.

Given two packet captures (pcap or pcapng) from two places, it explains each
TCP or UDP packet that changed between them; given one, each segment that
differs from its retransmission.

Exit codes: 0 no difference, 1 they differ, 2 unreadable input, 3 undecided: a
paste may be cut short, or the run in the input is incomplete or has no verdict.`,
		Example: `  wireproof diff sent.bin received.bin
  wireproof diff photos /mnt/backup/photos
  wireproof diff wireproof-dumps --html ticket.html
  wireproof diff client.pcap server.pcapng.gz
  wireproof diff page.hex page-again.hex --as 'decimal(7,2)'
  wireproof smoke --inject displaced --dump - | wireproof diff`,
		RunE: func(command *cobra.Command, paths []string) error {
			flags := command.Flags()
			if o.as == "" && (flags.Changed("as-offset") || flags.Changed("byte-order")) {
				return errors.New("--as-offset and --byte-order need --as")
			}
			options, err := o.parse(out.stdio.Out)
			if err != nil {
				return err
			}
			postponeCollection()
			run := diffrun.New(options, diffIO(out))
			verdict, err := run.Finish(run.Compare(command.Context(), paths))
			if out.stdout.failure() != nil {
				verdict = verdict.Worse(event.Incomplete) // that ended the reading
			}
			out.conclude(verdict)
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.from, "from", "", "read the inputs as `FORMAT`, or two as A,B: "+
		strings.Join(paste.FormatNames(), ", "))
	flags.IntVar(&o.context, "context", 2, "show `N` equal rows around a change")
	flags.StringVar(&o.color, "color", "auto", "`WHEN` to colour: auto, always, never")
	flags.IntVar(&o.width, "width", 0, "fit `N` columns (default: the terminal's, or 80)")
	flags.StringVar(&o.as, "as", "", "show values of a `TYPE`: 'decimal(P,S)', int32,\nint64 or float64")
	flags.Int64Var(&o.asOffset, "as-offset", 0, "the `OFFSET` of the first value")
	flags.StringVar(&o.byteOrder, "byte-order", "little", "the values' `ORDER`: little or big")
	flags.StringVar(&o.html, "html", "", "also write one self-contained page to `FILE`")
	flags.BoolVar(&o.showForeign, "show-foreign", false,
		"on that page, show a capture's payload, and a dump's\nbytes that are not wireproof's own")
	flags.StringVar(&o.extract, "extract", "", "write both halves as binary files into `DIR`")
	return command
}

func diffIO(out *output) diffrun.IO {
	with := diffrun.IO{
		Stdin: out.stdio.In, Text: out.results, Events: out, Failure: out.stdout.failure,
		Warn: func(err error) { printError(out.stderr, err) },
	}
	if out.json {
		with.Text = io.Discard
	}
	// Events are written in the background, so on one terminal they would run into the bar.
	if styleFor(out.stdio.Err).Terminal && (!out.json || !isTerminal(out.stdio.Out)) {
		with.Terminal = out.stdio.Err
	}
	return with
}

func (o *diffOptions) parse(stdout *os.File) (options diffrun.Options, err error) {
	if o.context < 0 || o.asOffset < 0 || o.width < 0 {
		return options, errors.New("--context, --as-offset and --width cannot be negative")
	}
	options = diffrun.Options{Context: o.context, HTML: o.html, Extract: o.extract, ShowForeign: o.showForeign}
	options.Formats, err = diffrun.ParseFormats(o.from)
	if err != nil {
		return options, err
	}
	options.Column, err = diffrun.ParseColumn(o.as, o.asOffset, o.byteOrder)
	if err != nil {
		return options, err
	}
	options.Style, err = o.style(stdout)
	return options, err
}

func (o *diffOptions) style(stdout *os.File) (doc.Style, error) {
	style := styleFor(stdout)
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 && !style.Terminal {
		style.Width = columns
	}
	style.Width = cmp.Or(o.width, style.Width)
	switch o.color {
	case "always", "never":
		style.Color = o.color == "always"
	case "auto":
	default:
		return style, fmt.Errorf("--color is auto, always or never, not %q", o.color)
	}
	return style, nil
}
