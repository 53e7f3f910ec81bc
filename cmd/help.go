package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/cmd/endpoint"
	"wireproof/fleet"
	"wireproof/internal/settings"
)

const helpWidth = 80

// jobs group the commands. One that is in none is listed with the additional commands.
var jobs = []struct {
	title    string
	commands []string
}{
	{"Test a path or a cluster", []string{"send", "mesh", "watch", "receive"}},
	{"Find the fault, and prove the fix", []string{"locate", "triage", "recheck"}},
	{"Read the evidence", []string{"report", "diff"}},
	{"Rehearse", []string{"smoke", "inject"}},
}

// usualFlags are those that -h shows. For any other command it shows them all.
var usualFlags = map[string][]string{
	"send": {"ssh", "time", "bytes", "bitrate", "parallel", "reverse", "bidir", "udp", "report", "log"},
	"mesh": {
		"ssh", "kube", "nodes", "dns", "node", "time", "bitrate", "rounds", "repeat", "dry-run", "report", "log",
	},
	"locate":  {"ssh", "kube", "nodes", "dns", "time", "bitrate", "reverse", "udp", "capture", "report", "log"},
	"triage":  {"ssh", "time", "budget", "only", "overlay", "reverse", "report", "log"},
	"recheck": {"time", "bytes", "bitrate", "dry-run", "ssh-command", "token-file", "report", "log"},
	"receive": {"listen", "port", "once", "token-file", "max-rate", "metrics", "name", "label", "dump", "log"},
	"watch":   {"ssh", "nodes", "dns", "daily", "bitrate", "metrics", "token-file", "dump", "log"},
	"smoke":   {"inject", "time", "parallel", "udp", "dump", "report", "json"},
	"inject":  {"listen", "kind", "every", "count", "source-ports", "direction"},
	"diff":    {"from", "as", "context", "html", "extract", "json"},
}

// flagGroups are the headings of --help. A flag is listed under the heading of the function that
// declares it, and under "Flags" if its command declares it.
func flagGroups() []settings.FlagGroup {
	return slices.Concat(
		[]settings.FlagGroup{{Title: "Starting the receivers", Add: new(fleet.Options).AddFlags}},
		new(settings.Default()).FlagGroups(),
		[]settings.FlagGroup{
			{Title: "Reaching a receiver", Add: func(flags *pflag.FlagSet) {
				new(endpoint.Options).AddFlags(flags)
				bindTokenFile(flags, new(string))
			}},
			{Title: "Injected damage", Add: func(flags *pflag.FlagSet) { bindInjection(flags) }},
			{Title: "This node", Add: new(nodeOptions).bind},
			{Title: "Output", Add: func(flags *pflag.FlagSet) { bindReport(flags, new(string)) }},
			{Title: "Output", Add: new(output).bind},
		})
}

// addHelp groups the commands, and gives each a short help for -h and a whole one for --help.
func addHelp(root *cobra.Command) {
	for _, job := range jobs {
		root.AddGroup(&cobra.Group{ID: job.title, Title: job.title + ":"})
		for _, command := range root.Commands() {
			if slices.Contains(job.commands, command.Name()) {
				command.GroupID = job.title
				hideRefused(command)
			}
		}
	}
	root.PersistentFlags().BoolP("help", "h", false, "-h shows the usual flags, and --help all")
	listCommands := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		switch {
		case command.HasSubCommands():
			listCommands(command, args)
		case command.Flags().Changed("help") && !slices.Contains(args, "--help"):
			writeShortHelp(command.OutOrStdout(), command)
		default:
			writeWholeHelp(command.OutOrStdout(), command)
		}
	})
}

// hideRefused hides the flags that are there only so that using one gets a reason, not "unknown flag".
func hideRefused(command *cobra.Command) {
	for _, name := range endpoint.RefusedFlags(command.Name()) {
		if command.Flags().Lookup(name) != nil {
			hide(command.Flags(), name)
		}
	}
}

func writeShortHelp(w io.Writer, command *cobra.Command) {
	names, abridged := usualFlags[command.Name()]
	if !abridged {
		writeWholeHelp(w, command)
		return
	}
	purpose, _, _ := strings.Cut(command.Long, "\n\n")
	writeUsage(w, command, purpose)
	usual := newFlagList()
	for _, name := range names {
		if flag := command.Flag(name); flag != nil {
			usual.AddFlag(flag)
		}
	}
	writeFlags(w, "Usual flags", usual)
	fmt.Fprintf(w, "\n'%s --help' has the rest.\n", command.CommandPath())
}

func writeWholeHelp(w io.Writer, command *cobra.Command) {
	writeUsage(w, command, command.Long)
	const own = "Flags"
	titles, titleOf := []string{own}, map[string]string{"help": "Output"}
	for _, group := range flagGroups() {
		// A command that has only some of the names, such as inject's --seed, means something else by them.
		if names := group.Names(); !slices.ContainsFunc(names, func(n string) bool { return command.Flag(n) == nil }) {
			titles = append(titles, group.Title)
			for _, name := range names {
				titleOf[name] = group.Title
			}
		}
	}
	command.Flags().SortFlags = false
	for _, title := range slices.Compact(titles) {
		list := newFlagList()
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if cmp.Or(titleOf[flag.Name], own) == title {
				list.AddFlag(flag)
			}
		})
		writeFlags(w, title, list)
	}
	fmt.Fprint(w, appendix(command))
}

// appendix describes the patterns and shapes, for a command that takes them.
func appendix(command *cobra.Command) string {
	if command.Flags().Lookup("pattern") == nil {
		return ""
	}
	return "\n" + settings.Help() + "\n"
}

func writeUsage(w io.Writer, command *cobra.Command, text string) {
	fmt.Fprintf(w, "%s\n\nUsage:\n  %s\n", cmp.Or(text, command.Short), command.UseLine())
	if command.HasExample() {
		fmt.Fprintf(w, "\nExamples:\n%s\n", command.Example)
	}
}

func newFlagList() *pflag.FlagSet {
	list := pflag.NewFlagSet("", pflag.ContinueOnError)
	list.SortFlags = false
	return list
}

func writeFlags(w io.Writer, title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		fmt.Fprintf(w, "\n%s:\n%s", title, flags.FlagUsagesWrapped(helpWidth))
	}
}

// Manual returns the commands, only to be described: a release makes its man
// pages and shell completions from them.
func Manual() *cobra.Command {
	root := newRootCommand(newOutput(Stdio{}, nil))
	for _, command := range root.Commands() {
		if text := appendix(command); text != "" {
			command.Long += "\n" + text
		}
	}
	return root
}
