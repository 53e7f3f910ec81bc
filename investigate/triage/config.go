package triage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/run"
)

// UsualTime bounds a run that neither -t nor -n does, as in send.
const UsualTime = 10 * time.Second

// Config describes a triage.
type Config struct {
	// Job is the test as the user gave it. Its Words begin every send line.
	Job run.Job
	// Budget bounds the whole triage. If it is settings.Unset, it follows from -t.
	Budget settings.Duration
	Custom []settings.Overlay
	// Files holds the payload files that Custom names, by path.
	Files map[string][]byte
	// Only picks among the overlays; empty is all.
	Only []string
	// AsRoot, if set, returns the line that runs commands on a node from here, or "" if there is none.
	AsRoot func(node string, commands []string) string
}

func (c Config) budget() time.Duration {
	const runs, least = 60, 10 * time.Minute
	if c.Budget != settings.Unset {
		return c.Budget.Std()
	}
	return max(least, runs*min(c.Job.Test.Limit(), 1000*time.Hour))
}

// firstDumps is the share of --max-dumps that the first damaged run may take.
func (c Config) firstDumps() int { return (c.Job.Test.MaxDumps + 1) / 2 }

// command is the shell line that repeats the triage.
func (c Config) command() string {
	words := slices.Concat([]string{"wireproof", "triage"}, c.Job.Words[2:], c.Job.Test.Args())
	if c.Budget != settings.Unset {
		words = append(words, "--budget", c.Budget.String())
	}
	for _, custom := range c.Custom {
		words = append(words, "--overlay", custom.Text)
	}
	if len(c.Only) > 0 {
		words = append(words, "--only", strings.Join(c.Only, ","))
	}
	return printable.Command(words...)
}

func (c Config) check() error {
	if c.Budget == 0 {
		return errors.New("--budget must be more than 0")
	}
	names := Names()
	for _, custom := range c.Custom {
		if slices.Contains(names, custom.Name) {
			return fmt.Errorf("--overlay: there is an overlay called %s already", custom.Name)
		}
		names = append(names, custom.Name)
	}
	for _, name := range c.Only {
		if !slices.Contains(names, name) {
			err := fmt.Errorf("--only: no overlay is called %q", name)
			return hint.With(err, "choose from "+strings.Join(names, ", "))
		}
	}
	return nil
}
