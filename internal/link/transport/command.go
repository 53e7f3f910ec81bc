package transport

import (
	"context"
	"fmt"
	"net"
	"strings"

	"wireproof/internal/printable"
	"wireproof/internal/secret"
)

// Command is the Dialer whose every connection is the standard input and output
// of one run of a shell command.
type Command struct {
	// Address is the receiver's host:port, which %h and %p in Line stand for.
	Address, Line string
}

func (c Command) String() string { return c.Address }

// Dial implements Dialer.
func (c Command) Dial(ctx context.Context, _ Options) (Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, Mark(fmt.Errorf("cannot run the command: %w", err), ErrUnreachable)
	}
	host, port, _ := net.SplitHostPort(c.Address)
	// The host cannot be quoted safely, as %h may already stand inside quotes.
	if strings.Contains(c.Line, "%h") && printable.Command(host) != host {
		return nil, fmt.Errorf("%q has characters that a shell would act on, so it cannot stand for %%h", host)
	}
	line := strings.NewReplacer("%%", "%", "%h", host, "%p", port).Replace(c.Line)
	_, secrets := secret.Command(c.Line)
	process, err := Start(Detached(shell(line)), "the command", secrets)
	if err != nil {
		return nil, err
	}
	return process, nil
}
