package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/fleet/kube"
	"wireproof/internal/hint"
	"wireproof/internal/secret"
)

// Options are the flags of --ssh and --kube.
type Options struct {
	SSH      bool
	Command  string
	Binaries []string
	Networks []string
	// Sudo runs the nodes as root, so that they can capture.
	Sudo bool

	Kube, HostNetwork                bool
	KubeCommand, KubeImage, Selector string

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
	flags.StringSliceVar(&o.Networks, "network", nil,
		"with --ssh or --kube, test the hosts' addresses in `CIDR`; repeatable")
	flags.BoolVar(&o.Sudo, "sudo", false, "with --ssh, run wireproof under 'sudo -n', so that it can capture")
	flags.BoolVar(&o.Kube, "kube", false,
		"the hosts are the nodes of kubectl's context: start a pod on each, and remove it afterwards")
	flags.StringVar(&o.KubeCommand, "kube-command", "",
		"run `CMD` for kubectl, such as 'kubectl -n tests'; implies --kube")
	flags.StringVar(&o.KubeImage, "kube-image", "",
		"run the pods in `IMAGE`, which has sh or wireproof (default "+usualImage+"); implies --kube")
	flags.StringVar(&o.Selector, "selector", "", "with --kube, take the nodes whose labels match `QUERY`")
	flags.BoolVar(&o.HostNetwork, "host-network", false, "with --kube, test the nodes' own network, and not the pods'")
}

// Wanted says whether the receivers are started for the command, by ssh or by kubectl.
func (o Options) Wanted() bool { return o.overSSH() || o.InKube() }

func (o Options) overSSH() bool { return o.SSH || o.Command != "" }

// InKube says whether the hosts are Kubernetes nodes.
func (o Options) InKube() bool { return o.Kube || o.KubeCommand != "" || o.KubeImage != "" }

// KeepsAddresses says that the receivers are started, and have the same addresses each time. New pods get new ones.
func (o Options) KeepsAddresses() bool { return o.overSSH() || o.HostNetwork }

// Flag is the one that starts the receivers.
func (o Options) Flag() string {
	if o.InKube() {
		return "--kube"
	}
	return "--ssh"
}

// program is the one that logs in.
func (o Options) program() string {
	if o.InKube() {
		return "kubectl"
	}
	return "ssh"
}

// CheckHost says why text names no host that a receiver could be started on.
func (o Options) CheckHost(text string) error {
	if o.InKube() {
		return kube.CheckName(text)
	}
	return CheckDestination(text)
}

// Check refuses flags that would do nothing.
func (o Options) Check() error {
	switch {
	case o.overSSH() && o.InKube():
		return errors.New("--ssh and --kube exclude each other")
	case !o.Wanted() && len(o.Binaries)+len(o.Networks) > 0:
		return errors.New("--network and --ssh-binary go with --ssh or --kube")
	case !o.overSSH() && o.Sudo:
		return errors.New("--sudo goes with --ssh")
	case !o.InKube() && (o.Selector != "" || o.HostNetwork):
		return errors.New("--selector and --host-network go with --kube")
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
	args = []string{o.Flag()}
	add := func(flag, value string) {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	ssh, _ := secret.Command(o.Command)
	kubectl, _ := secret.Command(o.KubeCommand)
	add("--ssh-command", ssh)
	add("--kube-command", kubectl)
	add("--kube-image", o.KubeImage)
	add("--selector", o.Selector)
	if o.HostNetwork {
		args = append(args, "--host-network")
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
