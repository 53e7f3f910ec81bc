//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

const streamingNginx = `
stream {
	ssl_certificate %[1]s;
	ssl_certificate_key %[1]s;
	server { listen 127.0.0.1:8001 ssl; proxy_pass 127.0.0.1:9001; }
	server { listen 127.0.0.1:8002 ssl; proxy_pass 127.0.0.1:9001; proxy_timeout 2s; }
	server { listen 127.0.0.1:8003; proxy_pass 127.0.0.1:9001; proxy_half_close on; }
	server { listen 127.0.0.1:8004; proxy_pass 127.0.0.1:9001; proxy_timeout 2s; }
}`

const streamingHAProxy = `
listen secured
	bind 127.0.0.1:8101 ssl crt %[1]s
	server one 127.0.0.1:9001
listen impatient
	bind 127.0.0.1:8102 ssl crt %[1]s
	timeout client 2s
	timeout server 2s
	server one 127.0.0.1:9001
listen plain
	bind 127.0.0.1:8103
	server one 127.0.0.1:9001`

// The default command is intact through healthy relays, and lists the shapes that each does not allow.
func TestStreamsThroughHealthyRelays(t *testing.T) {
	const command = " --proxy-command 'wireproof connect %h:%p'"
	type relay struct{ address, untested string }
	Table(t, map[string]relay{
		"nginx":                      {"tls://127.0.0.1:8001", "half-close"},
		"nginx times out":            {"tls://127.0.0.1:8002", "half-close stopped-reader"},
		"nginx passes a half-close":  {"127.0.0.1:8003" + command, ""},
		"nginx times out, a command": {"127.0.0.1:8004" + command, "half-close stopped-reader"},
		"HAProxy":                    {"tls://127.0.0.1:8101", ""},
		"HAProxy times out":          {"tls://127.0.0.1:8102", "stopped-reader"},
		"HAProxy, a command":         {"127.0.0.1:8103" + command, ""},
	}, func(l *Lab, c relay) {
		h := l.Host("dialler")
		// With small buffers, a stopped reader holds the relay up at a low rate too.
		h.Sysctl("net.ipv4.tcp_wmem=4096 16384 65536")
		_, certificate := h.Certificate()
		h.Receive("--listen 127.0.0.1:9001")
		h.Nginx(8001, fmt.Sprintf(streamingNginx, certificate))
		h.HAProxy(8101, fmt.Sprintf(streamingHAProxy, certificate))
		flags := "-P 4 -b 100M"
		if strings.HasPrefix(c.address, "tls:") {
			flags += " --insecure"
		}
		p := h.Wireproof("send", c.address, flags).Exits(0)
		shapes := Filter(p.Summary().Untested, func(u event.Untested) bool { return u.Kind != event.UntestedDiscarded })
		Equal(p, strings.Join(Sorted(shapes, func(u event.Untested) string { return string(u.Kind) }), " "), c.untested)
	})
}
