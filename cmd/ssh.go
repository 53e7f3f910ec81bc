package cmd

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"wireproof/cmd/endpoint"
	"wireproof/fleet"
)

// sshHelp ends the help of the commands that dial one receiver.
const sshHelp = "With --ssh, nothing needs to run on the host beforehand. Given two hosts, the\n" +
	"first dials the second, and the results come here."

// checkSSH completes the options of --ssh, and refuses the flags that do not go with them.
func (o *dialOptions) checkSSH(out *output) error {
	if o.ssh.Wanted() && o.tokenFile != "" {
		return errors.New("--token-file does not work with --ssh: it makes up a token of its own")
	}
	if o.command.Flags().Changed("port") {
		o.ssh.Port = o.reach.Port
	}
	o.ssh.Name, o.ssh.Terminal = o.node.name, isTerminal(out.stdio.Err) || isTerminal(out.stdio.In)
	return o.ssh.Check()
}

// destination refuses an ssh destination that is none, and a transport other than TCP.
func (o *dialOptions) destination(text string) error {
	isSet := func(flag string) bool { return flag == "ssh" || o.command.Flags().Changed(flag) }
	if _, err := endpoint.Parse("", text, o.reach, isSet); errors.Is(err, endpoint.ErrRefused) {
		return err
	}
	return fleet.CheckDestination(text)
}

func newNodeCommand(out *output) *cobra.Command {
	var protocol bool
	var connection string
	var timeout time.Duration
	command := &cobra.Command{
		Use:    "node",
		Short:  "Take requests on standard input; --ssh starts this on each host",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if protocol {
				_, err := fmt.Fprintln(out.stdout, fleet.Protocol)
				return err
			}
			return fleet.Serve(c.Context(), out.stdio.In, out.stdio.Out, connection, timeout)
		},
	}
	command.Flags().BoolVar(&protocol, "protocol", false, "print the version of those requests, and exit")
	command.Flags().DurationVar(&timeout, "timeout", time.Minute, "exit when standard input is silent for `DUR`")
	command.Flags().StringVar(&connection, "connection", os.Getenv("SSH_CONNECTION"), "the `ADDRESSES` of the login")
	return command
}
