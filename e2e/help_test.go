package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"wireproof/cmd"
)

// listedFlags returns the heading above each flag in a help text.
func listedFlags(t *testing.T, help string) map[string]string {
	t.Helper()
	flagLine := regexp.MustCompile(`^  (?:-\w,|   ) --([\w-]+)`)
	headings, heading := map[string]string{}, ""
	for line := range strings.SplitSeq(help, "\n") {
		if match := flagLine.FindStringSubmatch(line); match == nil && !strings.HasPrefix(line, " ") {
			heading = line
		} else if match != nil && headings[match[1]] != "" {
			t.Errorf("--%s is listed twice", match[1])
		} else if match != nil {
			headings[match[1]] = heading
		}
	}
	return headings
}

func helpOf(t *testing.T, args ...string) string {
	t.Helper()
	return command(t, args...).start().exits(0).stdout.String()
}

func TestShortHelpFitsAScreenAndWholeHelpHasEveryFlag(t *testing.T) {
	t.Parallel()
	root := cmd.Manual()
	for _, c := range append(slices.Clone(root.Commands()), root) {
		path := strings.Fields(c.CommandPath())[1:]
		short, whole := helpOf(t, append(path, "-h")...), helpOf(t, append(path, "--help")...)
		if lines := strings.Count(short, "\n"); lines > 40 {
			t.Errorf("%s -h has %d lines", c.CommandPath(), lines)
		}
		for line := range strings.SplitSeq(short+whole, "\n") {
			if len(line) > 80 {
				t.Errorf("%s has a line of more than 80 columns: %s", c.CommandPath(), line)
			}
		}
		listed := listedFlags(t, whole)
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, ok := listed[flag.Name]; ok == flag.Hidden {
				t.Errorf("%s --help lists --%s: %v", c.CommandPath(), flag.Name, ok)
			}
		})
	}
}

func TestHelpGroupsFlagsAndOmitsRefusedOnes(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]map[string]string{
		"send":    {"time": "Load:", "ssh": "Starting the receivers:", "header": "Reaching a receiver:"},
		"mesh":    {"rounds": "Flags:", "seed": "Payload and writes:", "header": "", "cacert": "", "bind": ""},
		"locate":  {"report": "Output:", "proxy-command": "", "insecure": ""},
		"inject":  {"seed": "Flags:"},
		"receive": {"port": "Flags:", "label": "This node:"},
	} {
		listed := listedFlags(t, helpOf(t, "help", name))
		for flag, heading := range want {
			if listed[flag] != heading {
				t.Errorf("%s lists --%s under %q, want %q", name, flag, listed[flag], heading)
			}
		}
	}
}
