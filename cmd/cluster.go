package cmd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/cmd/endpoint"
	"wireproof/fleet"
	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/investigate/mesh"
)

// clusterOptions choose the nodes of a command, and how they are reached.
type clusterOptions struct {
	nodes mesh.List
	dialOptions
}

// listsNodes says that a flag gives nodes, besides any arguments.
func (o *clusterOptions) listsNodes() bool {
	return len(o.nodes.Files)+len(o.nodes.Names) > 0 || o.ssh.InKube()
}

func (o *clusterOptions) bindNodes(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.nodes.Files, "nodes", nil,
		"read `FILE`: lines of HOST [KEY=VALUE...], or an Ansible inventory; - is standard input")
	flags.StringArrayVar(&o.nodes.Names, "dns", nil, "take every address of `NAME[:PORT]` as a receiver")
}

// addresses lists the nodes that the arguments and the flags give.
func (o *clusterOptions) addresses(
	ctx context.Context, out *output, args []string, test settings.Test,
) ([]string, error) {
	if o.node.name != "" || len(o.node.labels) > 0 {
		return nil, hint.With(errors.New("--name and --label describe a node, which a coordinator is not"),
			"give them to each 'wireproof receive', or write HOST KEY=VALUE... in --nodes")
	}
	if err := o.checkSSH(out); err != nil {
		return nil, err
	}
	if o.ssh.InKube() && len(o.nodes.Names) > 0 {
		return nil, errors.New("--dns does not work with --kube, which takes the nodes from the API")
	}
	o.nodes.Given, o.nodes.Parse, o.nodes.SSH = args, o.address, o.ssh.Wanted() && !o.ssh.InKube()
	addresses, err := o.nodes.Addresses(ctx, out.stdio.In, test.Family())
	if err != nil || !o.ssh.InKube() {
		return addresses, err
	}
	return o.ssh.KubeNodes(ctx, addresses)
}

func (o *clusterOptions) reachNodes() fleet.Reach {
	reach := fleet.Reach(fleet.Dial)
	if o.ssh.Wanted() {
		reach = o.ssh.Start
	}
	return reach.Labelled(o.nodes.Labels)
}

func (o *clusterOptions) address(text string) (string, error) {
	if o.ssh.Wanted() {
		return text, o.destination(text)
	}
	receiver, err := o.endpoint(text)
	if errors.Is(err, endpoint.ErrRefused) {
		return "", err
	}
	return receiver.Address, cmp.Or(mesh.CheckAddress(text), err)
}

// nodeArgs returns the words that choose the nodes. They spell out a list that came
// from standard input or a pipe, which cannot be read again.
func (o *clusterOptions) nodeArgs(addresses []string) []string {
	args := slices.Clone(o.nodes.Given)
	for _, file := range o.nodes.Files {
		args = append(args, "--nodes", file)
	}
	for _, name := range o.nodes.Names {
		args = append(args, "--dns", name)
	}
	if slices.ContainsFunc(o.nodes.Files, func(path string) bool {
		return strings.HasPrefix(path, "/dev/") || len(filesAt("", path)) == 0
	}) {
		args = addresses
	}
	args = slices.Concat(args, o.ssh.Args(), o.tokenArgs())
	if o.reach.Port != transport.DefaultPort {
		args = append(args, "-p", strconv.Itoa(o.reach.Port))
	}
	return args
}
