package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/goleak"

	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type note struct{ Text string }

const token = "the secret itself"

type echo struct {
	address             string
	handled, complaints atomic.Int64
}

func listenOnLoopback(t testing.TB, serve func(transport.Listener)) string {
	t.Helper()
	listener, err := transport.ListenTCP(context.Background(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { serve(listener) })
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

func newEcho(t testing.TB) *echo {
	e := &echo{}
	acceptor := &Acceptor[note]{
		Token:    token,
		Complain: func(error) { e.complaints.Add(1) },
		Handle: func(c *Conn, n *note) {
			e.handled.Add(1)
			_ = Reply(c, n)
			_ = c.Close()
		},
	}
	e.address = listenOnLoopback(t, acceptor.Serve)
	return e
}

func call(t *testing.T, address string, token Token) (damaged int, err error) {
	t.Helper()
	var got note
	dialer := Dialer{Token: token, Transport: transport.TCP(address), Timeout: 20 * time.Second, First: true}
	dialer.OnDamage = func() { damaged++ }
	c, err := Open(t.Context(), dialer, func(transport.Conn) *note { return &note{"hello"} }, &got)
	if err == nil && (c.Close() != nil || got.Text != "hello") {
		t.Errorf("the reply is %q", got.Text)
	}
	return damaged, err
}

// editor changes the byte at one offset of a stream, and keeps a copy.
type editor struct {
	to   io.Writer
	at   int
	seen bytes.Buffer
}

func (e *editor) Write(data []byte) (int, error) {
	if i := e.at - e.seen.Len(); i >= 0 && i < len(data) {
		data[i] ^= 0x10
	}
	e.seen.Write(data)
	return e.to.Write(data)
}

// relay forwards its first connection through the editors, and closes done when
// that is over. It leaves later ones alone.
func relay(t *testing.T, target string, up, down *editor) (address string, done chan struct{}) {
	done = make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	return listenOnLoopback(t, func(listener transport.Listener) {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, _ := new(net.Dialer).DialContext(context.Background(), "tcp", target)
			up.to, down.to = far, near
			var copying sync.WaitGroup
			copying.Go(func() { _, _ = io.Copy(down, far) })
			_, _ = io.Copy(up, near)
			_, _ = far.Close(), near.Close()
			copying.Wait()
			finish()
			up, down = &editor{at: -1}, &editor{at: -1}
		}
	}), done
}

func TestDamageAnywhereIsCountedAndDialledAgain(t *testing.T) {
	e := newEcho(t)
	up, down := &editor{at: -1}, &editor{at: -1}
	address, done := relay(t, e.address, up, down)
	if damaged, err := call(t, address, token); err != nil || damaged != 0 {
		t.Fatal(err)
	}
	<-done
	if strings.Contains(up.seen.String()+down.seen.String(), token) {
		t.Error("the token was sent")
	}
	for at := range up.seen.Len() {
		for _, ways := range [][2]*editor{{{at: at}, {at: -1}}, {{at: -1}, {at: at}}} {
			address, _ := relay(t, e.address, ways[0], ways[1])
			if damaged, err := call(t, address, token); damaged != 1 || err != nil {
				t.Fatalf("byte %d: %d damaged, %v", at, damaged, err)
			}
		}
	}
}

func TestWrongToken(t *testing.T) {
	e := newEcho(t)
	_, err := call(t, e.address, "another")
	if !errors.Is(err, ErrWrongToken) || e.handled.Load() != 0 || e.complaints.Load() != 1 {
		t.Errorf("%v, after %d complaints", err, e.complaints.Load())
	}
}

func fromNextVersion() []byte {
	raw := record{}.encode()[:recordSize-8]
	raw[len(Magic)]++
	return binary.LittleEndian.AppendUint64(raw, xxhash.Sum64(raw))
}

func TestOtherServersAreNamedAndNeverCalledDamage(t *testing.T) {
	greeter := func(greeting string) string {
		return listenOnLoopback(t, func(listener transport.Listener) {
			c, _ := listener.Accept()
			_, _ = io.CopyN(io.Discard, c, recordSize)
			_, _ = io.WriteString(c, greeting)
			_ = c.Close()
		})
	}
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	prefixing := func(header string) string {
		e := newEcho(t)
		return listenOnLoopback(t, func(listener transport.Listener) {
			near, _ := listener.Accept()
			far, _ := transport.TCP(e.address).Dial(t.Context(), transport.Options{})
			_, _ = io.WriteString(far, header)
			transporttest.Relay(near, far, transporttest.Faithfully, transporttest.Faithfully)
		})
	}
	for address, want := range map[string]error{
		greeter("SSH-2.0-OpenSSH\r\n"):                              errSSH,
		greeter("220 ready\r\n"):                                    errUnknown,
		greeter("HTTP/1.1 400 Bad Request\r\n\r\n"):                 errHTTP,
		greeter(string(fromNextVersion())):                          ErrVersion,
		secure.Listener.Addr().String():                             errTLS,
		prefixing("PROXY TCP4 192.0.2.1 192.0.2.2 40000 20165\r\n"): ErrProxyHeader,
		prefixing("\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00"):         ErrProxyHeader,
	} {
		if damaged, err := call(t, address, token); !errors.Is(err, want) || damaged != 0 {
			t.Errorf("got %v after %d damaged, want %v", err, damaged, want)
		}
	}
}

// FuzzHandshake plays a peer without the token.
func FuzzHandshake(f *testing.F) {
	e := newEcho(f)
	f.Add([]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	f.Add(fromNextVersion())
	f.Add(append(record{}.encode(), record{length: 1 << 31}.encode()...))
	f.Fuzz(func(t *testing.T, said []byte) {
		c, err := new(net.Dialer).DialContext(t.Context(), "tcp", e.address)
		if err != nil {
			t.Fatal(err)
		}
		tcp := c.(*net.TCPConn)
		_, _ = tcp.Write(said)
		_ = tcp.CloseWrite()
		heard, _ := io.ReadAll(tcp)
		_, _ = tcp.SetLinger(0), tcp.Close()
		if e.handled.Load() != 0 || len(heard) > 2*recordSize {
			t.Errorf("a stranger got %d bytes", len(heard))
		}
	})
}
