package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate/triage"
	"wireproof/run"
)

type triageOptions struct {
	dialOptions
	config   triage.Config
	overlays []string
}

func newTriageCommand(out *output) *cobra.Command {
	o := triageOptions{config: triage.Config{Budget: settings.Unset, Files: map[string][]byte{}}}
	command := &cobra.Command{
		Use:   "triage HOST[:PORT]",
		Short: "Reproduce a fault and find what triggers it",
		Long: "Reproduce a fault with send's flags, then run the test again under overlays that\n" +
			"each change one thing. -t bounds each run, and --budget the whole. If the fault\n" +
			"pauses, triage waits for it until the budget ends. No host setting is changed.\n\n" +
			overlayHelp() + "\n\n" + sshHelp,
		Example: "  wireproof triage vm2\n" +
			"  wireproof triage vm2 --overlay gentle:parallel=4,bitrate=1G --only gentle",
		RunE: func(_ *cobra.Command, args []string) error { return o.run(out, args) },
	}
	flags := command.Flags()
	flags.Var(&o.config.Budget, "budget", "end the whole triage after `DUR` (default 60 times -t, and at least 10m)")
	flags.StringArrayVar(&o.overlays, "overlay", nil,
		"also try `NAME:KEY=VALUE,...`, with long flag names as keys, "+
			"and when=KIND for one kind of finding; repeatable")
	flags.StringSliceVar(&o.config.Only, "only", nil, "try only the overlays in this `LIST`")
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
	o.config.AsRoot = func(node string, commands []string) string {
		return o.ssh.AsRoot(context.WithoutCancel(o.command.Context()), args, node, commands)
	}
	for i, name := range o.config.Only {
		o.config.Only[i] = strings.TrimSpace(name)
	}
	for _, text := range o.overlays {
		if err := o.addOverlay(text); err != nil {
			return fmt.Errorf("--overlay %q: %w", text, err)
		}
	}
	return o.perform(out, args, job, o.triage)
}

func (o *triageOptions) triage(
	ctx context.Context, runner fleet.Runner, end run.End, job run.Job,
) (*event.Summary, error) {
	o.config.Job = job
	return triage.Run(ctx, runner, end, o.config)
}

// addOverlay also reads any payload file that the overlay names.
func (o *triageOptions) addOverlay(text string) error {
	custom, err := settings.ParseOverlay(text)
	if err != nil {
		return err
	}
	o.config.Custom = append(o.config.Custom, custom)
	alone := testOptions{test: custom.Apply(settings.Default())}
	job, err := alone.job()
	o.config.Files[job.Test.PayloadFile] = job.File
	return err
}
