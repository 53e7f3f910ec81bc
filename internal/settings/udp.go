package settings

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"wireproof/internal/hint"
)

// MaxFlows is the most source ports in each direction under -u.
const MaxFlows = 4096

func (t *Test) addDatagramFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&t.UDP, "udp", "u", t.UDP, "send datagrams with no checksum, so that all damage arrives")
	flags.BoolVar(&t.IgnoreDiscarded, "ignore-discarded", t.IgnoreDiscarded,
		"check only what reaches the application; do not look for damage that TCP discards")
}

// validateDatagrams refuses what only a stream can do.
func (t Test) validateDatagrams() error {
	if !t.UDP {
		return nil
	}
	for _, use := range []struct {
		given bool
		flag  string
	}{
		{t.Shape != Saturate, "--shape " + string(t.Shape)},
		{t.Write != Write, "--write " + string(t.Write)},
		{t.WriteSize != 0, "--write-size"},
		{t.OnMismatch == Retry, "--on-mismatch retry"},
		{t.Congestion != "", "-C"},
		{t.Nagle, "--no-delay=false"},
		{t.IgnoreDiscarded, "--ignore-discarded"},
	} {
		if use.given {
			return fmt.Errorf("%s is for TCP, and does not work with -u", use.flag)
		}
	}
	if t.MSS != 0 {
		return hint.With(errors.New("-M is for TCP, and does not work with -u"),
			"-l sets the size of a datagram's payload")
	}
	return within("with -u, -P", t.Parallel, 1, MaxFlows)
}
