//go:build lab

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport/transporttest"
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

// losingAfterAStop relays a port, and drops what it reads next after a write has blocked for 2 s.
func losingAfterAStop(h *Host, from, to string) {
	var front net.Listener
	h.lab.Must(h.Do(func() (err error) {
		front, err = new(net.ListenConfig).Listen(h.lab.Context(), "tcp", from)
		return err
	}))
	h.lab.Cleanup(func() { _ = front.Close() })
	way := func(to io.Writer, from io.Reader) error {
		blocked := false
		return transporttest.Packets(16<<10, func(packet []byte) []byte {
			if blocked {
				packet = nil
			}
			began := time.Now()
			_, _ = to.Write(packet)
			blocked = time.Since(began) > 2*time.Second
			return nil
		})(io.Discard, from)
	}
	go func() {
		for near, err := front.Accept(); err == nil; near, err = front.Accept() {
			var far net.Conn
			if h.Do(func() (err error) {
				far, err = new(net.Dialer).DialContext(context.Background(), "tcp", to)
				return err
			}) == nil {
				go transporttest.Relay(resettable{near.(*net.TCPConn)}, resettable{far.(*net.TCPConn)}, way, way)
			}
		}
	}()
}

type resettable struct{ *net.TCPConn }

func (c resettable) Reset() error { return errors.Join(c.SetLinger(0), c.Close()) }

func TestStreamsTriageNamesAStoppedReader(t *testing.T) {
	h := New(t).Host("dialler")
	h.Sysctl("net.ipv4.tcp_wmem=4096 16384 65536")
	_, certificate := h.Certificate()
	h.Receive("--listen 127.0.0.1:9002 --max-dump-bytes 1M")
	losingAfterAStop(h, "127.0.0.1:9001", "127.0.0.1:9002")
	h.HAProxy(8101, fmt.Sprintf(streamingHAProxy, certificate))
	p := h.Wireproof("triage tls://127.0.0.1:8101 --insecure -P 4 -b 100M --max-dumps 1 --only saturate").Exits(1)
	p.Want(First[*event.Mismatch](p).Shape == "stopped-reader")
	Equal(p, First[*event.Triage](p).Conclusion, "needs a reader that stops for seconds")
}
