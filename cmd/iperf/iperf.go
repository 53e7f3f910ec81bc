// Package iperf turns a command line in iperf3's habits into the one to type here.
package iperf

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/printable"
	"wireproof/internal/settings"
)

// Commands gives the flags of a wireproof command, or nil if there is none of that name.
type Commands func(name string) *pflag.FlagSet

// present is the value of a flag that was given none.
const present = "\x00"

// given is one flag of the line.
type given struct {
	iperfFlag
	value string
}

// Advice is for a line that wireproof has refused. It is empty unless a flag of iperf3's is to blame.
func Advice(args []string, commands Commands) string {
	t := translation{values: map[string]string{}}
	if len(args) > 0 && (commands(args[0]) != nil || strings.HasPrefix(args[0], "iperf")) {
		t.command, args = args[0], args[1:]
	}
	if t.command == "" && (len(args) == 0 || !strings.HasPrefix(args[0], "-")) {
		return ""
	}
	all, words, err := parse(args, commands(t.command))
	if err != nil {
		return ""
	}
	if commands(t.command) == nil {
		t.command = ""
	}
	t.words = words
	all = slices.DeleteFunc(all, t.takeRole)
	if t.command == "" {
		return ""
	}
	for _, flag := range all {
		t.add(flag, commands(t.command))
	}
	if !t.changed {
		return ""
	}
	t.explainRate()
	line := printable.Command(slices.Concat([]string{"wireproof", t.command}, t.words, t.flags)...)
	return strings.Join(append(t.notes, "the line to type here is: "+line), "\n")
}

// parse takes iperf3's flags, and the command's own.
func parse(args []string, own *pflag.FlagSet) (all []given, words []string, err error) {
	set, known := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]iperfFlag{}
	set.SetOutput(io.Discard)
	define := func(f iperfFlag) {
		if set.Lookup(f.long) != nil {
			return
		} else if set.ShorthandLookup(f.short) != nil {
			f.short = ""
		}
		known[f.long] = f
		set.StringP(f.long, f.short, "", "")
		if !f.valued {
			set.Lookup(f.long).NoOptDefVal = present
		}
	}
	for _, f := range flags {
		define(f)
	}
	if own != nil {
		own.VisitAll(func(f *pflag.Flag) {
			define(iperfFlag{long: f.Name, short: f.Shorthand, valued: f.NoOptDefVal == ""})
		})
	}
	err = set.ParseAll(args, func(f *pflag.Flag, value string) error {
		all = append(all, given{known[f.Name], value})
		return nil
	})
	return all, set.Args(), err
}

// translation is the line to type, as it is built.
type translation struct {
	command      string
	words, flags []string
	// values has those of the flags so far, by their long names here.
	values map[string]string
	// notes say what was left out, and what means something else here.
	notes   []string
	changed bool
}

// takeRole makes a command of -c or -s, and says whether the flag was one of them.
func (t *translation) takeRole(flag given) bool {
	switch flag.long {
	case "server":
		t.command, t.words = "receive", nil
	case "client":
		host, device := splitDevice(flag.value)
		t.words = append(t.words, host)
		t.addDevice(device)
		if t.command == "" || t.command == "receive" {
			t.command = "send"
		}
	default:
		return false
	}
	t.changed = true
	return true
}

func (t *translation) addDevice(device string) {
	if device != "" {
		t.flags = append(t.flags, "--bind-dev", device)
	}
}

func (t *translation) add(flag given, own *pflag.FlagSet) {
	here := own.Lookup(flag.long)
	if here == nil {
		t.changed, here = true, own.Lookup(flag.to)
	}
	if here == nil {
		why := cmp.Or(flag.why, "'wireproof "+t.command+"' has no use for it")
		if flag.why == "" && t.command == "receive" {
			why = "the dialling side gives the settings, to 'wireproof send'"
		}
		t.notes = append(t.notes, "iperf3's "+spell(flag.long, flag.short)+" is left out: "+why)
		return
	}
	name, value := spell(here.Name, here.Shorthand), flag.value
	switch here.Name {
	case "bind":
		host, device := splitDevice(value)
		value = host
		t.addDevice(device)
	case "bitrate", "max-rate":
		// A count for bursts, or a time to average over, may follow the rate.
		value, _, _ = strings.Cut(value, "/")
	}
	t.changed, t.values[here.Name] = t.changed || value != flag.value, value
	if _, err := strconv.ParseFloat(value, 64); err == nil && here.Name == "connect-timeout" {
		flag.unit = "ms"
		t.notes = append(t.notes,
			"--connect-timeout gets a unit: a bare number is milliseconds in iperf3, and seconds here")
	}
	switch {
	case flag.valued:
		t.flags = append(t.flags, name, value+flag.unit)
	case value == present:
		t.flags = append(t.flags, name)
	default:
		t.flags = append(t.flags, "--"+here.Name+"="+value)
	}
}

// explainRate says where the line would send at another rate than iperf3 does.
func (t *translation) explainRate() {
	var rate settings.Rate
	_ = rate.Set(t.values["bitrate"])
	connections, _ := strconv.ParseUint(t.values["parallel"], 10, 8)
	connections = max(1, connections)
	if t.values["bidir"] == present {
		connections *= 2
	}
	switch {
	case rate > 0 && connections > 1:
		t.notes = append(t.notes, fmt.Sprintf(
			"-b is the rate of each connection in iperf3, and of all together here: -b %v would match",
			rate*settings.Rate(connections)))
	case rate == 0 && t.values["udp"] == present:
		t.notes = append(t.notes, "-u finds the highest rate that the path carries here, unless -b gives one; "+
			"iperf3 sends 1 Mbit/s, or with -b 0 all that it can")
	}
}

func spell(long, short string) string {
	if short != "" {
		return "-" + short
	}
	return "--" + long
}
