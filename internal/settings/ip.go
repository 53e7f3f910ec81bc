package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

func (t *Test) addIPFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.BindDevice, "bind-dev", t.BindDevice, "dial through the interface or VRF `DEV`")
	flags.VarPF(noDelay{&t.Nagle}, "no-delay", "N", "send small writes at once; =false turns Nagle's algorithm on").
		NoOptDefVal = "true"
	flags.IntVarP(&t.TOS, "tos", "S", t.TOS, "give the data the IP type of service `N`, such as 0x28")
	flags.Var(&t.DSCP, "dscp", "give the data the DSCP `CLASS`: 0 to 63, or a name such as af11 or ef")
}

// TrafficClass is the byte of the IP header that -S or --dscp sets.
func (t Test) TrafficClass() int { return t.TOS | int(t.DSCP)<<2 }

func (t Test) validateIP() error {
	if t.TOS != 0 && t.DSCP != 0 {
		return errors.New("-S and --dscp exclude each other")
	}
	return errors.Join(within("-S", t.TOS, 0, 255), within("--dscp", t.DSCP, 0, 63))
}

// noDelay is the flag that is true without Nagle's algorithm.
type noDelay struct{ nagle *bool }

func (n noDelay) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return errors.New("want true or false")
	}
	*n.nagle = !on
	return nil
}

func (n noDelay) String() string { return strconv.FormatBool(!*n.nagle) }

func (noDelay) Type() string { return "bool" }

// DSCP is a differentiated services code point.
type DSCP int

// Set takes a number in any of Go's bases, or a name from the RFCs.
func (d *DSCP) Set(text string) error {
	names := map[string]DSCP{"be": 0, "le": 1, "va": 44, "ef": 46}
	for class := range DSCP(8) {
		names[fmt.Sprintf("cs%d", class)] = class << 3
		for drop := DSCP(1); drop <= 3 && class >= 1 && class <= 4; drop++ {
			names[fmt.Sprintf("af%d%d", class, drop)] = class<<3 | drop<<1
		}
	}
	text = strings.ToLower(strings.TrimSpace(text))
	point, named := names[text]
	number, err := strconv.ParseUint(text, 0, 6)
	switch {
	case named:
		*d = point
	case err == nil:
		*d = DSCP(number)
	default:
		return errors.New("want 0 to 63, cs0 to cs7, af11 to af43, ef, va or le")
	}
	return nil
}

func (d DSCP) String() string { return strconv.Itoa(int(d)) }

// Type implements pflag.Value.
func (DSCP) Type() string { return "class" }
