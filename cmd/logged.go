package cmd

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/pflag"

	"wireproof/internal/hint"
	"wireproof/internal/settings"
)

// A log is data, and may be anyone's. Of the flags that say how its hosts were reached, lentFlags are taken over.
// demandedFlags name a command, a file, an image, a secret or a privilege, so the user must give them again.
var (
	lentFlags     = []string{"ssh", "kube", "port", "network"}
	demandedFlags = []string{
		"ssh-command", "proxy-command", "kube-command", "kube-image", "host-network",
		"payload-file", "header", "cacert", "insecure",
	}
)

// loggedLine is a command line that stands in a log. It is parsed, and never run.
type loggedLine struct {
	hosts []string
	flags *pflag.FlagSet
}

func parseLogged(line string) (loggedLine, error) {
	words, err := shellwords.Parse(line)
	if err != nil {
		return loggedLine{}, err
	}
	testers := []string{"send", "mesh", "locate", "triage", "watch", "recheck"}
	if len(words) < 2 || words[0] != "wireproof" || !slices.Contains(testers, words[1]) {
		return loggedLine{}, errors.New("it is no test of a network")
	}
	command, _, err := newRootCommand(newOutput(Stdio{}, nil)).Find(words[1:2])
	if err == nil {
		err = command.ParseFlags(words[2:])
	}
	if err != nil || words[1] == "recheck" {
		return loggedLine{flags: command.Flags()}, err
	}
	return loggedLine{hosts: command.Flags().Args(), flags: command.Flags()}, nil
}

func (l loggedLine) reachesAs(other loggedLine) bool {
	same := func(flag string) bool { return l.flags.Changed(flag) == other.flags.Changed(flag) }
	return same("ssh") && same("kube")
}

func (l loggedLine) demand(given *pflag.FlagSet) error {
	for _, name := range demandedFlags {
		if l.flags.Changed(name) && !given.Changed(name) {
			return hint.With(fmt.Errorf("the log's test had --%s, which recheck does not take from a log", name),
				fmt.Sprintf("give it again if you trust it; it was %.200s", l.flags.Lookup(name).Value))
		}
	}
	return nil
}

func (l loggedLine) lend(given *pflag.FlagSet) error {
	var errs []error
	for _, name := range lentFlags {
		if l.flags.Changed(name) && !given.Changed(name) {
			for _, value := range valuesOf(l.flags, name) {
				errs = append(errs, given.Set(name, value))
			}
		}
	}
	return errors.Join(errs...)
}

// settings is the test that the line's flags describe.
func (l loggedLine) settings() settings.Test {
	test := settings.Default()
	l.flags.Visit(func(flag *pflag.Flag) {
		_ = test.Set(flag.Name, flag.Value.String()) // the other flags are no test's
	})
	return test
}

// loggedTest is a test that was damaged, and the command that it was part of, or is.
type loggedTest struct{ origin, test loggedLine }

// traffic is the test again. A part's own limits were only those of its round. In earlier releases,
// a line meant the same test over any transport.
func (l loggedTest) traffic(via settings.Via, earlier bool) settings.Test {
	test := l.test.settings().With(l.origin.settings(), "time", "bytes").Lasting(10 * time.Second)
	return test.Over(via, func(flag string) bool { return earlier || l.test.flags.Changed(flag) })
}
