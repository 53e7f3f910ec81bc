package cmd

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/cmd/iperf"
	"wireproof/internal/hint"
)

// withIperfAdvice replaces the error of a line that is written for iperf3, as the parser's own would mislead.
func withIperfAdvice(root *cobra.Command, args []string, err error) error {
	advice := iperf.Advice(args, func(name string) *pflag.FlagSet {
		command, _, err := root.Find([]string{name})
		// Only the commands that take -B have a counterpart in iperf3.
		if err != nil || command.Flags().Lookup("bind") == nil {
			return nil
		}
		command.Flags().AddFlagSet(root.PersistentFlags())
		return command.Flags()
	})
	if advice == "" {
		return err
	}
	return hint.With(errors.New("some of these flags are iperf3's, and differ here"), advice)
}
