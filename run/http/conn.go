package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/sender"
)

// connector dials the site, from before there is a run.
type connector struct {
	site   *Site
	dialer session.Dialer
	test   settings.Test
	// reached says that the site has taken a connection.
	reached atomic.Bool
	// portsTaken counts the ports of --cport beyond the first ones.
	portsTaken atomic.Int64
	badRecords evidence.BadRecords
}

// laterPort is the source port of a connection that replaces one of --cport.
func (c *connector) laterPort() int { return c.test.LaterPort(c.portsTaken.Add(1)) }

// siteConn is one connection to the site, which is dialled anew whenever it has
// ended. One goroutine uses it, for one request at a time.
type siteConn struct {
	client *client
	// direction is that of its frames. It is empty for a connection that carries only notes.
	direction event.Direction
	number    uint32
	options   transport.Options

	conn         transport.Conn
	http         *http.ClientConn
	socket       event.Socket
	opened, used time.Time
	// reached has the receivers that the present connection has led to.
	reached []*backend
	// badRecord says that TLS has found damage since the last request began.
	badRecord atomic.Bool
}

func (c *client) newSiteConn(number uint32, direction event.Direction) *siteConn {
	sc := &siteConn{client: c, number: number, direction: direction, options: c.dialer.Options}
	sc.options.SmallSegments = !sc.carriesFrames()
	if sc.carriesFrames() {
		sc.options.Tuning, sc.options.OddPort = core.Tuning(c.test), number%2 == 0
	}
	if sc.carriesFrames() && c.test.ClientPort > 0 {
		sc.options.Port, sc.options.Pinned = c.test.ClientPort+int(number)-1, true
	}
	sc.options.OnBadRecord = func(bad transport.BadRecord) {
		sc.badRecord.Store(true)
		c.badRecords.On(number)(bad)
	}
	return sc
}

func (sc *siteConn) carriesFrames() bool { return sc.direction != "" }

// connect keeps a connection that can take another request.
func (sc *siteConn) connect(ctx context.Context) error {
	if sc.http != nil && sc.http.Available() > 0 {
		return nil
	}
	sc.abandon()
	dialer := sc.client.dialer
	dialer.Options, dialer.First = sc.options, !sc.client.reached.Load()
	if !dialer.First {
		dialer.Timeout = max(dialer.Timeout, sc.client.test.StallTimeout.Std())
	}
	if sc.carriesFrames() {
		dialer.Reserved = nil
	}
	conn, err := dialer.Connect(ctx)
	for tries := 0; errors.Is(err, transport.ErrPortTaken) && !sc.opened.IsZero() && tries < 1000; tries++ {
		dialer.Options.Port = sc.client.laterPort()
		conn, err = dialer.Connect(ctx)
	}
	if err != nil {
		return err
	}
	sc.client.reached.Store(true)
	sc.http, err = sc.client.site.speak(ctx, conn)
	if err != nil {
		_ = conn.Close()
		return err
	}
	sc.conn, sc.socket, sc.opened, sc.used = conn, transport.Describe(conn), time.Now().UTC(), time.Time{}
	if sc.reached = nil; sc.carriesFrames() {
		sc.client.Opened(conn, sc.direction)
	}
	return nil
}

// close is for a connection on which all went well.
func (sc *siteConn) close() {
	if sc.http != nil && sc.carriesFrames() {
		sc.client.AddSocket(transport.Describe(sc.conn))
	}
	if sc.http != nil {
		_ = sc.http.Close()
	}
	sc.conn, sc.http = nil, nil
}

// abandon is for one that has failed, perhaps at a bad TLS record.
func (sc *siteConn) abandon() {
	if secured, ok := sc.conn.(*transport.TLSConn); ok {
		secured.FindBadRecord()
	}
	sc.close()
}

// message is a request to send. Its body is made anew for each try.
type message struct {
	*request
	body func(*watch) io.ReadCloser
	size int64
}

