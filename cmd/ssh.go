package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"wireproof/cmd/endpoint"
	"wireproof/fleet"
	"wireproof/internal/link/transport"
)

// sshHelp ends the help of the commands that dial one receiver.
const sshHelp = "With --ssh, nothing needs to run on the host beforehand. Given two hosts, the\n" +
	"first dials the second, and the results come here."

// checkSSH completes the options of --ssh and --kube, and refuses the flags that do not go with them.
func (o *dialOptions) checkSSH(out *output) error {
	if o.ssh.Wanted() && o.tokenFile != "" {
		return fmt.Errorf("--token-file does not work with %s: it makes up a token of its own", o.ssh.Flag())
	}
	if o.command.Flags().Changed("port") {
		o.ssh.Port = o.reach.Port
	}
	o.ssh.Name, o.ssh.Terminal = o.node.name, isTerminal(out.stdio.Err) || isTerminal(out.stdio.In)
	return o.ssh.Check()
}

// destination refuses an ssh destination or a node's name that is none, and a transport other than TCP.
func (o *dialOptions) destination(text string) error {
	isSet := func(flag string) bool { return flag == "ssh" || o.command.Flags().Changed(flag) }
	if _, err := endpoint.Parse("", text, o.reach, isSet); errors.Is(err, endpoint.ErrRefused) {
		return err
	}
	return o.ssh.CheckHost(text)
}

func newNodeCommand(out *output) *cobra.Command {
	var protocol bool
	var connection, listen string
	var timeout time.Duration
	command := &cobra.Command{
		Use:    "node",
		Short:  "Take requests on standard input; --ssh and --kube start this on each host",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if protocol {
				_, err := fmt.Fprintln(out.stdout, fleet.Protocol)
				return err
			}
			link, err := linkOfNode(c.Context(), out.stdio, listen)
			if err != nil {
				return err
			}
			return fleet.Serve(c.Context(), link, connection, timeout)
		},
	}
	command.Flags().BoolVar(&protocol, "protocol", false, "print the version of those requests, and exit")
	command.Flags().DurationVar(&timeout, "timeout", time.Minute, "exit when standard input is silent for `DUR`")
	command.Flags().StringVar(&connection, "connection", os.Getenv("SSH_CONNECTION"), "the `ADDRESSES` of the login")
	command.Flags().StringVar(&listen, "listen", "", "take the requests from one connection to `unix:PATH` instead")
	return command
}

// linkOfNode gives the standard streams, or else the first connection to a Unix socket.
func linkOfNode(ctx context.Context, stdio Stdio, listen string) (transport.Conn, error) {
	if listen == "" {
		return transport.NewPipes(stdio.In, stdio.Out, "ssh"), nil
	}
	socket, err := transport.ParseUnix(listen)
	if err != nil {
		return nil, err
	}
	listener, err := socket.Listen(ctx)
	if err != nil {
		return nil, err
	}
	defer listener.Close() //nolint:errcheck // only its file is left
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	return listener.Accept()
}
