package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"wireproof/internal/host"
)

func newVersionCommand(out *output) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(out.stdout, "wireproof version", host.Version())
			return err
		},
	}
}
