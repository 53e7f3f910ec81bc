package settings

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

// FlagGroup is the flags under one heading of the help.
type FlagGroup struct {
	Title string
	Add   func(*pflag.FlagSet)
}

// Names returns the long names of the group's flags.
func (g FlagGroup) Names() (names []string) {
	flags := pflag.NewFlagSet(g.Title, pflag.ContinueOnError)
	g.Add(flags)
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// FlagGroups returns every flag of t.
func (t *Test) FlagGroups() []FlagGroup {
	return []FlagGroup{
		{"Load", t.addLoadFlags},
		{"Payload and writes", t.addPayloadFlags},
		{"Mismatches", t.addMismatchFlags},
		{"Connections", t.addSocketFlags},
		{"HTTP", t.addHTTPFlags},
	}
}

// AddFlags lets flags change t. Its present values are their defaults.
func (t *Test) AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	for _, group := range t.FlagGroups() {
		group.Add(flags)
	}
}

func (t *Test) addLoadFlags(flags *pflag.FlagSet) {
	flags.IntVarP(&t.Parallel, "parallel", "P", t.Parallel, "`N` connections in each direction")
	flags.VarP(&t.Time, "time", "t", "send for `DUR`; a bare number is seconds, 0 is until stopped")
	flags.VarP(&t.Bytes, "bytes", "n", "send `SIZE` payload bytes in all")
	flags.VarP(&t.Length, "length", "l", "frame payload `SIZE` (default 127K, less with many connections or -b)")
	flags.VarP(&t.Bitrate, "bitrate", "b", "send at most `RATE` bit/s over all connections together")
	flags.BoolVarP(&t.Reverse, "reverse", "R", t.Reverse, "data flows to the dialling side")
	flags.BoolVar(&t.Bidir, "bidir", t.Bidir, "data flows both ways (default through a proxy)")
	flags.VarP(&t.Interval, "interval", "i", "report progress every `DUR`; 0 is never")
	t.addDatagramFlags(flags)
}

func (t *Test) addPayloadFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&t.Mirror, "mirror", t.Mirror, "send each payload twice")
	addChoice(flags, "checksum", &t.Checksum, wire.Checksums(), "payload checksum")
	flags.Var(choice[payload.Pattern]{&t.Pattern, payload.Patterns()}, "pattern",
		"payload pattern, by a `NAME` under Patterns")
	flags.StringVar(&t.PayloadFile, "payload-file", t.PayloadFile, "send the bytes of the file at `PATH`, mirrored")
	flags.Uint64Var(&t.Seed, "seed", t.Seed, "generate the same payload as the run with seed `N` (default random)")
	flags.Var(choice[Shape]{&t.Shape, append(Shapes(), HalfClose, StoppedReader, AllShapes)}, "shape",
		"traffic shape, by a `NAME` under Shapes")
	addChoice(flags, "write", &t.Write, WriteModes(), "system call that sends")
	flags.VarPF(fastestSwitch{&t.Write}, "zerocopy", "Z", "send without copying: --write fastest").NoOptDefVal = "true"
	flags.Var(&t.WriteSize, "write-size", "send at most `SIZE` in one system call")
}

func (t *Test) addMismatchFlags(flags *pflag.FlagSet) {
	addChoice(flags, "on-mismatch", &t.OnMismatch, []Policy{Abort, Continue, Retry}, "what follows a mismatch")
	flags.IntVar(&t.Retries, "retries", t.Retries, "with retry, send a damaged frame again up to `N` times")
	flags.BoolVar(&t.Capture, "capture", t.Capture, "record the run's packets at both ends (Linux, CAP_NET_RAW)")
	flags.IntVar(&t.MaxDumps, "max-dumps", t.MaxDumps, "keep at most `N` dumps of a run")
}

func (t *Test) addSocketFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&t.Bind, "bind", "B", t.Bind, "dial from the local address `ADDR`")
	flags.IntVar(&t.ClientPort, "cport", t.ClientPort, "dial from source ports `N` and upward")
	flags.VarP(&t.Window, "window", "w", "socket buffer `SIZE` at both ends")
	flags.IntVarP(&t.MSS, "set-mss", "M", t.MSS, "largest TCP segment, `N` bytes")
	flags.StringVarP(&t.Congestion, "congestion", "C", t.Congestion, "TCP congestion control `NAME` at both ends")
	t.addIPFlags(flags)
	flags.BoolVarP(&t.IPv4, "version4", "4", t.IPv4, "use IPv4 only")
	flags.BoolVarP(&t.IPv6, "version6", "6", t.IPv6, "use IPv6 only")
	flags.Var(connectTimeout{&t.ConnectTimeout}, "connect-timeout", "keep dialling for `DUR`")
	flags.Var(&t.StallTimeout, "stall-timeout", "give up on a silent peer or connection after `DUR`")
	flags.BoolVar(&t.Reconnect, "reconnect", t.Reconnect, "after a loss, redial until -t ends")
}

func addChoice[T ~string](flags *pflag.FlagSet, name string, value *T, names []T, usage string) {
	c := choice[T]{value, names}
	flags.Var(c, name, usage+", by `NAME`: "+c.list())
}

func (t *Test) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	t.AddFlags(flags)
	return flags
}

// Set changes one setting, by its long flag name.
func (t *Test) Set(name, value string) error {
	flags := t.flagSet()
	if flags.Lookup(name) == nil {
		return fmt.Errorf("%q is not the long name of a test flag", name)
	}
	return flags.Set(name, value)
}

// Args returns the flags that turn the usual test of its transport into t.
func (t Test) Args() []string { return t.ArgsSince(t.Usual()) }

// ArgsSince returns the flags that turn base into t.
func (t Test) ArgsSince(base Test) []string {
	var args []string
	was := base.flagSet()
	t.flagSet().VisitAll(func(flag *pflag.Flag) {
		value, name := flag.Value.String(), "--"+flag.Name
		if value == was.Lookup(flag.Name).Value.String() {
			return
		}
		if flag.NoOptDefVal != "" && value != flag.NoOptDefVal {
			args = append(args, name+"="+value)
			return
		}
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		args = append(args, name)
		if flag.NoOptDefVal == "" {
			args = append(args, value)
		}
	})
	return args
}

// Help describes the patterns and shapes, for a command's help text.
func Help() string {
	var text strings.Builder
	text.WriteString("Patterns, and the faults that they are for:\n")
	text.WriteString("  mixed        all of these in turn, weighted by what they catch\n")
	for _, design := range payload.Designs {
		fmt.Fprintf(&text, "  %-12s %s\n", design.Pattern, design.Purpose)
	}
	text.WriteString(`
Shapes:
  saturate        as fast as the path goes
  burst           idle, then all connections at once
  trickle         small writes, below saturation
  sizes           writes around the segment, page, 16, 32 and 64 KiB edges
  slow-reader     back-pressure and short reads
  churn           short connections from ever new source ports
  half-close      a reply that follows the dialler's half-close
  stopped-reader  no reads for 3 s, in mid-stream and at a stream's end
  all             each in turn; the last two only over TLS, unix: or a command

Over http://, https://, tls://, unix: and --proxy-command, the defaults are
--bidir and --shape all.`)
	return text.String()
}
