package endpoint

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// form is one kind of address, and its transport.
type form struct {
	// name completes "--cport does not work".
	name    string
	via     settings.Via
	matches func(address string, o Options) bool
	// open returns a dialer whose String is the address in full.
	open     func(address string, o Options, test settings.Test) (transport.Dialer, error)
	refusals []refusal
}

// refusal lists what makes no sense for one reason. A use is a command's name, a
// flag's long name, or a test flag with one value: "mesh", "--cport", "--write splice".
type refusal struct {
	uses   []string
	reason string
}

// forms is in the order in which they are tried. The last matches any address.
var forms = []form{
	httpForm, httpsForm, tlsForm,
	{
		name:    "over a Unix socket",
		via:     settings.ViaStream,
		matches: func(address string, _ Options) bool { return transport.IsUnix(address) },
		open: func(address string, _ Options, _ settings.Test) (transport.Dialer, error) {
			return transport.ParseUnix(address)
		},
		refusals: []refusal{
			{ipFlags, "it has no IP addresses, ports or packets"},
			{[]string{"--port"}, "its path is its whole address"},
			{[]string{"--proxy-command"}, "give the path to the command, as in 'wireproof connect unix:PATH'"},
			{[]string{"--write zerocopy"}, "Linux has MSG_ZEROCOPY only for network sockets"},
			noMesh, noLocate, noSSH, noHTTP, noTLS,
		},
	},
	{
		name:    "with --proxy-command",
		via:     settings.ViaCommand,
		matches: func(_ string, o Options) bool { return o.ProxyCommand != "" },
		open: func(address string, o Options, _ settings.Test) (transport.Dialer, error) {
			target, err := transport.Target(address, o.Port)
			return transport.Command{Address: target, Line: o.ProxyCommand}, err
		},
		refusals: []refusal{
			{ipFlags, "the command makes the connections, so wireproof has no socket to use it on"},
			{[]string{"--window"}, "the command makes the connections, so their buffers are its own"},
			{socketWrites, "that needs a socket, and the command's standard input is a pipe"},
			noMesh, noLocate, noSSH, noHTTP, noTLS,
		},
	},
	{
		name:     "over plain TCP",
		matches:  func(string, Options) bool { return true },
		open:     openTCP,
		refusals: []refusal{noHTTP, noTLS},
	},
}

var (
	// ipFlags need an IP socket of wireproof's own.
	ipFlags = []string{
		"--bind", "--bind-dev", "--cport", "--set-mss", "--congestion", "--version4", "--version6",
		"--no-delay", "--tos", "--dscp", "--udp", "--capture",
	}
	// socketWrites hand the kernel a socket.
	socketWrites = []string{
		"--write writev", "--write sendfile", "--write splice", "--write zerocopy", "--write fastest",
	}

	noMesh   = refusal{[]string{"mesh"}, "its nodes dial each other over plain TCP"}
	noLocate = refusal{[]string{"locate"}, "it follows the routes of plain TCP connections"}
	noSSH    = refusal{[]string{"--ssh"}, "it starts a receiver of its own, and dials that over plain TCP"}
)

func openTCP(address string, o Options, _ settings.Test) (transport.Dialer, error) {
	target, err := transport.Target(address, o.Port)
	switch {
	case strings.HasPrefix(address, "ssh://") || err == nil && strings.Contains(address, "@"):
		err = hint.With(fmt.Errorf("%q is an ssh destination", address), "add --ssh to start a receiver there")
	case err != nil && strings.Contains(address, "://"):
		err = hint.With(err, "for plain TCP, give no scheme; the others are http://, https://, tls:// and unix:")
	}
	return transport.TCP(target), err
}

func formOf(address string, o Options) form {
	return forms[slices.IndexFunc(forms, func(f form) bool { return f.matches(address, o) })]
}
