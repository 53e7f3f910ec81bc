package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
	"wireproof/run/inject"
)

// noDamage is the kind that makes inject a plain proxy.
const noDamage = "none"

// faultOptions are the flags that inject and smoke share.
type faultOptions struct {
	flags *pflag.FlagSet
	// prefix comes before the name of each flag but the kind's.
	prefix string

	kind, direction string
	offset          settings.Size
	tuned           inject.Plan
}

// bindInjection adds --inject and the --inject-* flags to a command that runs
// one test. Unless told otherwise, its plan spares the first connection.
func bindInjection(flags *pflag.FlagSet) *faultOptions {
	o := &faultOptions{flags: flags, prefix: "inject-"}
	o.tuned.Connections = inject.From(1)
	flags.StringVar(&o.kind, "inject", "", "damage the stream with this `KIND` of fault: "+kindNames())
	o.bindTuning()
	return o
}

func kindNames() string {
	var names []string
	for _, kind := range event.DamageKinds() {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

func (o *faultOptions) bindTuning() {
	f, p, plan := o.flags, o.prefix, &o.tuned
	f.Uint64Var(&plan.Seed, p+"seed", 1, "`N` decides the places of faults and their new bytes")
	f.Var((*settings.Size)(&plan.Length), p+"length", "`SIZE` of each fault (default: suits the kind)")
	f.Var((*settings.Size)(&plan.Distance), p+"distance", "move displaced, swapped or duplicated bytes by `SIZE`")
	f.Var(&o.offset, p+"offset", "damage each stream exactly `SIZE` bytes in (default: one stream, early)")
	f.Var((*settings.Size)(&plan.Every), p+"every",
		"mean `SIZE` between faults (default 16M; after an offset, no more)")
	f.BoolVar(&plan.ByContent, p+"by-content", false, "damage the same bytes in the same way whenever they pass")
	f.Var(&plan.Connections, p+"connections", "damage only this `LIST` of connections, such as 1,4-6; 0 is the first")
	f.Var(&plan.SourcePorts, p+"source-ports", "damage only this `LIST` of source ports; 0-/4 is every fourth")
	f.StringVar(&o.direction, p+"direction", "both",
		"damage only one `WAY`: forward (from the dialling side) or reverse")
	f.IntVar(&plan.MinBusy, p+"min-busy", 0, "damage only while `N` or more connections carry data")
	f.Var((*settings.Rate)(&plan.MinRate), p+"min-rate", "damage only above `RATE` bit/s over all connections")
	f.BoolVar(&plan.ZeroHeavy, p+"zero-heavy", false, "damage only data that is a third or more zeros")
	f.Int64Var(&plan.Count, p+"count", 0, "stop damaging after `N` faults")
	f.Var((*settings.Duration)(&plan.Duration), p+"for", "stop damaging `DUR` after the first fault")
}

// plan returns the damage that the flags ask for, or nil without --inject.
func (o *faultOptions) plan() (*inject.Plan, error) {
	if o.prefix != "" && !o.flags.Changed("inject") {
		return nil, o.strayTuning()
	}
	plan := o.tuned
	if kind := event.Kind(strings.ToLower(o.kind)); slices.Contains(event.DamageKinds(), kind) {
		plan.Kind = kind
	} else if kind != noDamage {
		return nil, hint.With(fmt.Errorf("%q is not a kind of damage", o.kind), "choose from "+kindNames())
	}
	if way := event.Direction(strings.ToLower(o.direction)); way == event.Forward || way == event.Reverse {
		plan.Direction = way
	} else if way != "both" {
		return nil, fmt.Errorf("--%sdirection is %q: want forward, reverse or both", o.prefix, o.direction)
	}
	if o.flags.Changed(o.prefix + "offset") {
		plan.Offset = new(int64(o.offset))
	}
	return &plan, plan.Validate()
}

// strayTuning refuses an --inject-* flag without --inject, as that run would pass as intact.
func (o *faultOptions) strayTuning() (err error) {
	o.flags.Visit(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, o.prefix) {
			err = hint.With(fmt.Errorf("--%s needs --inject KIND", flag.Name), "choose from "+kindNames())
		}
	})
	return err
}
