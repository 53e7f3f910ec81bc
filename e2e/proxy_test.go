package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// httpMessage is a request or a response, as a proxy that buffers has it.
type httpMessage struct {
	// status is 0 for a request, and for a response that never came.
	status       int
	method, path string
	header       http.Header
	body         []byte
}

var frameMagic = []byte("\xd7WPfr")

func (m httpMessage) hasFrames() bool { return bytes.HasPrefix(m.body, frameMagic) }

// forward sends a request to a receiver. Like a careless proxy, it passes a body on as whole however that ended.
func (m httpMessage) forward(t *testing.T, address string) httpMessage {
	request, _ := http.NewRequestWithContext(t.Context(), m.method, "http://"+address+m.path, bytes.NewReader(m.body))
	request.Header, request.Close = m.header.Clone(), true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return httpMessage{status: http.StatusBadGateway}
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return httpMessage{status: response.StatusCode, header: response.Header, body: body}
}

// httpProtocols are the ways to dial an HTTP proxy.
var httpProtocols = []string{"HTTP/1.1", "h2c", "https", "h2"}

// newHTTPProxy answers each request with serve. It returns its URL, with the flags that dial it.
func newHTTPProxy(t *testing.T, protocol string, serve func(request httpMessage) httpMessage) (url, flags string) {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		response := serve(httpMessage{method: r.Method, path: r.URL.Path, header: r.Header, body: body})
		maps.Copy(w.Header(), response.header)
		w.Header().Del("Connection")
		if w.Header().Get("Content-Length") != "" {
			w.Header().Set("Content-Length", strconv.Itoa(len(response.body)))
		}
		w.WriteHeader(response.status)
		_, _ = w.Write(response.body)
	}))
	server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), protocol == "h2"
	t.Cleanup(func() { go server.Close() })
	switch protocol {
	case "https", "h2":
		server.StartTLS()
		flags = " --cacert " + authorityOf(t, server)
	case "h2c":
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		server.Start()
		flags = " --http 2"
	default:
		server.Start()
	}
	return server.URL, flags
}

// authorityOf saves a server's certificate as a Windows editor would.
func authorityOf(t *testing.T, server *httptest.Server) string {
	t.Helper()
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	text = append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// inTurn gives requests to each receiver in turn.
func inTurn(t *testing.T, addresses ...string) func(httpMessage) httpMessage {
	var count atomic.Int64
	return func(request httpMessage) httpMessage {
		return request.forward(t, addresses[int(count.Add(1))%len(addresses)])
	}
}

// testCertificates are httptest's, for 127.0.0.1.
var testCertificates = sync.OnceValue(func() []tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates
})

// newTerminator ends TLS, and passes each connection to the target after the given header.
func newTerminator(t *testing.T, target, header string) string {
	t.Helper()
	return relayTo(t, target, func(h hop) {
		secured := tls.Server(h.dialler, &tls.Config{Certificates: testCertificates()})
		if secured.HandshakeContext(t.Context()) != nil {
			h.reset()
			return
		}
		_, _ = io.WriteString(h.listener, header)
		h.carry(func(to, _ *net.TCPConn) error {
			_, err := io.Copy(struct{ io.Writer }{to}, secured)
			return err
		}, func(_, from *net.TCPConn) error {
			if _, err := io.Copy(secured, struct{ io.Reader }{from}); err != nil {
				return err
			}
			_ = secured.CloseWrite()
			return nil
		})
	})
}

// flippingRecord changes one bit in the first TLS record that is large enough to hold data.
func flippingRecord(at int) copier {
	return func(to, from *net.TCPConn) error {
		for {
			var header [5]byte
			if _, err := io.ReadFull(from, header[:]); err != nil {
				return nil //nolint:nilerr // the end is passed on as a half-close
			}
			record := make([]byte, int(header[3])<<8|int(header[4]))
			if _, err := io.ReadFull(from, record); err != nil {
				return err
			}
			large := header[0] == 23 && len(record) > 4000
			if large {
				record[at%len(record)] ^= 0x20
			}
			if _, err := to.Write(append(header[:], record...)); err != nil {
				return err
			} else if large {
				// A reset must not overtake the alert that is on its way back.
				_ = faithfully(to, from)
				return swallowing(to, from)
			}
		}
	}
}
