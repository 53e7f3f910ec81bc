// Package endpoint turns a receiver's address and the dial flags into the way to
// reach it, and refuses what makes no sense on that transport.
package endpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/link/transport"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
	"wireproof/run"
)

// ErrRefused is a command or a flag that makes no sense on a transport.
var ErrRefused = errors.New("does not work")

// Options are the flags that say how to reach a receiver.
type Options struct {
	Port         int
	ProxyCommand string
	WebOptions
}

// AddFlags lets flags change o, which starts from the defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.IntVarP(&o.Port, "port", "p", transport.DefaultPort, "the receiver's port `N`, unless the address has one")
	flags.StringVar(&o.ProxyCommand, "proxy-command", "",
		"connect through the standard input and output of `CMD`; %h and %p are the host and port")
	o.addFlags(flags)
}

// Args returns the flags that a repeated command needs beside the address, without their secrets.
func (o Options) Args() (args []string) {
	if o.ProxyCommand != "" {
		shown, _ := secret.Command(o.ProxyCommand)
		args = append(args, "--proxy-command", shown)
	}
	return append(args, o.args()...)
}

// Endpoint is a receiver, and the way to it.
type Endpoint struct {
	// Address is in full, with its port.
	Address string
	Dialer  transport.Dialer

	// given is the address as it was typed.
	given   string
	options Options
	form    form
}

// Parse is for the command with the given name. isSet says which of its flags
// were given, by their long names.
func Parse(command, address string, o Options, isSet func(flag string) bool) (Endpoint, error) {
	address = strings.TrimSpace(address)
	e := Endpoint{given: address, options: o, form: formOf(address, o)}
	err := e.form.refuse(func(use string) bool {
		flag, isFlag := strings.CutPrefix(use, "--")
		return use == command || isFlag && isSet(flag)
	})
	if err != nil {
		return e, err
	}
	if isSet("proxy-command") && strings.TrimSpace(o.ProxyCommand) == "" {
		// An unset shell variable must not turn this into a test of another path.
		return e, errors.New("--proxy-command is empty")
	}
	if e.options.tls, err = o.tlsConfig(); err != nil {
		return e, err
	}
	e.Dialer, err = e.dialerFor(settings.Default())
	if err == nil {
		e.Address = e.Dialer.String()
	}
	return e, err
}

// RefusedFlags names the flags of the other transports, for a command that works over plain TCP only.
func RefusedFlags(command string) []string {
	if tlsForm.refuse(func(use string) bool { return use == command }) == nil {
		return nil
	}
	names := []string{"proxy-command"}
	for _, use := range slices.Concat(noHTTP.uses, noTLS.uses) {
		names = append(names, strings.TrimPrefix(use, "--"))
	}
	return names
}

// Via is the kind of transport.
func (e Endpoint) Via() settings.Via { return e.form.via }

// Aim points a job at the receiver, if the transport suits its test.
func (e Endpoint) Aim(job *run.Job) error {
	job.Address, job.Transport, job.TransportFor, job.Permits = e.Address, e.Dialer, e.dialerFor, e.form.permits
	job.Words = slices.Concat([]string{"wireproof", "send", e.Address}, e.options.Args())
	return job.Permits(job.Test)
}

func (e Endpoint) dialerFor(test settings.Test) (transport.Dialer, error) {
	return e.form.open(e.given, e.options, test)
}

// PermitsOverTCP says why a test makes no sense over plain TCP, if it does not.
func PermitsOverTCP(test settings.Test) error { return formOf("", Options{}).permits(test) }

func (f form) permits(test settings.Test) error {
	var uses []string
	usual, given := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	new(settings.Default()).AddFlags(usual)
	test.AddFlags(given)
	given.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); value != usual.Lookup(flag.Name).Value.String() {
			uses = append(uses, "--"+flag.Name, "--"+flag.Name+" "+value)
		}
	})
	return f.refuse(func(use string) bool { return slices.Contains(uses, use) })
}

func (f form) refuse(isUsed func(use string) bool) error {
	for _, refusal := range f.refusals {
		if at := slices.IndexFunc(refusal.uses, isUsed); at >= 0 {
			return fmt.Errorf("%s %w %s: %s", refusal.uses[at], ErrRefused, f.name, refusal.reason)
		}
	}
	return nil
}