// exchange sends a request, and has read take the response. If it fails, so has the connection.
func (sc *siteConn) exchange(ctx context.Context, m message, read func(incoming) error) error {
	sc.badRecord.Store(false)
	for try := 1; ; try++ {
		if err := sc.connect(ctx); err != nil {
			return err
		}
		idle := !sc.used.IsZero() && time.Since(sc.used) >= sender.ShortestTimeout
		answered, err := sc.roundTrip(ctx, m, read)
		if err == nil || isDeclined(err) {
			return err
		}
		sc.abandon()
		// A server may close an idle connection, or send GOAWAY, just as a request sets out.
		crossed := !answered && (idle || strings.Contains(err.Error(), "GOAWAY")) && !errors.Is(err, errStalled)
		switch {
		case sc.badRecord.Load():
			return errDamaged
		case !crossed || try > 1 || ctx.Err() != nil:
			return err
		}
	}
}

var errStalled = errors.New("stalled")

func (sc *siteConn) roundTrip(ctx context.Context, m message, read func(incoming) error) (answered bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := sc.client.Test.StallTimeout.Std()
	w := newWatch(timeout, func() { cancel(errStalled) })
	defer w.timer.Stop()
	r := sc.newRequest(ctx, m, w)
	response, err := sc.http.RoundTrip(r)
	if err == nil {
		var in incoming
		in, err = sc.client.readHeader(m.request, response, w)
		if err == nil {
			err = read(in)
		}
		_ = response.Body.Close()
	} else {
		err = lost(r.Method, ending(err))
	}
	if r.Body != nil {
		_ = r.Body.Close()
	}
	sc.used = time.Now()
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		err = transport.Mark(lost(r.Method, sc.stalled(timeout)), errStalled)
	}
	if err == nil && response.Close {
		sc.close()
	}
	return response != nil, err
}

func (sc *siteConn) newRequest(ctx context.Context, m message, w *watch) *http.Request {
	c, site := sc.client, sc.client.site
	m.Run, m.Number, m.Withheld = c.ID, c.requests.Add(1), site.withheld
	if m.Frames != nil {
		m.Frames.Socket, m.Frames.Opened = sc.socket, sc.opened
	}
	// No two requests have the same URL, so a cache has no cause to answer one.
	target, own := *site.url, pathElement+m.Run+"/"+strconv.FormatUint(m.Number, 10)
	target.Path += own
	if target.RawPath != "" {
		target.RawPath += own
	}
	r := &http.Request{Method: http.MethodGet, URL: &target, Header: site.header.Clone(), Host: site.header.Get("Host")}
	r.Header.Set(requestHeader, seal(c.token, requestHeader, m.request))
	if m.body != nil {
		r.Method, r.Body, r.ContentLength = http.MethodPost, m.body(w), m.size
		if r.Header["Content-Type"] == nil {
			r.Header.Set("Content-Type", contentType)
		}
		if m.Frames != nil && m.Frames.Chunked {
			r.ContentLength, r.TransferEncoding = -1, []string{"chunked"}
		}
	}
	return r.WithContext(ctx)
}

// lost is the error of a request that has no result.
func lost(method, ending string) error {
	return transport.Mark(errors.New("a "+method+" request "+ending), transport.ErrUnreachable)
}

// ending leaves out the bytes that net/http quotes, as they may be someone else's.
func ending(err error) string { return withoutQuotes(transport.Ending(err)) }

func withoutQuotes(text string) string {
	text, _, _ = strings.Cut(text, `"`)
	return strings.TrimSpace(text)
}

func handOver(conn net.Conn) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) { return conn, nil }
}

// wideConn sends a body of fixed length in whole frames, where io.Copy would send 32 KiB at a time.
type wideConn struct{ net.Conn }

var copyBuffers = wire.Buffers{Size: 128 << 10}

func (c wideConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBuffers.Take()
	defer copyBuffers.Return(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, *buffer)
}

// stalled is the ending of a request that made no progress.
func (sc *siteConn) stalled(timeout time.Duration) string {
	ending := fmt.Sprintf("made no progress in %v", timeout)
	if sc.carriesFrames() && sc.reached == nil {
		// All that has crossed such a connection is the small packets of its handshake.
		ending += ", on a connection that has yet to carry a body. An MTU black hole would do that; -M 536 tests it"
	}
	return ending
}
