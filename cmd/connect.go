package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"wireproof/cmd/endpoint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

func newConnectCommand(out *output) *cobra.Command {
	o := endpoint.Options{}
	timeout := settings.Default().ConnectTimeout
	command := &cobra.Command{
		Use:   "connect HOST[:PORT]",
		Short: "Join standard input and output to a receiver",
		Long: "Join standard input and output to a receiver, for use in --proxy-command. It\n" +
			"only copies bytes, and needs no token. The address may also be unix:PATH.",
		Example: "  wireproof send vm2 --proxy-command 'ssh %h wireproof connect localhost'",
		Args:    oneReceiver,
		RunE: func(c *cobra.Command, args []string) error {
			receiver, err := endpoint.Parse(c.Name(), args[0], o, c.Flags().Changed)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(c.Context(), time.Duration(timeout))
			defer cancel()
			conn, err := receiver.Dialer.Dial(ctx, transport.Options{})
			if err != nil {
				return err
			}
			return transport.Join(c.Context(), conn, out.stdio.In, out.stdio.Out)
		},
	}
	flags := command.Flags()
	flags.IntVarP(&o.Port, "port", "p", transport.DefaultPort, "the receiver's port `N`, unless the address has one")
	flags.Var(&timeout, "connect-timeout", "wait `DUR` for the connection")
	return command
}
