package e2e

import (
	"io"
	"net"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestTLSVerifiesCertificates(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	url, trust := newHTTPProxy(t, "h2", inTurn(t, address))
	for _, front := range []string{url, "tls://" + newTerminator(t, address, "")} {
		sendTo(t, front, "-n 1M").exits(2).says("cannot trust the certificate", "--cacert")
		sendTo(t, strings.Replace(front, "127.0.0.1", "localhost", 1), "-4 -n 1M"+trust).exits(2).says("not localhost")
		sendTo(t, front, "-P 2 -n 1M --bidir"+trust).exits(0).says(`"via":"` + front)
		sendTo(t, front, "-P 2 -n 1M --insecure").exits(0)
	}
	sendTo(t, "tls://"+address, "-n 1M").exits(2).says("does not speak TLS")
}

func TestProxyProtocol(t *testing.T) {
	t.Parallel()
	const (
		first  = "PROXY TCP4 192.0.2.7 192.0.2.8 4321 443\r\n"
		second = "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xc0\x00\x02\x07\xc0\x00\x02\x08\x10\xe1\x01\xbb"
	)
	_, plain := listen(t, "receive")
	_, address := listen(t, "receive", "--proxy-protocol")
	for _, header := range []string{first, second} {
		sendTo(t, "tls://"+newTerminator(t, plain, header), "-n 1M --insecure").exits(2).says("--proxy-protocol")
		front := newTerminator(t, address, header)
		sendTo(t, "https://"+front, "-P 2 -n 1M --bidir --insecure").exits(0)
		damaging := relayTo(t, address, func(h hop) {
			_, _ = h.listener.Write([]byte(header))
			only(1, after(5000, flipping), faithfully)(h)
		})
		m := await[*event.Mismatch](sendTo(t, damaging, "-P 1 -n 1M").exits(1))
		if m.Flow.Receiver.Remote != "192.0.2.7:4321" {
			t.Errorf("the receiver saw %s", m.Flow.Receiver.Remote)
		}
	}
	sendTo(t, address, "-P 2 -n 1M --bidir --write writev").exits(0)
}

func TestAPlainCloseOverTLSMayHaveBeenDamage(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	closing := after(100_000, func(_, _ *net.TCPConn) error { return io.ErrUnexpectedEOF })
	front := relayTo(t, newTerminator(t, address, ""), only(1, closing, faithfully))
	sendTo(t, "tls://"+front, "-P 1 -n 10M --insecure --bidir=false --shape saturate").exits(3).says("with no alert")
}
