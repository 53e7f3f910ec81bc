package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/secret"
	"wireproof/internal/settings"
	"wireproof/run/http"
)

// WebOptions are the flags of http://, https:// and tls://.
type WebOptions struct {
	Headers  []string
	CACert   string
	Insecure bool
	// tls is read once, as the file may be a pipe.
	tls *tls.Config
}

func (o *WebOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.Headers, "header", nil, "add `'NAME: VALUE'` to each HTTP request; repeatable")
	flags.StringVar(&o.CACert, "cacert", "", "trust only the certificate authorities in the PEM `FILE`")
	flags.BoolVar(&o.Insecure, "insecure", false, "do not verify the TLS server's certificate")
}

func (o WebOptions) args() (args []string) {
	for _, line := range o.Headers {
		args = append(args, "--header", secret.Header(line))
	}
	if o.CACert != "" {
		args = append(args, "--cacert", o.CACert)
	}
	if o.Insecure {
		args = append(args, "--insecure")
	}
	return args
}

func (o WebOptions) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: o.Insecure}
	if o.CACert == "" {
		return config, nil
	} else if o.Insecure {
		return nil, hint.With(errors.New("--cacert has no effect with --insecure"), "give one of them")
	}
	text, err := os.ReadFile(o.CACert)
	if err != nil {
		return nil, fmt.Errorf("--cacert: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\ufeff"))) {
		return nil, hint.With(fmt.Errorf("--cacert: %s holds no certificate in PEM form", o.CACert),
			"it is plain text, with a line -----BEGIN CERTIFICATE-----")
	}
	return config, nil
}

// hasScheme ignores letter case, as URLs do.
func hasScheme(scheme string) func(string, Options) bool {
	return func(address string, _ Options) bool { return strings.HasPrefix(strings.ToLower(address), scheme+"://") }
}

func openSite(address string, o Options, test settings.Test) (transport.Dialer, error) {
	options := http.Options{Headers: o.Headers, Version: test.HTTPVersion, MaxBody: test.MaxBody, TLS: o.tls}
	return http.ParseSite(address, options)
}

func openTLS(address string, o Options, _ settings.Test) (transport.Dialer, error) {
	target, err := transport.Target(strings.TrimSuffix(address[len(transport.TLSScheme):], "/"), o.Port)
	return transport.TLS{Address: target, Config: o.tls}, err
}

var (
	noHTTP = refusal{
		[]string{"--header", "--http", "--max-body", "--requests"}, "it is for an http:// or https:// address",
	}
	noTLS = refusal{[]string{"--cacert", "--insecure"}, "it is for an https:// or tls:// address"}

	throughProxy = []refusal{
		{[]string{"--udp"}, "a proxy of streams or requests passes no datagrams on"},
		{[]string{"--capture"}, "the proxy ends the TCP connection, so the two ends have no packets in common"},
		{[]string{"--proxy-command"}, "wireproof makes these connections itself"},
		{[]string{"connect"}, "it joins its streams to a receiver's own port or socket"},
		{[]string{"smoke"}, "it runs both ends here, over loopback"},
		noMesh, noLocate, noSSH,
	}
	overHTTP = append([]refusal{
		{socketWrites, "HTTP does the writing, with plain system calls"},
		{[]string{"--port"}, "the port is part of the URL"},
		{[]string{"--shape half-close", "--shape stopped-reader"}, "it is for streams, as over tls://"},
	}, throughProxy...)

	httpForm = form{
		name: "over HTTP", via: settings.ViaHTTP, matches: hasScheme("http"), open: openSite,
		refusals: append([]refusal{noTLS}, overHTTP...),
	}
	httpsForm = form{
		name: "over HTTPS", via: settings.ViaHTTP, matches: hasScheme("https"), open: openSite, refusals: overHTTP,
	}
	tlsForm = form{
		name: "over TLS", via: settings.ViaStream, matches: hasScheme("tls"), open: openTLS,
		refusals: append([]refusal{
			{socketWrites, "each byte must be encrypted before the kernel gets it"}, noHTTP,
		}, throughProxy...),
	}
)
