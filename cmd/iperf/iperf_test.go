package iperf

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"wireproof/internal/settings"
)

func commands(name string) *pflag.FlagSet {
	set := pflag.NewFlagSet(name, pflag.ContinueOnError)
	switch name {
	case "send":
		new(settings.Default()).AddFlags(set)
	case "receive":
		set.BoolP("once", "1", false, "")
		set.String("max-rate", "", "")
	default:
		return nil
	}
	return set
}

func TestAdvice(t *testing.T) {
	for line, want := range map[string]string{
		"-c vm2 -RP4 --time=5":                   "send vm2 -R -P 4 -t 5",
		"iperf3 -c vm2%eth1 -b 1G/10":            "send vm2 --bind-dev eth1 -b 1G",
		"-c fe80::1%eth1":                        "send fe80::1%eth1",
		"send vm2 --rcv-timeout 500 --mirror -N": "send vm2 --stall-timeout 500ms --mirror -N",
		"send -c vm2 --no-delay=false -F a;b":    "send vm2 --no-delay=false --payload-file 'a;b'",
		"-s -1 --server-bitrate-limit 1G/5":      "receive -1 --max-rate 1G",
		"send vm2 --nonesuch":                    "",
		"send vm2 -P many":                       "",
		"diff -c x y":                            "",
		"-P 4":                                   "",
	} {
		got := Advice(strings.Fields(line), commands)
		if strings.TrimPrefix(got, "the line to type here is: wireproof ") != want {
			t.Errorf("%s: %q", line, got)
		}
	}
}

func TestEveryFlagIsKeptOrExplained(t *testing.T) {
	for _, flag := range flags[2:] {
		args := []string{"-c", "vm2", "--" + flag.long}
		if flag.valued {
			args = append(args, "1")
		}
		got := Advice(args, commands)
		if strings.HasSuffix(got, "send vm2") != strings.Contains(got, " is left out: ") || got == "" {
			t.Errorf("%v: %q", args, got)
		}
	}
}
