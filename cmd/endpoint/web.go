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
	Headers     []string
	HTTPVersion string
	MaxBody     settings.Size
	CACert      string
	Insecure    bool
}

func (o *WebOptions) addFlags(flags *pflag.FlagSet) {
	o.MaxBody = http.UsualMaxBody
	flags.StringArrayVar(&o.Headers, "header", nil, "add `'NAME: VALUE'` to each HTTP request; repeatable")
	flags.StringVar(&o.HTTPVersion, "http", "", "speak only HTTP `VERSION` 1.1 or 2 (default 2 where https offers it)")
	flags.Var(&o.MaxBody, "max-body", "keep HTTP bodies within `SIZE`")
	flags.StringVar(&o.CACert, "cacert", "", "trust only the certificate authorities in the PEM `FILE`")
	flags.BoolVar(&o.Insecure, "insecure", false, "do not verify the TLS server's certificate")
}

func (o WebOptions) args() (args []string) {
	for _, line := range o.Headers {
		args = append(args, "--header", secret.Header(line))
	}
	if o.HTTPVersion != "" {
		args = append(args, "--http", o.HTTPVersion)
	}
	if o.MaxBody != http.UsualMaxBody && o.MaxBody != 0 {
		args = append(args, "--max-body", o.MaxBody.String())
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

func openSite(address string, o Options) (transport.Dialer, error) {
	config, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := http.Options{Headers: o.Headers, Version: o.HTTPVersion, MaxBody: o.MaxBody, TLS: config}
	return http.ParseSite(address, options)
}

func openTLS(address string, o Options) (transport.Dialer, error) {
	config, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	target, err := transport.Target(strings.TrimSuffix(address[len(transport.TLSScheme):], "/"), o.Port)
	return transport.TLS{Address: target, Config: config}, err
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
		noMesh, noLocate, noSSH,
	}
	overHTTP = append([]refusal{
		{socketWrites, "HTTP does the writing, with plain system calls"},
		{[]string{"--port"}, "the port is part of the URL"},
	}, throughProxy...)

	httpForm = form{
		name: "over HTTP", matches: hasScheme("http"), open: openSite, refusals: append([]refusal{noTLS}, overHTTP...),
	}
	httpsForm = form{name: "over HTTPS", matches: hasScheme("https"), open: openSite, refusals: overHTTP}
	tlsForm   = form{
		name: "over TLS", matches: hasScheme("tls"), open: openTLS,
		refusals: append([]refusal{
			{socketWrites, "each byte must be encrypted before the kernel gets it"}, noHTTP,
		}, throughProxy...),
	}
)
