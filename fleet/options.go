package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/hint"
	"wireproof/internal/secret"
)

// Options are the flags of --ssh.
type Options struct {
	SSH      bool
	Command  string
	Binaries []string
	Networks []string
	// Sudo runs the nodes as root, so that they can capture.
	Sudo bool
	// Port is the receivers'. With 0 it is the usual one, or else any that is free.
	Port int
	// Name is --name, for a host that dials.
	Name string
	// Terminal says that ssh may ask for a password, or about a host's key.
	Terminal bool
}

// AddFlags lets flags change o.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.SSH, "ssh", false,
		"the hosts are ssh destinations: start wireproof on them, and remove it afterwards")
	flags.StringVar(&o.Command, "ssh-command", "",
		"log in with `CMD`, such as 'ssh -i key' (default ssh); implies --ssh")
	flags.StringArrayVar(&o.Binaries, "ssh-binary", nil,
		"copy `FILE` to the hosts of its system and architecture; repeatable")
	flags.StringSliceVar(&o.Networks, "network", nil, "with --ssh, test the hosts' addresses in `CIDR`; repeatable")
	flags.BoolVar(&o.Sudo, "sudo", false, "with --ssh, run wireproof under 'sudo -n', so that it can capture")
}

// Wanted says whether the hosts are ssh destinations.
func (o Options) Wanted() bool { return o.SSH || o.Command != "" }

// Check refuses flags that would do nothing.
func (o Options) Check() error {
	if !o.Wanted() && len(o.Binaries)+len(o.Networks) > 0 {
		return errors.New("--network and --ssh-binary go with --ssh")
	}
	if !o.Wanted() && o.Sudo {
		return errors.New("--sudo goes with --ssh")
	}
	_, err := o.networks()
	return err
}

func (o Options) line() string { return cmp.Or(strings.TrimSpace(o.Command), "ssh") }

func (o Options) networks() (networks []netip.Prefix, err error) {
	for _, text := range o.Networks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, hint.With(fmt.Errorf("--network %q is not a CIDR block", text), "write it as in 10.0.0.0/16")
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// Args returns the flags that a repeated command needs, without their secrets.
func (o Options) Args() (args []string) {
	if !o.Wanted() {
		return nil
	}
	args = []string{"--ssh"}
	if o.Command != "" {
		shown, _ := secret.Command(o.Command)
		args = append(args, "--ssh-command", shown)
	}
	for _, binary := range o.Binaries {
		args = append(args, "--ssh-binary", binary)
	}
	for _, network := range o.Networks {
		args = append(args, "--network", network)
	}
	if o.Sudo {
		args = append(args, "--sudo")
	}
	return args
}
