package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/investigate/triage"
)

type triageOptions struct {
	dialOptions
	task control.CommandLine
}

func newTriageCommand(out *output) *cobra.Command {
	o := triageOptions{task: control.CommandLine{Budget: settings.Unset, Files: map[string][]byte{}}}
	command := &cobra.Command{
		Use:   "triage HOST[:PORT]",
		Short: "Reproduce a fault and find what triggers it",
		Long: "Reproduce a fault with send's flags, then run the test again under overlays that\n" +
			"each change one thing. -t bounds each run, and --budget the whole. If the fault\n" +
			"pauses, triage waits for it until the budget ends. No host setting is changed.\n\n" +
			overlayHelp() + "\n\n" + sshHelp + "\n\n" +
			settings.Help(),
		Example: "  wireproof triage vm2\n" +
			"  wireproof triage vm2 -t 1m --overlay 'gentle:parallel=4,bitrate=1G' --only gentle,reverse",
		RunE: func(_ *cobra.Command, args []string) error { return o.run(out, args) },
	}
	flags := command.Flags()
	flags.Var(&o.task.Budget, "budget", "end the whole triage after `DUR` (default 60 times -t, and at least 10m)")
	flags.StringArrayVar(&o.task.Overlays, "overlay", nil,
		"also try `NAME:KEY=VALUE,...`, with long flag names as keys, "+
			"and when=KIND for one kind of finding; repeatable")
	flags.StringSliceVar(&o.task.Only, "only", nil, "try only the overlays in this `LIST`")
	o.bind(command, triage.UsualTime)
	// These are accepted so that a send line needs no editing.
	hide(flags, settings.TriageFlags()...)
	return command
}

func overlayHelp() string {
	text := "Overlays:"
	for row := range slices.Chunk(triage.Names(), 4) {
		text += "\n  " + strings.Join(row, ", ")
	}
	return text
}

func (o *triageOptions) run(out *output, args []string) error {
	job, err := o.jobFor(args[0])
	if err != nil {
		return err
	}
	if o.tokenFile != "" {
		job.Words = append(job.Words, "--token-file", o.tokenFile)
	}
	for i, name := range o.task.Only {
		o.task.Only[i] = strings.TrimSpace(name)
	}
	for _, text := range o.task.Overlays {
		if err := o.checkOverlay(text); err != nil {
			return fmt.Errorf("--overlay %q: %w", text, err)
		}
	}
	return o.perform(out, args, job, o.task)
}

// checkOverlay also reads any payload file that the overlay names.
func (o *triageOptions) checkOverlay(text string) error {
	custom, err := settings.ParseOverlay(text)
	if err != nil {
		return err
	}
	alone := testOptions{test: custom.Apply(settings.Default())}
	job, err := alone.job()
	o.task.Files[job.Test.PayloadFile] = job.File
	return err
}
