//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

const terminatingNginx = `
stream {
	ssl_certificate %[1]s;
	ssl_certificate_key %[1]s;
	server { listen 127.0.0.1:8001 ssl; proxy_pass 127.0.0.1:9001; }
	server { listen 127.0.0.1:8002 ssl; proxy_pass 127.0.0.1:9002; proxy_protocol on; ssl_protocols TLSv1.3; }
	server { listen 127.0.0.1:8003 ssl; proxy_pass 127.0.0.1:9001; proxy_protocol on; }
	server { listen 127.0.0.1:8004 ssl; proxy_pass 127.0.0.1:9011; }
}
http {
	server {
		listen 127.0.0.1:8005 ssl http2;
		ssl_certificate %[1]s;
		ssl_certificate_key %[1]s;
		location / { proxy_pass http://127.0.0.1:9001; }
	}
}`

const terminatingHAProxy = `
listen plain
	bind 127.0.0.1:8101 ssl crt %[1]s
	server plain 127.0.0.1:9001
listen proxied
	bind 127.0.0.1:8102 ssl crt %[1]s
	server proxied 127.0.0.1:9002 send-proxy-v2
listen web
	mode http
	bind 127.0.0.1:8105 ssl crt %[1]s alpn h2,http/1.1
	server plain 127.0.0.1:9001`

const flipOneBit = "--kind bitflip --offset 1000000"

// newTerminators puts receivers behind nginx's and HAProxy's TLS, and returns the flag that trusts them.
func newTerminators(l *Lab) (h *Host, trust string) {
	h = l.Host("dialler")
	authority, certificate := h.Certificate()
	h.Receive("--name plain --listen 127.0.0.1:9001")
	h.Receive("--name proxied --listen 127.0.0.1:9002 --proxy-protocol")
	h.Inject("127.0.0.1:9001 --listen 127.0.0.1:9011", flipOneBit)
	h.Nginx(8001, fmt.Sprintf(terminatingNginx, certificate))
	h.HAProxy(8101, fmt.Sprintf(terminatingHAProxy, certificate))
	return h, "--cacert " + authority
}

func TestTLSIsIntactWithAndWithoutAProxyHeader(t *testing.T) {
	h, trust := newTerminators(New(t))
	for _, port := range []string{"8001", "8002", "8101", "8102"} {
		address := "tls://127.0.0.1:" + port
		p := h.Wireproof("send", address, trust, "-P 3 --bidir -n 48M --shape all").Exits(0)
		p.Want(p.Summary().BytesVerified == 48<<20, p.Summary().Via == address)
	}
}

func TestTLSErrorsNameWhatWorks(t *testing.T) {
	h, trust := newTerminators(New(t))
	wantError(h.Wireproof("send tls://127.0.0.1:8001 -n 1M"), "cannot trust the certificate")
	h.Wireproof("send tls://127.0.0.1:8001 -n 1M --insecure").Exits(0)
	wantError(h.Wireproof("send tls://127.0.0.1:8003 -n 1M", trust), "--proxy-protocol")
	wantError(h.Wireproof("send 127.0.0.1:8101 -n 1M"), "tls://")
}

func TestTLSDamageBehindTheTerminatorHasItsShape(t *testing.T) {
	h, trust := newTerminators(New(t))
	p := h.Wireproof("send tls://127.0.0.1:8004 -P 2 -n 8M --bidir=false --shape saturate", trust).Exits(1)
	m := First[*event.Mismatch](p)
	p.Want(firstKind(m.Diagnosis) == event.Bitflip, m.Dump != nil)

	p = h.Wireproof("triage tls://127.0.0.1:8004 -P 2 -t 0.5 --budget 20 --only reverse,splice", trust).Exits(1)
	p.Want(First[*event.Triage](p).Conclusion != "")
}

func TestTLSBadRecordIsCorruptInBothDirections(t *testing.T) {
	Each(t, []string{
		"tls 8001", "tls 8002", "tls 8101",
		"https 8005 --http 1.1", "https 8005 --http 2", "https 8105 --http 1.1", "https 8105 --http 2",
	}, func(l *Lab, path string) {
		words := strings.Fields(path)
		scheme, port, flags := words[0], words[1], line(words[2:])
		h, trust := newTerminators(l)
		for direction, flag := range map[event.Direction]string{event.Forward: "-R=false", event.Reverse: "-R"} {
			front := h.Inject("127.0.0.1:"+port, "--listen 127.0.0.1:0", flipOneBit, "--direction", string(direction))
			p := h.Wireproof("send", scheme+"://"+front.Address(), trust, "-P 2 -n 16M --shape saturate", flag, flags)
			p.Exits(1)
			m := First[*event.Mismatch](p)
			p.Want(m.TLSError != "", m.Direction == direction, Mentions(p.Summary().Notes, "run plain TCP"))
		}
	})
}
