//go:build lab

package lab

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wireproof/internal/event"
)

// scripts/soak gives the full sizes.
var (
	proxyBytes   = flag.String("proxies.bytes", "40M", "payload of each run through a healthy proxy")
	proxyReloads = flag.Int("proxies.reloads", 3, "graceful reloads in one run")
)

const cachingNginx = `http {
	proxy_cache_path cache keys_zone=cache:1m max_size=64m;
	upstream kept { server 127.0.0.1:9001; keepalive 8; }
	server {
		listen 127.0.0.1:8080;
		listen 127.0.0.1:8443 ssl http2;
		ssl_certificate %[1]s;
		ssl_certificate_key %[1]s;
		gzip on;
		gzip_proxied any;
		gzip_types text/plain application/json;
		location /cache/ { proxy_pass http://127.0.0.1:9001; proxy_cache cache; }
		location /slice/ {
			proxy_pass http://kept; proxy_http_version 1.1; proxy_set_header Connection "";
			slice 4k; proxy_set_header Range $slice_range;
			proxy_cache cache; proxy_cache_key $uri$slice_range; proxy_cache_valid 200 206 1m;
		}
	}
}`

const cachingHAProxy = `
cache small
	total-max-size 64
	max-object-size 2000000
listen web
	mode http
	bind 127.0.0.1:8080
	bind 127.0.0.1:8443 ssl crt %s alpn h2,http/1.1
	filter cache small
	filter compression
	compression algo gzip
	compression type text/plain application/json
	http-request cache-use small
	http-response cache-store small
	server one 127.0.0.1:9001`

const compressingCaddy = `http://127.0.0.1:8080 {
	encode zstd gzip
	reverse_proxy 127.0.0.1:9001
}
https://:8443 {
	tls %[1]s %[1]s
	encode zstd gzip
	reverse_proxy h2c://127.0.0.1:9001
}`

// startProxy puts a receiver behind one proxy, on ports 8080 and 8443. It returns the
// flag that trusts the proxy, and a function that begins a graceful reload.
func startProxy(h *Host, program string) (trust string, reload func()) {
	authority, certificate := h.Certificate()
	h.Receive("--listen 127.0.0.1:9001")
	switch program {
	case "nginx":
		nginx := h.Nginx(8080, fmt.Sprintf(cachingNginx, certificate))
		reload = func() { h.lab.Must(nginx.Process.Signal(syscall.SIGHUP)) }
	case "HAProxy":
		config := fmt.Sprintf(cachingHAProxy, certificate)
		master := h.HAProxy(8080, config, "-W")
		reload = func() { h.lab.Must(master.Process.Signal(syscall.SIGUSR2)) }
	case "Varnish":
		h.Varnish(8080, 9001)
	case "Caddy":
		_, config := h.Caddy(8443, fmt.Sprintf(compressingCaddy, certificate))
		h.AwaitPort(8080)
		reload = func() { h.Sh("caddy reload --force --config", config) }
	}
	return "--cacert " + authority, reload
}

type proxyPath struct {
	program, url, flags string
	// untested has the kinds of request that it does not allow.
	untested string
}

var proxyPaths = map[string]proxyPath{
	"nginx cache":    {"nginx", "http://127.0.0.1:8080/cache", "", "range streams"},
	"nginx slice":    {"nginx", "https://127.0.0.1:8443/slice", "--http 1.1", "streams"},
	"nginx slice h2": {"nginx", "https://127.0.0.1:8443/slice", "", ""},
	"HAProxy":        {"HAProxy", "https://127.0.0.1:8443", "--http 1.1", "streams"},
	"HAProxy h2":     {"HAProxy", "https://127.0.0.1:8443", "", ""},
	"Varnish":        {"Varnish", "http://127.0.0.1:8080", "", "streams"},
	"Caddy":          {"Caddy", "http://127.0.0.1:8080", "", "cache streams"},
	"Caddy h2":       {"Caddy", "https://127.0.0.1:8443", "", "cache"},
}

func (c proxyPath) send(h *Host, trust, flags string) *Process {
	if !strings.HasPrefix(c.url, "https:") {
		trust = ""
	}
	return h.Wireproof("send", c.url, c.flags, trust, flags)
}

func TestHTTPEveryKindOfRequestPassesHealthyProxies(t *testing.T) {
	Table(t, proxyPaths, func(l *Lab, c proxyPath) {
		h := l.Host("dialler")
		trust, _ := startProxy(h, c.program)
		p := c.send(h, trust, "-P 2 -n "+*proxyBytes).Exits(0)
		for _, untested := range p.Summary().Untested {
			// Whether a large body fits in the run depends on the machine.
			kind, ofRequests := strings.CutPrefix(string(untested.Kind), "request_")
			p.Want(!ofRequests || kind == "large" || slices.Contains(strings.Fields(c.untested), kind))
		}
		p.Want(!Mentions(p.Summary().Notes, "refused"))
		t.Log(p.Summary().Requests)
	})
}

func TestHTTPOutlastsGracefulReloads(t *testing.T) {
	paths := maps.Clone(proxyPaths)
	// A reload of Varnish's rules leaves its connections alone.
	delete(paths, "Varnish")
	Table(t, paths, func(l *Lab, c proxyPath) {
		h := l.Host("dialler")
		trust, reload := startProxy(h, c.program)
		left, ended := *proxyReloads, 0
		for left > 0 {
			p := c.send(h, trust, "-P 4 -t 0 -i 0.4 -b 20M --max-body 8K --shape saturate")
			settle := func() {
				later := len(Events[*event.Interval](p)) + 2
				l.Await("two intervals", func() bool {
					return len(Events[*event.Interval](p)) >= later || !p.Running()
				})
			}
			for settle(); left > 0 && p.Running(); left-- {
				reload()
				settle()
			}
			// Now and then a reload closes a new connection, or one over TLS without a word.
			// An application's client would lose that request too.
			if p.Signal(syscall.SIGINT); p.Exits(0, 3).Code() == 3 {
				ended++
				p.Want(ended <= 1+*proxyReloads/10, Mentions(p.Summary().Reasons, " request "))
			}
		}
		l.Logf("%d of %d reloads ended a run", ended, *proxyReloads)
	})
}
