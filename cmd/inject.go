package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/printable"
	"wireproof/run/inject"
)

const injectPort = transport.DefaultPort + 1

type injectOptions struct {
	listen string
	faults faultOptions
}

func newInjectCommand(out *output) *cobra.Command {
	var o injectOptions
	command := &cobra.Command{
		Use:   "inject HOST[:PORT]",
		Short: "Run a TCP proxy that damages the stream, to rehearse alerts",
		Long: `inject forwards connections to a receiver and damages the bytes on their way.
By default it spares handshakes and a run's control connection, makes one fault
early in each run, and then one in every 16 MiB or so. It runs until stopped.`,
		Example: `  wireproof inject localhost:20165 --kind bitflip &
  wireproof send localhost:20166`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return seeHelp(command, errors.New("inject needs one HOST[:PORT] to forward to"))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return o.run(command.Context(), out, args[0]) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.listen, "listen", fmt.Sprintf("127.0.0.1:%d", injectPort), "accept connections on `ADDR`")
	flags.StringVar(&o.faults.kind, "kind", string(event.Displaced), "`KIND` of fault: "+kindNames()+" or "+noDamage)
	o.faults.flags = flags
	o.faults.bindTuning()
	return command
}

func (o *injectOptions) run(ctx context.Context, out *output, target string) error {
	plan, err := o.faults.plan()
	if err != nil {
		return err
	}
	target, err = transport.Target(target, transport.DefaultPort)
	if err != nil {
		return err
	}
	listen, err := transport.WithPort(o.listen, injectPort)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	listener, err := inject.Listen(ctx, listen, target)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	address := listener.Addr().String()
	announce(out, &event.Listening{Address: address}, injecting(address, target, o.faults.kind))
	notice := func(text string) { announce(out, &event.Notice{Message: text}, text) }
	proxy := inject.NewProxy(*plan, target)
	proxy.OnError = func(err error) { notice(err.Error()) }
	err = proxy.Serve(ctx, listener)
	notice(faultsInjected(proxy.Faults()))
	return err
}

// announce emits e, and prints text in its place unless the output is JSON.
func announce(out *output, e event.Event, text string) {
	out.Emit(event.Stamp(e))
	if !out.json {
		fmt.Fprintln(out.results, printable.Line(text))
	}
}

// injecting is the first line of inject.
func injecting(address, target, kind string) string {
	return fmt.Sprintf("listening on %s, forwarding to %s, damage: %s", address, target, kind)
}

// faultsInjected is its last.
func faultsInjected(faults int64) string { return fmt.Sprint("faults injected: ", faults) }
