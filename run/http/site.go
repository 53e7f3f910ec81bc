package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// The bounds of Options.MaxBody. The usual one is nginx's default limit.
const (
	UsualMaxBody = settings.Size(1 << 20)
	leastMaxBody = settings.Size(1 << 10)
	mostMaxBody  = settings.Size(32 << 20)
)

// Options say how to make requests.
type Options struct {
	// Headers are "Name: value" lines.
	Headers []string
	// Version is "1.1" or "2". Without one, https lets the server choose, and http is 1.1.
	Version string
	MaxBody settings.Size
	TLS     *tls.Config
}

// Site is a URL that leads to receivers. It is the transport.Dialer of its server.
type Site struct {
	url     *url.URL
	dialer  transport.Dialer
	header  http.Header
	options Options
	// target is the server's host and port, and withheld has the names of the user's headers.
	target   string
	withheld []string
}

// ParseSite takes an http:// or https:// URL, whose path is the prefix of every request's.
func ParseSite(address string, o Options) (*Site, error) {
	u, err := url.Parse(address)
	// These errors quote no part of the URL that may be a secret.
	switch {
	case err != nil:
		return nil, errors.New("the address is not a URL such as https://HOST[:PORT]/PREFIX")
	case u.User != nil:
		return nil, hint.With(errors.New("the URL has a user name, which would appear in reports"),
			"give it as --header 'Authorization: Basic ...'")
	case u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return nil, hint.With(errors.New("the URL has a query or a fragment"), "give only a path prefix")
	case o.MaxBody < leastMaxBody || o.MaxBody > mostMaxBody:
		return nil, fmt.Errorf("--max-body must be from %v to %v", leastMaxBody, mostMaxBody)
	}
	offered, known := map[string][]string{"": {"h2", "http/1.1"}, "1.1": {"http/1.1"}, "2": {"h2"}}[o.Version]
	if !known {
		return nil, fmt.Errorf("--http is 1.1 or 2, not %q", o.Version)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	s := &Site{url: u, options: o}
	s.header, err = parseHeaders(o.Headers)
	if err != nil {
		return nil, err
	}
	for _, line := range o.Headers {
		name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		s.withheld = append(s.withheld, http.CanonicalHeaderKey(name))
	}
	target, err := transport.Target(u.Host, map[string]int{"http": 80, "https": 443}[u.Scheme])
	s.target, s.dialer = target, transport.TCP(target)
	if u.Scheme == "https" {
		config := o.TLS.Clone()
		// As with a browser, the certificate is that of the host that is asked for.
		config.NextProtos, config.ServerName = offered, (&url.URL{Host: s.header.Get("Host")}).Hostname()
		s.dialer = transport.TLS{Address: target, Config: config}
	}
	return s, err
}

// framingHeaders decide where a body ends or what it holds.
var framingHeaders = []string{
	"Content-Length", "Content-Encoding", "Transfer-Encoding", "Connection", "Upgrade", "Range", requestHeader,
}

// parseHeaders never quotes a value.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, ok := strings.Cut(strings.TrimSpace(line), ":")
		name, value = http.CanonicalHeaderKey(name), strings.TrimSpace(value)
		switch {
		case !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("--header number %d is not one line of the form 'Name: value'", i+1)
		case slices.Contains(framingHeaders, name):
			return nil, fmt.Errorf("--header cannot set %s, as wireproof's own bodies depend on that", name)
		}
		header.Add(name, value)
	}
	for name, usual := range map[string]string{"User-Agent": "wireproof", "Accept-Encoding": "identity"} {
		if header[name] == nil {
			header.Set(name, usual)
		}
	}
	return header, nil
}

func (s *Site) String() string { return s.url.String() }

// Dial implements transport.Dialer.
func (s *Site) Dial(ctx context.Context, o transport.Options) (transport.Conn, error) {
	return s.dialer.Dial(ctx, o)
}

// speak starts HTTP on a connection. A ClientConn, unlike a Transport, repeats no
// request by itself, which would hide resets and bad TLS records.
func (s *Site) speak(ctx context.Context, conn transport.Conn) (_ *http.ClientConn, joined *joiner, _ error) {
	t := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, MaxResponseHeaderBytes: 256 << 10,
		HTTP2: &http.HTTP2Config{MaxReadFrameSize: 64 << 10},
	}
	second := s.options.Version == "2"
	if secured, ok := conn.(*transport.TLSConn); ok {
		if second && secured.ConnectionState().NegotiatedProtocol != "h2" {
			return nil, nil, hint.With(fmt.Errorf("%s does not offer HTTP/2", s), "leave out --http 2")
		}
		t.DialTLSContext = handOver(secured.Conn)
		t.Protocols.SetHTTP2(true)
	} else if second {
		t.DialContext = handOver(conn)
		t.Protocols.SetUnencryptedHTTP2(true)
	} else {
		joined = &joiner{socket: conn}
		t.DialContext = handOver(joinedConn{conn, joined})
	}
	t.Protocols.SetHTTP1(!second)
	client, err := t.NewClientConn(ctx, s.url.Scheme, s.target)
	return client, joined, err
}
