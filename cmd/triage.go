package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/launch"
	"wireproof/internal/run"
	"wireproof/internal/settings"
	"wireproof/internal/triage"
)

type triageOptions struct {
	dialOptions
	budget   settings.Duration
	overlays []string
	only     []string
}

func newTriageCommand(out *output) *cobra.Command {
	o := triageOptions{budget: settings.Unset}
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
		Args: o.receiverArgs,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	flags.Var(&o.budget, "budget", "end the whole triage after `DUR` (default 60 times -t, and at least 10m)")
	flags.StringArrayVar(&o.overlays, "overlay", nil,
		"also try `NAME:KEY=VALUE,...`, with long flag names as keys, "+
			"and when=KIND for one kind of finding; repeatable")
	flags.StringSliceVar(&o.only, "only", nil, "try only the overlays in this `LIST`")
	o.test.bind(flags, triage.UsualTime)
	o.bindReach(command)
	o.bindEnd(flags)
	for _, name := range settings.TriageFlags() {
		// They are accepted so that a send line needs no editing.
		flags.Lookup(name).Hidden = true
	}
	return command
}

func overlayHelp() string {
	text := "Overlays:"
	for row := range slices.Chunk(triage.Names(), 4) {
		text += "\n  " + strings.Join(row, ", ")
	}
	return text
}

func (o *triageOptions) run(ctx context.Context, out *output, args []string) error {
	config, err := o.config(args[0])
	if err != nil {
		return err
	} else if o.ssh.Wanted() {
		task := launch.Task{Budget: config.Budget, Overlays: o.overlays, Only: config.Only, Files: config.Files}
		return o.dialOverSSH(ctx, out, args, config.Job, task)
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) { return triage.Run(ctx, end, config) })
}

func (o *triageOptions) config(address string) (config triage.Config, err error) {
	config = triage.Config{Dial: run.Dial, Budget: o.budget, Files: map[string][]byte{}}
	config.Job, err = o.jobFor(address)
	if err != nil {
		return config, err
	}
	if o.tokenFile != "" {
		config.Job.Words = append(config.Job.Words, "--token-file", o.tokenFile)
	}
	for _, name := range o.only {
		config.Only = append(config.Only, strings.TrimSpace(name))
	}
	for _, text := range o.overlays {
		if err := addOverlay(&config, text); err != nil {
			return config, fmt.Errorf("--overlay %q: %w", text, err)
		}
	}
	return config, nil
}

func addOverlay(config *triage.Config, text string) error {
	custom, err := settings.ParseOverlay(text)
	if err != nil {
		return err
	}
	alone := testOptions{test: custom.Apply(settings.Default())}
	job, err := alone.job()
	config.Custom, config.Files[job.Test.PayloadFile] = append(config.Custom, custom), job.File
	return err
}
