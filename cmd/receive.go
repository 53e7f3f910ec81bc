package cmd

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/report"
	"wireproof/report/metrics"
	"wireproof/run"
)

type receiveOptions struct {
	node       nodeOptions
	tokenFile  string
	listen     string
	socket     transport.Options
	ipv4, ipv6 bool
	once       bool
	caps       run.Caps
	metrics    string
	proxied    bool
}

func newReceiveCommand(out *output) *cobra.Command {
	var o receiveOptions
	command := &cobra.Command{
		Use:   "receive",
		Short: "Listen for tests",
		Long: "Listen on one port, TCP and UDP, and serve any number of tests at once. The\n" +
			"dialling side gives the settings. Without a token, on a terminal, it makes one\n" +
			"up and prints the line to run on the other machine.",
		Example: "  wireproof receive\n  wireproof receive --token-file token --label rack=r7 --metrics :9165",
		Args:    cobra.NoArgs,
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context(), out) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.listen, "listen", "",
		fmt.Sprintf("listen on `ADDR`, or unix:PATH; port 0 picks a free one (default \":%d\")", transport.DefaultPort))
	flags.IntVarP(&o.socket.Port, "port", "p", transport.DefaultPort, "listen on port `N`, unless --listen has one")
	flags.StringVarP(&o.socket.Bind, "bind", "B", "", "listen on the local address `ADDR` only")
	flags.StringVar(&o.socket.Device, "bind-dev", "", "listen on the interface or VRF `DEV` only")
	flags.BoolVarP(&o.ipv4, "version4", "4", false, "use IPv4 only")
	flags.BoolVarP(&o.ipv6, "version6", "6", false, "use IPv6 only")
	flags.BoolVarP(&o.once, "once", "1", false, "serve one run, and exit by its verdict")
	flags.Var(&o.caps.MaxRate, "max-rate", "refuse tests faster than `RATE` bit/s, or without -b")
	flags.Var(&o.caps.MaxTime, "max-time", "refuse tests longer than `DUR`, or without a time limit")
	flags.StringVar(&o.metrics, "metrics", "", "serve Prometheus /metrics and /healthz on `ADDR`")
	flags.BoolVar(&o.proxied, "proxy-protocol", false, "accept a PROXY protocol header before each connection")
	bindTokenFile(flags, &o.tokenFile)
	o.node.bind(flags)
	return command
}

func (o *receiveOptions) run(ctx context.Context, out *output) error {
	if o.ipv4 && o.ipv6 {
		return errors.New("-4 and -6 exclude each other")
	}
	o.socket.Family = settings.Test{IPv4: o.ipv4, IPv6: o.ipv6}.Family()
	listen, err := transport.ParseListen(o.listen, o.socket)
	if err != nil {
		return err
	}
	token, err := session.ReadToken(o.tokenFile)
	madeUp := errors.Is(err, session.ErrNoToken) && isTerminal(out.stdio.Err)
	if madeUp {
		token = session.NewToken()
	} else if err != nil {
		return err
	}
	end, err := o.node.open(out, token)
	if err != nil {
		return err
	}
	if o.node.dump == "-" && !o.once {
		out.add(markStarts(out))
	}
	if o.metrics != "" {
		port, err := listenForScrapes(ctx, out, o.metrics)
		if err != nil {
			return err
		}
		sink := metrics.New(end.Name)
		out.add(sink)
		defer sink.Serve(port)()
	}
	listener, err := listen(ctx)
	if err == nil && o.proxied {
		listener, err = transport.AcceptProxyHeaders(listener)
	}
	if err != nil {
		return err
	}
	out.Emit(event.Stamp(&event.Listening{Address: listener.Addr().String()}))
	if madeUp {
		// This is no event, as a log must not hold the token.
		out.queue.Flush()
		address := transport.Reachable(listener.Addr(), o.socket)
		fmt.Fprint(out.stderr, pasteLines(runtime.GOOS, session.TokenVariable, string(token), address))
	}
	server := &run.Server{End: end, Caps: o.caps, Once: o.once}
	server.Offers = []control.Offer{fleet.Offer(server)}
	verdict, err := server.Serve(ctx, listener)
	out.conclude(verdict)
	return err
}

// markStarts puts each run's start among the dumps, so that an earlier run's
// verdict cannot vouch for a stream that was cut off in a later one.
func markStarts(out *output) event.Sink {
	return event.SinkFunc(func(e event.Event) {
		if _, ok := e.(*event.Start); ok {
			_ = report.WriteJSON(out.stdout, e) // stdout keeps the error
		}
	})
}

// pasteLines tells how to dial a receiver that made up its token. One on Windows
// gives a line for each shell, as none takes another's.
func pasteLines(system, variable, token, address string) string {
	posix := fmt.Sprintf("%s=%s %s", variable, token, printable.Command("wireproof", "send", address))
	if system != "windows" {
		return "On the other machine, run:\n\n  " + posix + "\n\n"
	}
	return fmt.Sprintf("On the other machine, run this in PowerShell:\n\n"+
		"  $env:%[1]s='%[2]s'; wireproof send \"%[3]s\"\n\n"+
		"or in cmd:\n\n  set \"%[1]s=%[2]s\" && wireproof send \"%[3]s\"\n\n"+
		"or on Linux and macOS:\n\n  %[4]s\n\n", variable, token, printable.Line(address), posix)
}
