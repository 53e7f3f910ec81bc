package cmd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/investigate/watch"
	"wireproof/report"
	"wireproof/report/metrics"
	"wireproof/run"
)

type watchOptions struct {
	daily   settings.Size
	metrics string
	clusterOptions
}

func newWatchCommand(out *output) *cobra.Command {
	o := watchOptions{daily: watch.UsualDaily}
	command := &cobra.Command{
		Use:   "watch [HOST[:PORT]...]",
		Short: "Test a cluster until stopped, and say when a fault comes or goes",
		Long: "Have each node send short bursts to changing peers, at random times and within\n" +
			"--daily. It names the suspect behind any damage, and clears it once it is shown\n" +
			"to be gone. --log is its memory, for a restart, 'report' and 'recheck'.\n\n" +
			"It reads --nodes and --dns again as it goes. When stopped, it exits with 1 if a\n" +
			"suspect stands, and otherwise with 0.",
		Example: "  wireproof watch --nodes cluster.txt --log watch.jsonl --metrics :9165",
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	o.bindNodes(flags)
	o.bindReach(command)
	flags.Var(&o.daily, "daily", "let no node send more than `SIZE` in any 24 hours")
	flags.StringVar(&o.metrics, "metrics", "", "serve Prometheus /metrics and /healthz on `ADDR`")
	o.test.bind(flags, watch.UsualTime)
	o.bindEnd(flags)
	o.test.test.Parallel = watch.UsualParallel
	flags.Lookup("parallel").DefValue = strconv.Itoa(watch.UsualParallel)
	flags.Lookup("time").Usage = fmt.Sprintf("end a burst after `DUR` at most (default %v)", watch.UsualTime)
	flags.Lookup("bytes").Usage = "each node sends `SIZE` in a burst (default about a 20th of --daily, up to 1G)"
	flags.Lookup("bitrate").Usage = "each node sends at most `RATE` bit/s in a burst"
	flags.Lookup("max-dumps").Usage = "stop dumping a fault once it has `N` dumps"
	// These exist so that using one gets a reason, or so that a send line needs no editing.
	hide(flags, "bind", "name", "label", "proxy-command", "report",
		"reverse", "bidir", "interval", "on-mismatch", "retries", "reconnect")
	return command
}

func (o *watchOptions) run(ctx context.Context, out *output, args []string) (err error) {
	config := watch.Config{Daily: int64(o.daily), Seed: rand.Uint64()}
	if config.Log, err = takeLog(out); err != nil {
		return fmt.Errorf("--log: %w", err)
	} else if config.Log != nil {
		defer func() { err = errors.Join(err, config.Log.Close()) }()
	}
	job, err := o.job()
	if err != nil {
		return err
	}
	if args, err = o.readOnce(ctx, out, args, job.Test); err != nil {
		return err
	}
	config.List = func(ctx context.Context) ([]string, error) { return o.addresses(ctx, out, args, job.Test) }
	if config.Hosts, err = config.List(ctx); err != nil {
		return err
	} else if len(config.Hosts) < 2 && !o.listsNodes() {
		return seeHelp(o.command, errors.New("watch takes two receivers or more, or --nodes or --dns"))
	}
	if config.End, err = o.end(out); err != nil {
		return err
	}
	out.view = out.console.Watching()
	config.Test, config.Open = job.Test, watch.Driven(o.reachNodes(), job, o.line(config.Hosts, job.Test))
	w, err := watch.New(config)
	if err != nil {
		return err
	}
	if o.metrics != "" {
		port, err := listenForScrapes(ctx, out, o.metrics)
		if err != nil {
			return err
		}
		defer metrics.ServeWatch(port, w.Status)()
	}
	stands, err := w.Run(ctx)
	if stands {
		out.conclude(event.Corrupt)
	}
	return err
}

func (o *watchOptions) job() (run.Job, error) {
	if o.report != "" {
		return run.Job{}, hint.With(errors.New("--report is written when a test ends, and a watch goes on"),
			"give --log FILE, and run 'wireproof report FILE' at any time")
	}
	test := &o.test.test
	if test.Time == settings.Unset {
		test.Time = settings.Duration(watch.UsualTime)
	}
	// Every pair comes round both ways.
	test.Reverse, test.Bidir = false, false
	return o.test.job()
}

// readOnce turns the lists that cannot be read again, those of standard input and of pipes, into arguments.
func (o *watchOptions) readOnce(ctx context.Context, out *output, args []string, test settings.Test) ([]string, error) {
	var once, again []string
	for _, path := range o.nodes.Files {
		if path == "-" || strings.HasPrefix(path, "/dev/std") || len(filesAt("", path)) == 0 {
			once = append(once, path)
		} else {
			again = append(again, path)
		}
	}
	if len(once) == 0 {
		return args, nil
	}
	names := o.nodes.Names
	defer func() { o.nodes.Files, o.nodes.Names = again, names }()
	o.nodes.Files, o.nodes.Names = once, nil
	return o.addresses(ctx, out, args, test)
}

func (o *watchOptions) end(out *output) (run.End, error) {
	if err := o.checkSSH(out); err != nil {
		return run.End{}, err
	}
	token, err := session.ReadToken(o.tokenFile)
	if err != nil && !o.ssh.Wanted() {
		return run.End{}, err
	}
	return o.node.open(out, token)
}

// line is the shell line of the same watch.
func (o *watchOptions) line(addresses []string, test settings.Test) string {
	usual, words := settings.Default(), o.nodeArgs(addresses)
	usual.Parallel, usual.Time = watch.UsualParallel, settings.Duration(watch.UsualTime)
	if o.daily != watch.UsualDaily {
		words = append(words, "--daily", o.daily.String())
	}
	return watch.Command + " " + printable.Command(slices.Concat(words, test.ArgsSince(usual))...)
}

// takeLog hands --log over to a watch, which has to read and replace it. A pipe or a device is only written to.
func takeLog(out *output) (*watch.Log, error) {
	if out.log == nil || len(filesAt("", out.logPath)) == 0 || isStandard(out, out.logFile) {
		return nil, nil
	}
	out.log = nil
	log, err := watch.NewLog(out.logPath, report.WriteJSON)
	out.add(log)
	return log, errors.Join(err, out.logFile.Close())
}

// isStandard says that a file is also standard output or standard error, as /dev/stdout can be.
func isStandard(out *output, file *os.File) bool {
	info, err := file.Stat()
	return err == nil && slices.ContainsFunc([]*os.File{out.stdio.Out, out.stdio.Err}, func(standard *os.File) bool {
		other, err := standard.Stat()
		return err == nil && os.SameFile(info, other)
	})
}

// listenForScrapes opens the port of --metrics, and says where it is.
func listenForScrapes(ctx context.Context, out *output, address string) (net.Listener, error) {
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	out.Emit(event.Stamp(&event.Notice{Message: fmt.Sprintf("serving metrics on http://%v/metrics", port.Addr())}))
	return port, nil
}
